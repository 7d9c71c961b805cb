"""A study's results and archives. None of it is reachable while the study is blinded."""

import hashlib
import io
from collections.abc import Callable
from typing import Any

from django.core.cache import cache
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_POST

from analysis import actions
from analysis.access import results_and_notices, results_of, with_notices
from analysis.figures.canvas import THEMES, TYPES
from analysis.models import Analysis
from analysis.report.files import pdf_of, sketch_of
from analysis.report.outline import outline
from analysis.report.parts import Report
from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.pages import Request, page_of
from readerstudy.version import VERSION
from studies.models import Study


def results(request: Request, slug: str) -> HttpResponse:
    study = results_of(request, slug)
    if request.method == "POST":
        actions.start_analysis(study=study, by=request.user)
        return redirect("analysis:results", slug)
    return _page(request, study, study.analyses.order_by("pk").last())


def one_analysis(request: Request, slug: str, pk: int) -> HttpResponse:
    study = results_of(request, slug)
    return _page(request, study, get_object_or_404(study.analyses, pk=pk))


def _page(request: Request, study: Study, analysis: Analysis | None) -> HttpResponse:
    every = list(study.analyses.select_related("job").defer("results", "curves").order_by("-pk"))
    context: dict[str, Any] = {
        "study": study,
        "may": abilities(request.user, study.scope),
        "job": study.scope.jobs.filter(kind="analysis").order_by("pk").last(),
        "analysis": analysis,
        "analyses": every,
    }
    if analysis:
        context["report"] = _report(analysis, analysis.is_stale())
        context["anchors"] = [one.anchor for one in context["report"].sections]
        context["earlier"] = analysis != every[0]
    return render(request, "analysis/results.html", context)


def _report(analysis: Analysis, stale: bool) -> Report:
    results = with_notices(analysis.results, analysis.study, analysis.made_at)
    return outline(vars(analysis) | {"results": results}, stale=stale)


def figure(request: Request, slug: str, pk: int, figure: str, kind: str) -> HttpResponseBase:
    theme = request.GET.get("theme", "light")

    def draw(report: Report) -> bytes:
        if kind not in TYPES or theme not in THEMES or not (sketch := sketch_of(report, figure)):
            raise Http404
        return sketch.drawing.render(kind, theme)

    return _drawn(request, slug, pk, f"{figure}.{kind}", draw, theme)


def report(request: Request, slug: str, pk: int) -> HttpResponseBase:
    return _drawn(request, slug, pk, "report.pdf", pdf_of)


def _drawn(
    request: Request,
    slug: str,
    pk: int,
    name: str,
    draw: Callable[[Report], bytes],
    theme: str = "",
) -> HttpResponseBase:
    """An analysis never changes, so its files are drawn once, and once more if it is outdated."""
    analyses = results_of(request, slug).analyses
    analysis = get_object_or_404(analyses.defer("results", "curves"), pk=pk)
    stale = analysis.is_stale()
    signed = analysis.study.scope.overrides.count()
    identity = pk, analysis.made_at, analysis.inputs, stale, signed, name, theme, VERSION
    tag = f'"{hashlib.sha256(repr(identity).encode()).hexdigest()}"'
    response: HttpResponseBase | None = get_conditional_response(request, etag=tag)
    if response is None:
        if (data := cache.get(tag)) is None:
            data = draw(_report(analyses.get(pk=pk), stale))
            cache.set(tag, data, timeout=None)
        response = FileResponse(io.BytesIO(data), filename=f"{slug}-{name}")
    # A browser may keep it, but must ask each time: the next person may not be allowed to see it.
    response["ETag"], response["Cache-Control"] = tag, "private, no-cache"
    return response


def exports(request: Request, slug: str) -> HttpResponse:
    study, notices = results_and_notices(request, slug, Permission.EXPORT)
    if request.method == "POST":
        actions.start_export(study=study, by=request.user)
        return redirect("analysis:exports", slug)
    latest = study.exports.order_by("pk").last()
    context = {
        "study": study,
        "notices": notices,
        "current": latest if latest and not latest.is_stale() else None,
        "job": study.scope.jobs.filter(kind="export").order_by("pk").last(),
        "page": page_of(request, study.exports.select_related("job").order_by("-pk")),
    }
    return render(request, "analysis/exports.html", context)


@require_POST
def download(request: Request, slug: str, pk: int) -> FileResponse:
    export = get_object_or_404(results_of(request, slug, Permission.EXPORT).exports, pk=pk)
    file = actions.download_export(export=export, by=request.user)
    return FileResponse(
        file, as_attachment=True, filename=export.filename, content_type="application/zip"
    )
