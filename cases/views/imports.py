"""An import's page: first the choice of files and tables, then progress, then the report."""

from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cases.forms import FolderForm
from cases.imaging.limits import MAX_FILE_BYTES
from cases.importing import actions, uploads
from cases.models import Import, Link, Outcome
from cases.models.search_keys import NAME_KEY
from cases.views.access import collection_for
from readerstudy import tables
from readerstudy.pages import Request, explained, posted

Kind = Link.Kind


def _import_for(request: Request, slug: str, pk: int) -> Import:
    return get_object_or_404(collection_for(request, slug).imports.select_related("job"), pk=pk)


@require_POST
def open_import(request: Request, slug: str) -> HttpResponse:
    return redirect(actions.open_import(collection=collection_for(request, slug), by=request.user))


def page(request: Request, slug: str, pk: int) -> HttpResponse:
    run = _import_for(request, slug, pk)
    links = run.links.defer("data").order_by("pk")
    context = {"collection": run.collection, "run": run, "tables": links.filter(kind=Kind.TABLE)}
    is_tried = run.forecast is not None and "change" not in request.GET
    if is_tried or not run.is_editable:
        return render(request, "cases/report.html", context | _report(request, run))
    form = FolderForm(posted(request))
    if form.is_valid():
        with explained(form):
            actions.add_folder(run=run, **form.cleaned_data, by=request.user)
            return redirect(run)
    context |= {
        "form": form,
        "faulty": links.filter(kind=Kind.TABLE, fate=Link.Fate.REFUSED).first(),
        "is_ready": actions.has_input(run),
        "allowed": settings.IMPORT_FOLDERS,
        "folders": links.filter(kind__in=[Kind.FOLDER, Kind.PATH]),
        "uploads": links.filter(kind=Kind.UPLOAD).aggregate(count=Count("pk"), size=Sum("size")),
        "limits": {"file": MAX_FILE_BYTES, "zip": uploads.MAX_ZIP_BYTES, "table": tables.MAX_BYTES},
        "stated": {
            "file": f"{MAX_FILE_BYTES // 10**6} MB",
            "zip": f"{uploads.MAX_ZIP_BYTES // 10**9} GB",
            "table": f"{tables.MAX_BYTES // 2**20} MB",
        },
    }
    return render(request, "cases/import.html", context)


def _report(request: Request, run: Import) -> dict[str, Any]:
    files = run.files
    counts = dict(files.values_list("fate").annotate(count=Count("*")))
    flagged = files.filter(fate=Link.Fate.IMPORTED).exclude(reason="")
    counts |= {"flagged": count} if (count := flagged.count()) else {}
    # What needs a person comes first.
    order = [Link.Fate.REFUSED, "flagged", Link.Fate.IMPORTED, *Link.Fate]
    fate = request.GET.get("fate")
    if fate not in counts:
        fate = next((fate for fate in order if fate in counts), "")
    shown = flagged if fate == "flagged" else files.filter(fate=fate)
    tabs = [*Link.Fate.choices, ("flagged", "Flagged")]
    # Only the page's rows are joined, and the count is known.
    pages = Paginator(shown.prefetch_related("image__exam").order_by(NAME_KEY, "pk"), 50)
    pages.count = counts.get(fate, 0)
    return {
        "fates": [(value, name, counts[value]) for value, name in tabs if value in counts],
        "fate": fate,
        "outcomes": [
            (label, run.outcomes[value])
            for value, label in (*Outcome.Value.choices, ("", "No outcome"))
            if value in run.outcomes
        ],
        "refused": counts.get(Link.Fate.REFUSED),
        "page": pages.get_page(request.GET.get("page")),
    }


@require_POST
def remove(request: Request, slug: str, pk: int, link: int) -> HttpResponse:
    run = _import_for(request, slug, pk)
    removable = run.links.filter(kind__in=Link.REMOVABLE)
    actions.remove_link(link=get_object_or_404(removable, pk=link), by=request.user)
    return redirect(run)


@require_POST
def start(request: Request, slug: str, pk: int) -> HttpResponse:
    run, dry_run = _import_for(request, slug, pk), "dry_run" in request.POST
    return redirect(actions.launch_import(run=run, dry_run=dry_run, by=request.user))


@require_POST
def discard(request: Request, slug: str, pk: int) -> HttpResponse:
    run = _import_for(request, slug, pk)
    actions.discard_import(run=run, by=request.user)
    return redirect(run.collection)
