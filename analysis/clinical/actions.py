"""Asking for a comparison, and handing out its inputs."""

import secrets
from collections.abc import Sequence
from operator import attrgetter

from django.db import transaction

from analysis.models import Comparison, ComparisonResult
from analysis.models.clinical import JOB
from cases.models import ClinicalRead, Cohort, Collection, Outcome
from cases.truth.actions import MAX_MONTHS
from cases.truth.eligibility import default_split
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.models import Job
from scoring.models import OperatingPoint, ScoringRun
from scoring.overlap import require_cleared
from scoring.points import guards
from scoring.points.aims import DEFAULT_MARGIN, TRIAGE
from scoring.points.exams import roles_read

MAX_WINDOWS = 6
MAX_SEED = 2**31 - 1
ONLY_GIVEN = (
    "This collection's outcomes were given by a table or a person, not derived from dated "
    "biopsies and follow-up, so no other outcome window is possible."
)


def has_derived_outcomes(collection: Collection) -> bool:
    return Outcome.objects.filter(exam__patient__collection=collection, derived=True).exists()


def start_comparison(
    *,
    collection: Collection,
    run: ScoringRun,
    cohort: Cohort | None = None,
    points: Sequence[OperatingPoint] = (),
    windows: Sequence[int] = (),
    margin: float = DEFAULT_MARGIN,
    enriched: bool | None = None,
    seed: int | None = None,
    by: Actor,
) -> Comparison:
    """Queue a comparison on the cohort, or else the test split, or all of an unsplit collection.

    By default it takes the model's latest point for each purpose, and the collection's window.
    Only the storing is a transaction, since readers' writes would wait for the checks.
    """
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    guards.require_usable(collection, run, cohort)
    if not 0 < margin < 1:
        raise RefusedError("The margin is above 0 and below 1: 0.05 is 5 points.")
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise RefusedError(f"The seed is a whole number from 0 to {MAX_SEED:,}.")
    split = cohort.design["split"] if cohort else default_split(collection)
    if split and run.splits and split not in run.splits:
        raise RefusedError(
            f"That run did not score the {split} split. Score it, or choose another."
        )
    chosen = _points_by_use(collection, run, points)
    women = (
        collection.patients.filter(split=split)
        if split and not cohort
        else collection.patients.all()
    )
    id_of = dict(women.values_list("code", "pk"))
    if cohort:
        id_of = {woman: id_of[woman] for woman, *_ in cohort.pool}
    if not id_of:
        raise RefusedError(
            f"No woman is in the {split or 'test'} split. Split them, or use a cohort."
        )
    guards.require_unlearned(run, set(id_of.values()))
    for point in set(chosen.values()):
        guards.require_unseen(point, id_of)
    comparison = Comparison(
        collection=collection,
        run=run,
        split=split,
        cohort=cohort,
        points={use: point.pk for use, point in chosen.items()},
        windows=_windows(collection, windows),
        margin=float(margin),
        enriched=enriched,
        seed=secrets.randbelow(MAX_SEED) if seed is None else seed,
    )
    with transaction.atomic():
        collection.scope.hold()
        if waiting := _same_and_waiting(comparison, any_seed=seed is None):
            return waiting
        comparison.save()
        start_job(kind=JOB, scope=collection.scope, subject_id=comparison.pk, by=by)
        details = {"run": run.pk, "points": comparison.points, "windows": comparison.windows}
        trail.record(
            collection.scope,
            "comparison started",
            by=by,
            subject=f"comparison {comparison.pk}",
            new=details | {"margin": margin, "seed": comparison.seed},
            records=[comparison],
        )
    return comparison


def download_inputs(*, result: ComparisonResult, by: Actor) -> str:
    """The table that the result was computed from. Who took it is recorded."""
    scope, subject = result.comparison.collection.scope, f"comparison {result.comparison_id}"
    require(by, Permission.MANAGE_COLLECTION, scope)
    require_cleared(scope, result.comparison.collection, result.comparison.run)
    trail.record(
        scope, "comparison downloaded", by=by, subject=subject, new={"sha256": result.inputs}
    )
    return result.table


def _same_and_waiting(asked: Comparison, *, any_seed: bool) -> Comparison | None:
    """A double click starts one job."""
    facts = ["run_id", "split", "cohort_id", "points", "windows", "margin", "enriched"]
    question = attrgetter(*facts, *["seed"] * (not any_seed))
    jobs = asked.collection.scope.jobs.filter(kind=JOB, state__in=Job.ACTIVE)
    waiting = Comparison.objects.filter(pk__in=jobs.values("subject_id"))
    return next((one for one in waiting if question(one) == question(asked)), None)


def _points_by_use(
    collection: Collection, run: ScoringRun, points: Sequence[OperatingPoint]
) -> dict[str, OperatingPoint]:
    """A point for any benchmark serves those that have none of their own."""
    model = run.identity["sha256"]
    for point in points:
        if (point.collection_id, point.model) != (collection.pk, model):
            raise RefusedError(
                f"The point “{point.label}” is of another model or collection, so it means "
                "nothing for these scores."
            )
    if len({point.purpose for point in points}) < len(set(points)):
        raise RefusedError("Choose at most one point for each benchmark, and one for triage.")
    known = points or collection.operating_points.filter(model=model).defer("women").order_by("pk")
    latest = {TRIAGE if point.is_rule_out else point.benchmark: point for point in known}
    if not latest:
        raise RefusedError(f"{run.scorer}, as it was in that run, has no operating point. Set one.")
    uses = {role: latest.get(role, latest.get("")) for role in roles_read(collection)}
    uses[TRIAGE] = latest.get(TRIAGE)
    if not any(uses.values()):
        labels = (ClinicalRead.Role(role).label if role else "clinic" for role in latest)
        raise RefusedError(
            f"The collection has no historical read by the {' or the '.join(labels)}. Import a "
            "table with those reads, or set a point for a benchmark that it has."
        )
    return {use: point for use, point in uses.items() if point}


def _windows(collection: Collection, windows: Sequence[int]) -> list[int]:
    collection.refresh_from_db(fields=["window_months"])
    months = list(dict.fromkeys(windows)) or [collection.window_months]
    if len(months) > MAX_WINDOWS or not all(1 <= one <= MAX_MONTHS for one in months):
        raise RefusedError(f"Give up to {MAX_WINDOWS} windows, each from 1 to {MAX_MONTHS} months.")
    if months != [collection.window_months] and not has_derived_outcomes(collection):
        raise RefusedError(ONLY_GIVEN)
    return months
