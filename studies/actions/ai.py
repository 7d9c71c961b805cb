"""The study's AI: which run stands for it, at which score it recalls, and what is set beside it."""

from django.db import transaction

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from scoring.actions import start_run
from scoring.models import OperatingPoint, ScoringRun
from scoring.models.runs import JOB
from scoring.overlap import require_cleared
from scoring.registry import identity_of
from studies import ai_rules
from studies.actions.design import edit_draft
from studies.ai_rules import Threshold
from studies.models import AttachedRun, ComparedRun, Release, Study


def is_scoring(study: Study) -> bool:
    return study.scope.jobs.filter(kind=JOB, state__in=Job.ACTIVE).exists()


@transaction.atomic
def choose_ai(
    *,
    study: Study,
    scorer: str,
    threshold: float | None = None,
    point: OperatingPoint | None = None,
    seen: str | None = None,
    by: Actor,
) -> None:
    """Name the AI that starts to score when a draft opens; "" for none."""
    require(by, Permission.MANAGE_STUDY, study.scope)
    study.hold(Study.State.DRAFT)
    if not scorer and (point or threshold is not None):
        raise RefusedError("A threshold belongs to a model. Choose one.")
    if point:
        model = identity_of(ai_rules.offer_for(study, scorer).scorer)["sha256"]
        threshold = ai_rules.threshold_for(study, model, threshold, point).threshold
    edit_draft(study=study, scorer=scorer, threshold=threshold, seen=seen, by=by)
    if point != study.point:
        old, new = ({"basis": one.description if one else ""} for one in (study.point, point))
        study.point = point
        study.save(update_fields=["point"])
        trail.record(study.scope, "operating point chosen", by=by, old=old, new=new)


@transaction.atomic
def score_study(
    *,
    study: Study,
    scorer: str,
    threshold: float | None = None,
    point: OperatingPoint | None = None,
    compare: bool = False,
    by: Actor,
) -> Job:
    """Score each case's own exam. The run becomes the study's AI, or is compared with it."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    if not compare:
        _require_unreleased(study)
        if (ai := study.ai) and ai.run and ai.run.job.is_active:
            raise RefusedError("The AI is already scoring. Wait for it, or cancel it.")
    ai_rules.offer_for(study, scorer)
    rows = study.cases.order_by("code").values_list("code", "age", "exams")
    cases = ((code, age, exams[0]["images"]) for code, age, exams in rows.iterator())
    run = start_run(
        scope=study.scope, collection=study.collection, scorer=scorer, cases=cases, by=by
    )
    use = compare_run if compare else attach_run
    use(study=study, run=run, threshold=threshold, point=point, by=by)
    return run.job


@transaction.atomic
def attach_run(
    *,
    study: Study,
    run: ScoringRun | None,
    threshold: float | None = None,
    point: OperatingPoint | None = None,
    by: Actor,
) -> AttachedRun:
    """Make a run the study's AI. If it was a compared one, it no longer is."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    _require_unreleased(study)
    if run is None and study.compared:
        raise RefusedError("Other models are compared with this AI. Use one, or remove them first.")
    chosen = _checked(study, run, threshold, point) if run else Threshold(None)
    if run:
        _require_distinct(run, [one.run for one in study.compared])
        if any(one.run_id == run.pk for one in study.compared):
            drop_comparison(study=study, run=run, by=by)
    last = study.attached_runs.order_by("pk").last()
    attached = AttachedRun.objects.create(study=study, run=run, **chosen._asdict())
    trail.record(
        study.scope,
        "AI chosen",
        by=by,
        subject=run.scorer if run else "none",
        old=_told(last) if last else None,
        new=_told(attached),
        records=[attached],
    )
    return attached


@transaction.atomic
def compare_run(
    *,
    study: Study,
    run: ScoringRun,
    threshold: float | None = None,
    point: OperatingPoint | None = None,
    by: Actor,
) -> ComparedRun:
    """Set a run beside the study's AI, or change its threshold. No reader ever sees it."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    ai = study.ai
    if not (ai and ai.run):
        raise RefusedError("Give the study its own AI first. Other models are compared with that.")
    if ai.run_id == run.pk:
        raise RefusedError("That run is the study's own AI.")
    chosen = _checked(study, run, threshold, point)
    _require_distinct(run, [ai.run, *(one.run for one in study.compared)])
    return _compare(study, run, chosen, True, by)


@transaction.atomic
def drop_comparison(*, study: Study, run: ScoringRun, by: Actor) -> ComparedRun:
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    if all(one.run_id != run.pk for one in study.compared):
        raise RefusedError("That run is not among the compared ones.")
    return _compare(study, run, Threshold(None), False, by)


def _compare(
    study: Study, run: ScoringRun, chosen: Threshold, active: bool, by: Actor
) -> ComparedRun:
    last = next((one for one in study.compared if one.run_id == run.pk), None)
    row = ComparedRun.objects.create(study=study, run=run, active=active, **chosen._asdict())
    trail.record(
        study.scope,
        "AI compared" if active else "AI no longer compared",
        by=by,
        subject=run.scorer,
        old=_told(last) if last else None,
        new=_told(row) if active else None,
        records=[row],
    )
    return row


def _checked(
    study: Study, run: ScoringRun, threshold: float | None, point: OperatingPoint | None
) -> Threshold:
    if run.scope_id != study.scope_id:
        raise RefusedError("That run scored another study's cases.")
    require_cleared(study.scope, study.collection, run)
    return ai_rules.threshold_for(study, run.identity["sha256"], threshold, point)


def _require_distinct(run: ScoringRun, others: list[ScoringRun]) -> None:
    for other in others:
        if other != run and (other.scorer, other.identity) == (run.scorer, run.identity):
            raise RefusedError(f"This very model is already in the study, as run {other.pk}.")


def _told(row: AttachedRun | ComparedRun) -> dict[str, object]:
    basis = {"basis": row.basis} if row.basis else {}
    return {"run": row.run_id, "threshold": row.threshold, **basis}


@transaction.atomic
def release_ai(*, study: Study, seen: int | None = None, by: Actor) -> Release:
    """Freeze the attached run as the one that aids the readers, and let them begin.

    `seen` is the id of the attachment on the page that a person decided by.
    """
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    _require_unreleased(study)
    if not study.is_aided:
        raise RefusedError("In this design readers never see the AI.")
    ai = study.ai
    if not (ai and ai.run and ai.run.is_finished):
        raise RefusedError("The AI has not finished scoring the cases.")
    if seen not in (None, ai.pk):
        raise RefusedError("The AI changed after that page was shown. Check it, and release again.")
    if not ai.run.scores.exclude(score=None).exists():
        raise RefusedError("The AI failed on every case. Mend it, and score again.")
    require_cleared(study.scope, study.collection, ai.run)
    release = Release.objects.create(study=study, run=ai.run, threshold=ai.threshold)
    new = {"run": ai.run_id, "threshold": ai.threshold}
    trail.record(
        study.scope, "AI released", by=by, subject=ai.run.scorer, new=new, records=[release]
    )
    return release


def _require_unreleased(study: Study) -> None:
    if Release.objects.filter(study=study).exists():
        raise RefusedError("Readers are being shown this AI, so it can no longer change.")
