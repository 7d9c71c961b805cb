"""Scoring a study. The scores themselves appear only once it is unblinded."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from readerstudy.accounts.permissions import Permission, abilities
from readerstudy.pages import Request, explained, form_page, posted
from scoring import summary
from scoring.access import Sight
from scoring.models import OperatingPoint, ScoringRun
from scoring.networks.scorer import missing_extra
from scoring.registry import offers_for
from scoring.views import overrides
from studies import ai_rules, ai_state, protocol
from studies.actions import ai as actions
from studies.ai_forms import DraftScorerForm, ScorerForm, ThresholdForm
from studies.models import Release, Study
from studies.views.access import seen_in, study_for

SHOWN_FAILURES = 10


def ai(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug)
    if study.state == Study.State.DRAFT:
        return _choose(request, study_for(request, slug, Permission.MANAGE_STUDY))
    attached, release = study.ai, Release.objects.filter(study=study).first()
    points = ai_rules.points_for(study, request.user)
    form = ScorerForm(offers_for(study.collection), points, posted(request))
    if not attached:
        del form.fields["compare"]
    elif release:
        field = form.fields["compare"]
        field.widget = field.hidden_widget()
    context: dict[str, Any] = {}
    if form.is_valid():
        with overrides.offering_override(form, study.scope, context):
            actions.score_study(study=study, **form.cleaned_data, by=request.user)
            return redirect("studies:ai", slug)
    context |= {
        "study": study,
        "form": form,
        "may": abilities(request.user, study.scope),
        "attached": attached,
        "release": release,
        "cases": study.cases.count(),
        "runs": [row | _card(request, row["run"]) for row in ai_state.runs(study)],
        "missing_extra": missing_extra(),
    }
    return render(request, "studies/ai.html", context)


def _card(request: Request, run: ScoringRun) -> dict[str, Any]:
    facts = summary.of_run(run)
    mendable = facts["job"].error and Sight.of(run, request.user).shows_log
    return {
        "run": facts,
        "failures": run.scores.filter(score=None).order_by("case")[:SHOWN_FAILURES],
        "log": run.logs.order_by("pk").last() if mendable else None,
        "override_url": overrides.override_url(run.scope, run=run.pk),
    }


def _choose(request: Request, study: Study) -> HttpResponse:
    point = ai_rules.point_in_use(study)
    initial = {"scorer": study.scorer, "seen": protocol.fingerprint(study)}
    initial |= _threshold(study.threshold, point)
    offers, points = offers_for(study.collection), ai_rules.points_for(study, request.user, point)
    form = DraftScorerForm(offers, points, posted(request), initial=initial)
    if form.is_valid():
        with explained(form):
            actions.choose_ai(study=study, **form.cleaned_data, by=request.user)
            return redirect(study)
    lead = (
        "It starts to score when the study opens. A model gets each case's images and the woman's "
        "age, and nothing else. Further models can be compared with it after the opening."
    )
    back = study.get_absolute_url()
    return form_page(request, form, title="Choose the AI", lead=lead, button="Save", back=back)


def _threshold(threshold: float | None, point: OperatingPoint | None) -> dict[str, Any]:
    return {"point": point} if point else {"threshold": threshold}


@require_POST
def release(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.CONCLUDE_STUDY)
    actions.release_ai(study=study, seen=seen_in(request), by=request.user)
    messages.success(request, "The AI is released, and readers can begin.")
    return redirect(study)


def _run_of(request: Request, slug: str, pk: int) -> tuple[Study, ScoringRun]:
    study = study_for(request, slug, Permission.CONCLUDE_STUDY)
    return study, get_object_or_404(study.scope.scoring_runs.defer("inputs"), pk=pk)


def choose_run(request: Request, slug: str, pk: int, compare: bool = False) -> HttpResponse:
    study, run = _run_of(request, slug, pk)
    model = run.identity["sha256"]
    last = (
        ai_state.uses(study).get(pk)
        or study.attached_runs.filter(run=run).last()
        or study.compared_runs.filter(run=run, active=True).last()
    )
    threshold, basis = (last.threshold, last.basis) if last else (None, "")
    point = ai_rules.point_behind(model, threshold, basis)
    form = ThresholdForm(
        ai_rules.points_for(study, request.user, point).filter(model=model),
        posted(request),
        initial=_threshold(threshold, point),
    )
    back = reverse("studies:ai", args=[slug])
    if form.is_valid():
        with explained(form):
            use = actions.compare_run if compare else actions.attach_run
            use(study=study, run=run, **form.cleaned_data, by=request.user)
            return redirect(back)
    verb = "Compare" if compare else "Use"
    title = f"{verb} the run of {run.scorer}"
    return form_page(request, form, title=title, button=f"{verb} this run", back=back)


@require_POST
def drop_comparison(request: Request, slug: str, pk: int) -> HttpResponse:
    study, run = _run_of(request, slug, pk)
    actions.drop_comparison(study=study, run=run, by=request.user)
    return redirect("studies:ai", slug)


@require_POST
def go_without(request: Request, slug: str) -> HttpResponse:
    actions.attach_run(study=study_for(request, slug), run=None, by=request.user)
    return redirect("studies:ai", slug)


def override(request: Request, slug: str) -> HttpResponse:
    study = study_for(request, slug, Permission.CONCLUDE_STUDY)
    page = "studies:study" if study.state == Study.State.DRAFT else "studies:ai"
    return overrides.sign(request, study.scope, study.collection, reverse(page, args=[slug]))
