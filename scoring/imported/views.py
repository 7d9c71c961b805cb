"""An import's one page: files, columns, preview and confirmation, and afterwards its report."""

from functools import partial
from typing import Any
from urllib.parse import unquote

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from cases.views.access import collection_for
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from readerstudy.pages import Request, explained, page_of, posted
from readerstudy.tables import write_csv
from scoring.imported import actions
from scoring.imported.forms import LabelForm, ReadingForm
from scoring.imported.lists import Kind, Lines
from scoring.imported.options import Reading
from scoring.imported.preview import Summary
from scoring.imported.statements import Line
from scoring.imported.wording import basis_of, scale_of
from scoring.models import ResultImport
from scoring.models.runs import JOB

State = ResultImport.State


def _batch_for(request: Request, slug: str, pk: int) -> ResultImport:
    return get_object_or_404(collection_for(request, slug).result_imports, pk=pk)


def listing(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    if request.method == "POST":
        return redirect(actions.open_results(collection=collection, by=request.user))
    batches = collection.result_imports.exclude(state=State.DISCARDED).order_by("-pk")
    context = {"collection": collection, "page": page_of(request, batches.select_related("job"))}
    return render(request, "scoring/imported/list.html", context)


def page(request: Request, slug: str, pk: int) -> HttpResponse:
    batch = _batch_for(request, slug, pk)
    if batch.state == State.DISCARDED:
        return redirect("scoring:imported_list", slug)
    context = {
        "collection": batch.collection,
        "batch": batch,
        "tables": batch.files.filter(is_table=True).order_by("pk"),
        "reports": batch.files.filter(is_table=False).aggregate(n=Count("pk"), size=Sum("size")),
        "run_job": batch.run_id and Job.objects.get(kind=JOB, subject_id=batch.run_id),
        **_outcome(request, batch),
    }
    if batch.state != State.OPEN or batch.is_busy:
        return render(request, "scoring/imported/report.html", context)
    form = ReadingForm(batch, posted(request))
    stated = {name: (batch.summary or {}).get(name) for name in ("vendor", "version")}
    is_confirmed = "confirm" in request.POST
    sent = request.POST if is_confirmed else None
    label = LabelForm(sent, initial=stated, use_required_attribute=False)
    if form.is_valid():
        with explained(label if is_confirmed else form):
            if not is_confirmed or form.has_changed():
                choices: dict[str, Any] = {"reading": form.reading(), "columns": form.columns()}
                actions.preview_results(batch=batch, **choices, by=request.user)
                if is_confirmed:
                    messages.warning(request, "A choice changed, so look at the new preview first.")
                return redirect(batch)
            if label.is_valid():
                seen = request.POST.get("seen", "")
                actions.confirm_results(
                    batch=batch, seen=seen, label=label.label(), by=request.user
                )
                return redirect(batch)
    context |= {"form": form, "label": label, "limit": actions.MAX_UPLOAD_BYTES}
    return render(request, "scoring/imported/draft.html", context)


def _outcome(request: Request, batch: ResultImport) -> dict[str, Any]:
    if not batch.summary:
        return {}
    summary, reading = Summary(**batch.summary), Reading(**batch.reading)
    tabs = [(kind, name, count) for kind, name in Kind.choices if (count := batch.summary[kind])]
    kinds = [kind for kind, _, _ in tabs] or [Kind.UNMATCHED.value]
    kind = next((kind for kind in kinds if kind == request.GET.get("list")), kinds[0])
    return {
        "summary": summary,
        "basis": basis_of(reading, summary),
        "scale": scale_of(reading),
        "lists": tabs,
        "kind": kind,
        "page": Paginator(Lines(batch, kind), 15).get_page(request.GET.get("page")),
    }


@require_POST
def upload(request: Request, slug: str, pk: int) -> HttpResponse:
    """The body is the file. Its name comes in a header, because addresses are logged."""
    batch, size = _batch_for(request, slug, pk), request.headers.get("Content-Length") or "0"
    try:
        if not size.isdecimal() or request.content_type != "application/octet-stream":
            raise RefusedError("Send the file as the request's whole body.")
        name = unquote(request.headers.get("X-File-Name", ""))
        pieces = iter(partial(request.read, 2**20), b"")
        actions.add_upload(batch=batch, name=name, size=int(size), pieces=pieces, by=request.user)
    except RefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    except UnreadablePostError:
        return JsonResponse({"error": "The upload broke off."}, status=408)
    return HttpResponse(status=204)


@require_POST
def remove(request: Request, slug: str, pk: int) -> HttpResponse:
    batch, table = _batch_for(request, slug, pk), request.POST.get("table", "")
    file = int(table) if table.isdecimal() and len(table) < 19 else None
    actions.remove_files(batch=batch, table=file, by=request.user)
    return redirect(batch)


@require_POST
def discard(request: Request, slug: str, pk: int) -> HttpResponse:
    actions.discard_results(batch=_batch_for(request, slug, pk), by=request.user)
    return redirect("scoring:imported_list", slug)


@require_GET
def download(request: Request, slug: str, pk: int) -> HttpResponse:
    """All its lists as one table."""
    batch = _batch_for(request, slug, pk)
    rows = ((kind, *line) for kind in Kind.values for line in Lines(batch, kind))
    response = HttpResponse(write_csv(("list", *Line._fields), rows), "text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="result-import-{batch.pk}.csv"'
    return response
