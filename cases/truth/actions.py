"""A coordinator's decisions about truth, splits and cohorts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from django.db import transaction

from cases.models import Cohort, Collection, Exam, Outcome, OutcomeCorrection, Patient, Split, Term
from cases.truth import cohorts
from cases.truth.eligibility import Step, eligible_pool, flow
from cases.truth.outcomes import CHUNK, refresh_outcomes
from readerstudy import chance
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.batching import batched
from readerstudy.errors import RefusedError, require_reason

MAX_MONTHS = 120
_WORST_FIRST = ("cancer", "benign", "negative", "normal", None)


def _hold(collection: Collection, by: Actor) -> None:
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    collection.scope.hold()
    collection.refresh_from_db(fields=["window_months", "follow_up_months"])


@transaction.atomic
def set_windows(
    *, collection: Collection, window_months: int, follow_up_months: int, by: Actor
) -> None:
    _hold(collection, by)
    new = {"window_months": window_months, "follow_up_months": follow_up_months}
    if not all(1 <= months <= MAX_MONTHS for months in new.values()):
        raise RefusedError(f"The window and the follow-up are from 1 to {MAX_MONTHS} months.")
    old = {name: getattr(collection, name) for name in new}
    if old != new:
        Collection.objects.filter(pk=collection.pk).update(**new)
        collection.refresh_from_db(fields=list(new))
        trail.record(collection.scope, "outcome window set", by=by, old=old, new=new)
        refresh_outcomes(collection, by)


@transaction.atomic
def decide_terms(*, collection: Collection, verdicts: Mapping[int, str], by: Actor) -> None:
    """Say what pathology terms mean, by their ids."""
    _hold(collection, by)
    if set(verdicts.values()) - set(Term.Verdict.values):
        raise RefusedError("A term is malignant, benign, or no biopsy at all.")
    terms = [t for t in collection.terms.filter(pk__in=verdicts) if t.verdict != verdicts[t.pk]]
    if terms:
        # By number, since a term is free text from a report.
        old = {f"term {term.pk}": term.verdict for term in terms}
        for term in terms:
            term.verdict, term.by_person = verdicts[term.pk], True
        Term.objects.bulk_update(terms, ["verdict", "by_person"])
        new = {f"term {term.pk}": term.verdict for term in terms}
        trail.record(collection.scope, "pathology decided", by=by, old=old, new=new)
        refresh_outcomes(collection, by)


@transaction.atomic
def correct_outcome(*, exam: Exam, value: str, reason: str, by: Actor) -> None:
    """Give an exam's outcome, or with an empty value take a given one away."""
    collection = exam.patient.collection
    _hold(collection, by)
    if value and value not in Outcome.Value.values:
        raise RefusedError(f"An outcome is one of {', '.join(Outcome.Value.values)}.")
    old = Outcome.objects.filter(exam=exam).values_list("value", flat=True).first()
    Outcome.objects.filter(exam=exam).delete()
    if value:
        Outcome.objects.create(exam=exam, value=value)
    made = OutcomeCorrection.objects.create(
        exam=exam, old=old or "", new=value, reason=require_reason(reason), made_by=by.username
    )
    # The reason stays out too, since it often is the diagnosis.
    trail.record(collection.scope, "outcome corrected", by=by, subject=exam.code, records=[made])
    refresh_outcomes(collection, by, woman=exam.patient_id)


@transaction.atomic
def assign_splits(
    *, collection: Collection, shares: Mapping[str, float], seed: str, by: Actor
) -> None:
    """Split the women who have no split yet, by percent. Nobody ever changes her split.

    Women are split within their worst outcome, so that the rare cancers are shared out evenly.
    """
    _hold(collection, by)
    percents = [shares.get(split, 0) for split in Split.values]
    chance.require_whole(percents)
    exams = Exam.objects.filter(patient__collection=collection, patient__split="")
    outcomes = defaultdict(set)
    for woman, outcome in exams.values_list("patient__code", "outcome__value"):
        outcomes[woman].add(outcome)
    if not outcomes:
        raise RefusedError("Every woman already has a split.")
    groups = defaultdict(list)
    for woman, hers in outcomes.items():
        groups[min(hers, key=_WORST_FIRST.index)].append(woman)
    counts: Counter[str] = Counter()
    for women in groups.values():
        waiting = chance.shuffled(seed, "split", women)
        for split, count in zip(Split.values, chance.quotas(len(women), percents), strict=True):
            taken, waiting = waiting[:count], waiting[count:]
            for codes in batched(taken, CHUNK):
                Patient.objects.filter(collection=collection, code__in=codes).update(split=split)
            counts[split] += count
    details = {"seed": seed, "algorithm": chance.ALGORITHM, "percent": dict(shares), **counts}
    trail.record(collection.scope, "splits assigned", by=by, new=details)


@transaction.atomic
def make_cohort(
    *, collection: Collection, name: str, design: cohorts.CohortDesign, seed: str, by: Actor
) -> Cohort:
    _hold(collection, by)
    if collection.cohorts.filter(name=name).exists():
        raise RefusedError("There is already a cohort with that name. Choose another.")
    pool = eligible_pool(collection, design.split)
    if not pool:
        raise RefusedError("No exam is eligible: each needs an outcome and an image to show.")
    members, groups = cohorts.choose(pool, design, seed)
    steps, size = flow(collection, design.split), len(members)
    if others := len(pool) - size:
        reason = "Another exam of the same woman was chosen"
        steps.append(Step(reason=reason, excluded=others, exams=size, women=size))
    cohort = Cohort.objects.create(
        collection=collection,
        name=name,
        seed=seed,
        algorithm=chance.ALGORITHM,
        design=asdict(design),
        pool=pool,
        members=[member.exam for member in members],
        groups={outcome: asdict(group) for outcome, group in groups.items()},
        flow=steps,
    )
    details = {"seed": seed, "cases": size}
    trail.record(
        collection.scope, "cohort made", by=by, subject=name, new=details, records=[cohort]
    )
    return cohort
