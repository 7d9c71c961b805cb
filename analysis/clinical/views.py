"""The pages of a collection's comparisons. Only those who may see its truth reach them."""

from typing import Any

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from analysis.clinical import actions, shown
from analysis.clinical.figure import clinical_figure
from analysis.clinical.forms import ComparisonForm
from analysis.models import Comparison, ComparisonResult
from analysis.models.clinical import JOB
from cases.models import Collection
from cases.views.access import collection_for
from readerstudy.pages import Request, explained, page_of, posted
from scoring.overlap import OverlapError
from scoring.points.exams import roles_read


def comparisons(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    asked = collection.comparisons.select_related("run", "cohort").order_by("-pk")
    page = page_of(request, asked.defer("cohort__pool", "cohort__members"), 20)
    pks = [one.pk for one in page]
    results = ComparisonResult.objects.filter(comparison__in=pks).defer("table")
    answers = {result.comparison_id: result for result in results}
    jobs = collection.scope.jobs.filter(kind=JOB, subject_id__in=pks)
    states = dict(jobs.values_list("subject_id", "state"))
    rows = []
    for one in page:
        sentence, caveats = "", []
        if answer := answers.get(one.pk):
            answer.comparison = one
            try:
                sentence, caveats = answer.sentence, shown.caveats(answer)
            except OverlapError as obstacle:
                sentence = f"Withheld. {obstacle}"
        rows.append((one, sentence, caveats, states[one.pk]))
    steps = {
        "read": bool(roles_read(collection)),
        "scored": collection.scope.scoring_runs.finished().exists(),
        "pointed": collection.operating_points.exists(),
    }
    context = {"collection": collection, "page": page, "rows": rows, **steps}
    return render(request, "analysis/clinical/list.html", context)


def create(request: Request, slug: str) -> HttpResponse:
    collection = collection_for(request, slug)
    form = ComparisonForm(posted(request), collection)
    if form.is_valid():
        with explained(form):
            asked = form.cleaned_data
            return redirect(
                actions.start_comparison(collection=collection, **asked, by=request.user)
            )
    context = {
        "collection": collection,
        "form": form,
        "title": "New comparison",
        "lead": "The AI against each clinical benchmark, as second reader, and for triage.",
        "button": "Compare",
        "back": reverse("analysis:clinical", args=[slug]),
    }
    return render(request, "scoring/points/form.html", context)


def result(request: Request, slug: str, pk: int) -> HttpResponse:
    collection = collection_for(request, slug)
    comparison = get_object_or_404(collection.comparisons, pk=pk)
    context: dict[str, Any] = {
        "collection": collection,
        "comparison": comparison,
        "job": comparison.job,
    }
    if answer := comparison.answer:
        answer.comparison = comparison
        windows = answer.results["windows"]
        window = _window(request, answer)
        context |= {
            "result": answer,
            "results": answer.results,
            "caveats": shown.caveats(answer),
            "window": shown.window_parts(window),
            "margin": f"{100 * comparison.margin:g}",
            "secondary": window is not windows[0],
            "side_by_side": shown.side_by_side(windows) if len(windows) > 1 else [],
        }
    return render(request, "analysis/clinical/result.html", context)


def figure(request: Request, slug: str, pk: int, kind: str) -> FileResponse:
    return figure_response(request, collection_for(request, slug), pk, kind)


def inputs(request: Request, slug: str, pk: int) -> HttpResponse:
    return inputs_response(request, collection_for(request, slug), pk)


def figure_response(request: Request, collection: Collection, pk: int, kind: str) -> FileResponse:
    answer = _answer(collection, pk)
    drawing = clinical_figure(answer.results, _window(request, answer), shown.caveats(answer))
    return drawing.response(request, f"{_name(answer.comparison)}-roc", kind)


def inputs_response(request: Request, collection: Collection, pk: int) -> HttpResponse:
    answer = _answer(collection, pk)
    table = actions.download_inputs(result=answer, by=request.user)
    disposition = content_disposition_header(True, f"{_name(answer.comparison)}-inputs.csv")
    return HttpResponse(
        table, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition}
    )


def _answer(collection: Collection, pk: int) -> ComparisonResult:
    results = ComparisonResult.objects.filter(comparison__collection=collection).defer("table")
    return get_object_or_404(results, comparison=pk)


def _name(comparison: Comparison) -> str:
    collection = comparison.collection
    return (
        f"{collection.scope.slug}{'-synthetic' * collection.synthetic}-comparison-{comparison.pk}"
    )


def _window(request: HttpRequest, answer: ComparisonResult) -> dict[str, Any]:
    """The window whose months the address names, or else the primary one."""
    windows: list[dict[str, Any]] = answer.results["windows"]
    months = request.GET.get("window")
    for window in windows:
        if not months or months == str(window["months"]):
            return window
    raise Http404
