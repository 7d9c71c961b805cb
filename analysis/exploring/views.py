"""Asking for exploratory analyses, and their results."""

from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from analysis import actions
from analysis.access import results_and_notices, results_of
from analysis.exploring.forms import ExplorationForm
from analysis.exploring.outline import asked, outline
from analysis.models import Explored
from readerstudy.accounts.permissions import Permission, abilities, require
from readerstudy.pages import Request, explained, page_of, posted


def explorations(request: Request, slug: str) -> HttpResponse:
    study, notices = results_and_notices(request, slug)
    if request.method == "POST":
        require(request.user, Permission.CONCLUDE_STUDY, study.scope)
    # The form offers the models, readers and traits that the planned analysis found.
    analysis = study.analyses.defer("curves").order_by("pk").last()
    form = analysis and ExplorationForm(analysis.results, posted(request))
    if form and (like := request.GET.get("like", "")).isdecimal():
        form.start_from(get_object_or_404(study.explorations, pk=like[:18]).options)
    if form and form.is_valid():
        with explained(form):
            options, seed = form.asked()
            one = actions.start_exploration(
                study=study, options=options, seed=seed, by=request.user
            )
            return redirect("analysis:exploration", slug, one.pk)
    page = page_of(request, study.explorations.order_by("-pk"), 20)
    outcomes = Explored.objects.filter(exploration__in=list(page))
    answers = dict(outcomes.values_list("exploration", "findings__sentence"))
    context = {
        "study": study,
        "may": abilities(request.user, study.scope),
        "form": form,
        "notices": notices,
        "page": page,
        "earlier": [(one, asked(one), answers.get(one.pk)) for one in page],
    }
    return render(request, "analysis/exploring/list.html", context)


@require_safe
def exploration(request: Request, slug: str, pk: int) -> HttpResponse:
    study = results_of(request, slug)
    one = get_object_or_404(study.explorations, pk=pk)
    # The job first: once it is done, the outcome is there.
    job = one.job
    outcome = Explored.objects.filter(exploration=one).first()
    context = {
        "study": study,
        "may": abilities(request.user, study.scope),
        "exploration": one,
        "asked": asked(one),
        "job": job,
        "outcome": outcome,
        "report": outcome and outline(outcome),
    }
    return render(request, "analysis/exploring/one.html", context)


@require_safe
def figure(request: Request, slug: str, pk: int, figure: str, kind: str) -> FileResponse:
    study = results_of(request, slug)
    outcome = get_object_or_404(Explored, exploration=pk, exploration__study=study)
    if (found := outline(outcome).figures.get(figure)) is None:
        raise Http404
    return found.sketch.drawing.response(request, f"{slug}-exploratory-{pk}-{figure}", kind)
