"""Setting an operating point: from the validation split, or as a vendor fixed it."""

import json
import math
from typing import Any

import numpy as np
from django.db import transaction

from cases.models import ClinicalRead, Cohort, Collection, Split
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.stats import StatsError, choose_threshold
from readerstudy.version import VERSION
from scoring.models import OperatingPoint, ScoringRun
from scoring.points import guards
from scoring.points.aims import AIMS, DEFAULT_AIMS, DEFAULT_MARGIN, FIXED, FIXED_RULE_OUT, MAX_BASIS
from scoring.points.exams import Funnel, ScoredExams, gather
from scoring.points.guards import LeakError, women_in_words
from scoring.registry import identity_of, offer_named

Role = ClinicalRead.Role
AFTER_A_LOOK = (
    " It was set after this model had been compared with the collection's clinical reads."
)


class UnmetAimError(RefusedError):
    code = "aim_not_met"


def choose_point(
    *,
    collection: Collection,
    run: ScoringRun,
    benchmark: str = "",
    aim: str = "",
    target: float | None = None,
    margin: float = DEFAULT_MARGIN,
    cohort: Cohort | None = None,
    without_sampled: bool = False,
    by: Actor,
) -> OperatingPoint:
    """Choose on the validation split, or on a cohort of it. The aim defaults to the benchmark's.

    `without_sampled` leaves out the women in studies' samples, who are otherwise refused.
    Only the storing is a transaction, since readers' writes would wait for the rest.
    """
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    aim = aim or DEFAULT_AIMS.get(benchmark, "")
    _check_purpose(benchmark, rule_out=aim.startswith("rule_out"))
    if aim not in AIMS:
        raise RefusedError(f"Name a benchmark, or one of these aims: {', '.join(AIMS)}.")
    overrides = guards.require_usable(collection, run, cohort)
    collection.refresh_from_db(fields=["window_months"])
    months = collection.window_months
    exams = gather(run, Split.VALIDATION, cohort, [months])
    kept = (funnel := _choosers(collection, exams, benchmark, without_sampled)).kept
    tuned = guards.require_unlearned(run, set(exams.woman_id[kept].tolist()), tuning=True)
    try:
        choice = choose_threshold(
            exams.outcomes[months].cancer[kept],
            exams.score[kept],
            aim=aim,
            reader=exams.reads[benchmark].recalled[kept] if benchmark else None,
            target=target,
            margin=margin,
            weight=exams.weight[kept] if exams.weighted else None,
            patient=exams.woman_id[kept],
        )
    except StatsError as error:
        raise RefusedError(f"{str(error)[0].upper()}{str(error)[1:]}") from None
    if choice.threshold is None:
        raise UnmetAimError(f"{choice.sentence} No point was set; try another aim.")

    women = sorted(set(exams.woman[kept]))
    derived = exams.derived
    sentences = [
        f"The threshold was chosen{f' against the {Role(benchmark).label}' if benchmark else ''} "
        f"on {kept.sum():,} {'weighted ' * exams.weighted}{'synthetic ' * collection.synthetic}"
        f"validation exams of {women_in_words(len(women))} ({choice.n_pos:,} with cancer"
        f"{f' within {months} months' * derived}).",
        choice.sentence,
        *["The model's early stopping had used this validation split too."] * bool(tuned),
        *(override.notice for override in overrides),
    ]
    facts = {"flow": funnel.flow, "cohort": cohort and cohort.name, "software": VERSION}
    with transaction.atomic():
        collection.scope.hold()
        # A study may have drawn its sample meanwhile.
        _require_unsampled(guards.sampled_women(collection).intersection(women))
        return _store(
            collection,
            by,
            scorer=run.scorer,
            model=run.identity["sha256"],
            run=run,
            benchmark=benchmark,
            aim=aim,
            threshold=choice.threshold,
            women=women,
            evidence=choice.as_dict() | facts | {"window_months": months if derived else None},
            description=" ".join(sentences),
        )


def fix_point(
    *,
    collection: Collection,
    scorer: str,
    threshold: float,
    basis: str,
    benchmark: str = "",
    rule_out: bool = False,
    by: Actor,
) -> OperatingPoint:
    """Record a threshold that was fixed without these cases. `basis` says where it comes from."""
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    _check_purpose(benchmark, rule_out=rule_out)
    if not math.isfinite(threshold):
        raise RefusedError("The threshold must be a finite number.")
    if not 0 < len(basis := " ".join(basis.split()).rstrip(".")) <= MAX_BASIS:
        raise RefusedError(
            f"Say in up to {MAX_BASIS} characters where the threshold comes from, such as the "
            "vendor's manual and its version."
        )
    offer = offer_named(scorer)
    if offer.collection_id not in (None, collection.pk):
        raise RefusedError(f"{scorer} cannot score this collection.")
    return _store(
        collection,
        by,
        scorer=scorer,
        model=identity_of(offer.scorer)["sha256"],
        benchmark=benchmark,
        aim=FIXED_RULE_OUT if rule_out else FIXED,
        threshold=float(threshold),
        description=f"The threshold {threshold:.12g} was entered as fixed. Its source: {basis}.",
    )


def _check_purpose(benchmark: str, *, rule_out: bool) -> None:
    if benchmark and benchmark not in Role.values:
        raise RefusedError(f"A benchmark is one of: {', '.join(Role.values)}.")
    if benchmark and rule_out:
        raise RefusedError("A rule-out point is set against no benchmark. Leave that empty.")


def _choosers(
    collection: Collection, exams: ScoredExams, benchmark: str, without_sampled: bool
) -> Funnel:
    validation = set(
        collection.patients.filter(split=Split.VALIDATION).values_list("code", flat=True)
    )
    if others := len(set(exams.woman) - validation):
        raise LeakError(
            f"That cohort has {women_in_words(others)} from outside the validation split, and a "
            "threshold is never chosen on test or training cases. Use a cohort of the validation "
            "split."
        )
    if benchmark and benchmark not in exams.reads:
        raise RefusedError(
            f"The validation cases have no read by the {Role(benchmark).label}. Import those "
            "reads, or state a target with no benchmark."
        )
    (months,) = exams.outcomes
    funnel = exams.read_by(exams.scored(months), *filter(None, [benchmark]))
    sampled = guards.sampled_women(collection).intersection(exams.woman[funnel.kept])
    if not without_sampled:
        _require_unsampled(sampled)
    in_study = np.array([woman in sampled for woman in exams.woman])
    funnel = funnel.without(in_study, "The woman is in a study's sample or reserve")
    if not funnel.kept.any():
        raise RefusedError(f"No validation exam is left to choose on. {funnel.losses()}")
    return funnel


def _require_unsampled(shared: set[str]) -> None:
    if shared:
        raise LeakError(
            f"A study's sample or reserve holds {women_in_words(len(shared))} of the validation "
            "cases, and a threshold is never chosen on those. Leave out the women in studies, or "
            "draw that study from the test split."
        )


def _was_compared(collection: Collection, model: str) -> bool:
    asked = collection.scope.events.filter(action="comparison started")
    runs = {json.loads(new)["run"] for new in asked.values_list("new", flat=True)}
    return ScoringRun.objects.filter(pk__in=runs, identity__sha256=model).exists()


@transaction.atomic
def _store(collection: Collection, by: Actor, **fields: Any) -> OperatingPoint:
    # The description is all that a study's methods learn of a point.
    fields["description"] += AFTER_A_LOOK * _was_compared(collection, fields["model"])
    point = OperatingPoint.objects.create(collection=collection, **fields)
    # No figure of the cases: those who may read the trail may not see the truth.
    details = {"point": point.pk, "for": point.purpose, "aim": point.aim}
    trail.record(
        collection.scope,
        "operating point set",
        by=by,
        subject=point.scorer,
        new=details | {"threshold": point.threshold},
        records=[point],
    )
    return point
