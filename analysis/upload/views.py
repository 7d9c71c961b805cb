"""Uploading a table of reads, and the results of each analysis of it."""

import io
import json
from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from analysis.models import TableAnalysis
from analysis.table_analysis import Options
from analysis.upload import actions
from analysis.upload.forms import OptionsForm, UploadForm, changed, in_page_words
from analysis.upload.outline import figures_of, outline
from readerstudy.pages import Request, explained, page_of, posted


def upload(request: Request) -> HttpResponse:
    own = actions.analyses_of(request.user).order_by("-pk")
    form = UploadForm(posted(request), request.FILES or None, initial={"scale": Options.scale})
    if form.is_valid():
        with explained(form):
            file, options = form.cleaned_data["file"], form.options()
            analysis = actions.upload_table(file=file, options=options, by=request.user)
            return redirect(analysis.get_absolute_url() + "?pilot" * ("pilot" in request.POST))
    page = page_of(request, own)
    context = {"form": form, "page": page, "analyses": _listed(page)}
    return render(
        request, "analysis/upload/upload.html", context | {"max_bytes": actions.MAX_BYTES}
    )


def _listed(analyses: Iterable[TableAnalysis]) -> list[tuple[TableAnalysis, list[str]]]:
    return [(one, changed(one.options)) for one in analyses]


def _own(request: Request, pk: int) -> TableAnalysis:
    return get_object_or_404(actions.analyses_of(request.user), pk=pk)


def table_analysis(request: Request, pk: int) -> HttpResponse:
    analysis = _own(request, pk)
    form = OptionsForm.showing(Options(**analysis.options), posted(request))
    as_pilot = "pilot" in request.GET
    if form.is_valid():
        with explained(form):
            table, options = analysis.table, form.options()
            again = actions.start_table_analysis(table=table, options=options, by=request.user)
            return redirect(again.get_absolute_url() + "?pilot" * as_pilot)
    power = f"{reverse('analysis:power')}?source=file&analysis={pk}"
    if as_pilot and analysis.found and not form.is_bound:
        return redirect(power)
    siblings = actions.analyses_of(request.user).filter(table=analysis.table).order_by("-pk")
    context = {
        "analysis": analysis,
        "form": form,
        "problem": in_page_words(analysis.problem),
        "analyses": _listed(siblings),
        "power": power,
    }
    if analysis.found:
        context |= _shown(analysis.found)
    return render(request, "analysis/upload/analysis.html", context)


def _shown(found: dict[str, Any]) -> dict[str, Any]:
    result = found["result"]
    source = result["input"]
    used = (header for headers in source["columns"].values() for header in headers)
    return {
        "result": result,
        "understood": found["source"],
        "cautions": [in_page_words(note) for note in source["notes"]],
        "headers": list(dict.fromkeys([*source["unused"], *used])),
        "parts": list(outline(found)),
        "is_pilot": any(one["variability"] for one in found["pilots"]),
    }


def progress(request: Request, pk: int) -> HttpResponse:
    """Nothing while the job runs; then the page reloads."""
    active = _own(request, pk).job.is_active
    return HttpResponse(status=204) if active else HttpResponseClientRefresh()


def _finished(request: Request, pk: int) -> dict[str, Any]:
    if found := _own(request, pk).found:
        return found
    raise Http404


def figure(request: Request, pk: int, plot: str, kind: str) -> FileResponse:
    if one := figures_of(_finished(request, pk)).get(plot):
        return one.sketch.drawing.response(request, plot, kind)
    raise Http404


def result_json(request: Request, pk: int) -> FileResponse:
    text = json.dumps(_finished(request, pk)["result"], indent=2) + "\n"
    return FileResponse(io.BytesIO(text.encode()), as_attachment=True, filename="result.json")


@require_POST
def delete_analysis(request: Request, pk: int) -> HttpResponse:
    analysis = _own(request, pk)
    actions.delete_table_analysis(analysis=analysis, by=request.user)
    kept = actions.tables_of(request.user).filter(pk=analysis.table_id).exists()
    messages.success(request, f"The analysis is deleted{'' if kept else ', and its file too'}.")
    return redirect("analysis:upload")


@require_POST
def delete_table(request: Request, pk: int) -> HttpResponse:
    table = get_object_or_404(actions.tables_of(request.user), pk=pk)
    actions.delete_table(table=table, by=request.user)
    messages.success(request, "The file and its analyses are deleted.")
    return redirect("analysis:upload")
