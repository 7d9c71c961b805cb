"""A study's results and archives. None of it is reachable while the study is blinded."""

from typing import Any

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis import actions, report
from analysis.figures.roc import roc_figure
from analysis.models import Analysis
from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.pages import Request, page_of
from studies.models import Study
from studies.plan import ENDPOINTS
from studies.scheduling import DESIGNS
from studies.views.access import study_for


def _unblinded(request: Request, slug: str, permission: Permission = Permission.OVERSEE) -> Study:
    study = study_for(request, slug, permission)
    actions.require_unblinded(study)
    return study


def results(request: Request, slug: str) -> HttpResponse:
    study = _unblinded(request, slug)
    if request.method == "POST":
        actions.start_analysis(study=study, by=request.user)
        return redirect("analysis:results", slug)
    context: dict[str, Any] = {
        "study": study,
        "may": abilities(request.user, study.scope),
        "job": study.scope.jobs.filter(kind="analysis").order_by("pk").last(),
    }
    if analysis := study.analyses.select_related("job").defer("curves").order_by("pk").last():
        context |= _shown(analysis)
    return render(request, "analysis/results.html", context)


def _shown(analysis: Analysis) -> dict[str, Any]:
    results = analysis.results
    auc, tables = results["endpoints"].get("auc"), list(report.endpoint_tables(results))
    return {
        "analysis": analysis,
        "stale": analysis.is_stale(),
        "results": results,
        "caveats": report.caveats(results),
        "design": DESIGNS[results["design"]],
        "aided": report.is_aided(results),
        "auc": auc,
        "has_curves": auc and auc["means"],
        "tables": tables,
        "compared": any(len(table.heads) > 1 for table in tables),
        "columns": [ENDPOINTS[name].label for name in report.OF_EACH_READER],
        "readers": list(report.reader_lines(results)),
    }


def figure(request: Request, slug: str, pk: int, kind: str) -> FileResponse:
    analysis = get_object_or_404(_unblinded(request, slug).analyses, pk=pk)
    return roc_figure(analysis.results, analysis.curves).response(request, f"{slug}-roc", kind)


def exports(request: Request, slug: str) -> HttpResponse:
    study = _unblinded(request, slug, Permission.EXPORT)
    if request.method == "POST":
        actions.start_export(study=study, by=request.user)
        return redirect("analysis:exports", slug)
    latest = study.exports.order_by("pk").last()
    context = {
        "study": study,
        "current": latest if latest and not latest.is_stale() else None,
        "job": study.scope.jobs.filter(kind="export").order_by("pk").last(),
        "page": page_of(request, study.exports.select_related("job").order_by("-pk")),
    }
    return render(request, "analysis/exports.html", context)


@require_POST
def download(request: Request, slug: str, pk: int) -> FileResponse:
    export = get_object_or_404(_unblinded(request, slug, Permission.EXPORT).exports, pk=pk)
    file = actions.download_export(export=export, by=request.user)
    return FileResponse(
        file, as_attachment=True, filename=export.filename, content_type="application/zip"
    )
