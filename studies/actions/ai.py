"""The study's AI: which run stands for it, and at which score it recalls."""

import math

from django.db import transaction

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from scoring.actions import start_run
from scoring.models import ScoringRun
from studies.models import AttachedRun, Release, Study


def is_scoring(study: Study) -> bool:
    return study.scope.jobs.filter(kind="scoring run", state__in=Job.ACTIVE).exists()


@transaction.atomic
def score_study(*, study: Study, scorer: str, threshold: float | None = None, by: Actor) -> Job:
    """Score each case's own exam, and make that run the study's AI."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    _require_unreleased(study)
    if is_scoring(study):
        raise RefusedError("The AI is already scoring. Wait for it, or cancel it.")
    rows = study.cases.order_by("code").values_list("code", "age", "exams")
    cases = ((code, age, exams[0]["images"]) for code, age, exams in rows)
    run = start_run(
        scope=study.scope, collection=study.collection, scorer=scorer, cases=cases, by=by
    )
    attach_run(study=study, run=run, threshold=threshold, by=by)
    return run.job


@transaction.atomic
def attach_run(
    *, study: Study, run: ScoringRun | None, threshold: float | None = None, by: Actor
) -> AttachedRun:
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(Study.State.OPEN)
    _require_unreleased(study)
    if run and run.scope_id != study.scope_id:
        raise RefusedError("That run scored another study's cases.")
    if threshold is not None and not math.isfinite(threshold):
        raise RefusedError("The threshold must be a number.")
    last = study.attached_runs.order_by("pk").last()
    attached = AttachedRun.objects.create(study=study, run=run, threshold=threshold)
    trail.record(
        study.scope,
        "AI chosen",
        by=by,
        subject=run.scorer if run else "none",
        old={"run": last.run_id, "threshold": last.threshold} if last else None,
        new={"run": attached.run_id, "threshold": threshold},
        records=[attached],
    )
    return attached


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
    if not (ai and ai.run and ai.run.job.state == Job.State.DONE):
        raise RefusedError("The AI has not finished scoring the cases.")
    if seen not in (None, ai.pk):
        raise RefusedError("The AI changed after that page was shown. Check it, and release again.")
    if not ai.run.scores.exclude(score=None).exists():
        raise RefusedError("The AI failed on every case. Mend it, and score again.")
    release = Release.objects.create(study=study, run=ai.run, threshold=ai.threshold)
    new = {"run": ai.run_id, "threshold": ai.threshold}
    trail.record(
        study.scope, "AI released", by=by, subject=ai.run.scorer, new=new, records=[release]
    )
    return release


def _require_unreleased(study: Study) -> None:
    if Release.objects.filter(study=study).exists():
        raise RefusedError("Readers are being shown this AI, so it can no longer change.")
