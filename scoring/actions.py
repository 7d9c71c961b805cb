"""Starting runs."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from cases.models import Collection, Split
from cases.presentation import ShownImage
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.models import Job
from scoring.chunks import case_input, exams_in
from scoring.models import ScoringRun
from scoring.models.runs import JOB
from scoring.overlap import Overlap
from scoring.registry import identity_of, usable_offer


@transaction.atomic
def score_collection(
    *, collection: Collection, scorer: str, splits: Sequence[str] = (), by: Actor
) -> ScoringRun:
    """Queue a run over the cases in these splits, or over all. Its job lists them."""
    scope = collection.scope
    require(by, Permission.MANAGE_COLLECTION, scope)
    if set(splits) - set(Split.values):
        raise RefusedError(f"The splits are {', '.join(Split.values)}.")
    splits = [split for split in Split.values if split in splits]
    scope.hold()
    active = scope.jobs.filter(state__in=Job.ACTIVE)
    if active.filter(kind="import").exists():
        raise RefusedError("An import is still adding images. Wait for it, or cancel it.")
    running = active.filter(kind=JOB).values("subject_id")
    if splits in scope.scoring_runs.filter(pk__in=running, scorer=scorer).values_list(
        "splits", flat=True
    ):
        raise RefusedError(f"{scorer} is already scoring these cases.")
    if not exams_in(collection, splits).exists():
        where = f" in the {' or '.join(splits)} split" if splits else ""
        raise RefusedError(f"The collection has no case{where}.")
    return _start(scope, collection, scorer, by, {"splits": splits or "all"}, [], splits)


@transaction.atomic
def start_run(
    *,
    scope: Scope,
    collection: Collection,
    scorer: str,
    cases: Iterable[tuple[str, int | None, list[ShownImage]]],
    by: Actor,
) -> ScoringRun:
    """Queue a study's run, over cases given as code, age and images."""
    inputs = [case_input(*case) for case in cases]
    return _start(scope, collection, scorer, by, {"cases": len(inputs)}, inputs, [])


def _start(
    scope: Scope,
    collection: Collection,
    scorer: str,
    by: Actor,
    extent: dict[str, Any],
    inputs: list[dict[str, Any]],
    splits: list[str],
) -> ScoringRun:
    offer = usable_offer(scorer, collection)
    Overlap.of_offer(scope, collection, scorer, offer).require_cleared()
    identity = identity_of(offer.scorer)
    run = ScoringRun.objects.create(
        scope=scope,
        scorer=scorer,
        identity=identity,
        trained_on=list(offer.trained_on),
        inputs=inputs,
        splits=splits,
    )
    start_job(kind=JOB, scope=scope, subject_id=run.pk, by=by)
    details = {"version": identity["version"], "sha256": identity["sha256"], **extent}
    trail.record(scope, "scoring started", by=by, subject=scorer, new=details, records=[run])
    return run
