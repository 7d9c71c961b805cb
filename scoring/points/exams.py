"""A split or a cohort as columns: each exam's woman, weight, score, outcome and clinical reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cases.models import ClinicalRead, Cohort, Collection, Exam, Exclusion, Outcome
from cases.truth.clinical import Decision, decision
from cases.truth.eligibility import NO_IMAGE, NO_OUTCOME, Step, has_image
from cases.truth.outcomes import outcomes_within
from readerstudy.errors import RefusedError
from scoring.models import ScoringRun

Role = ClinicalRead.Role
Texts = NDArray[np.object_]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

GIVEN = "Its outcome was given, so it is unknown for this window"
UNSCORED, FAILED = "Not in the AI's run", "The AI failed to score it"
UNREAD = "No read"
# The order of a flow diagram.
_REASONS = (NO_IMAGE, *Exclusion.labels, NO_OUTCOME, GIVEN, UNSCORED, FAILED, UNREAD, *Decision)
_POSITIVE, _NEGATIVE = Decision.POSITIVE.value, Decision.NEGATIVE.value


class Outcomes(NamedTuple):
    """For each exam, one of the two is empty."""

    value: Texts
    left_out: Texts

    @property
    def cancer(self) -> Mask:
        return np.asarray(self.value == Outcome.Value.CANCER.value)


class ClinicalReads(NamedTuple):
    # The value of a `Decision`, or UNREAD.
    decision: Texts
    reader: Texts

    @property
    def recalled(self) -> Mask:
        return np.asarray(self.decision == _POSITIVE)

    @property
    def left_out(self) -> Texts:
        return np.where(self.recalled | (self.decision == _NEGATIVE), "", self.decision)


@dataclass(frozen=True)
class Funnel:
    """The exams that are still in, and the flow that led to them."""

    woman_id: NDArray[np.intp]
    kept: Mask
    flow: tuple[Step, ...]

    def without(self, mask: Mask, reason: str) -> Self:
        if not (lost := int((mask & self.kept).sum())):
            return self
        kept = self.kept & ~mask
        women = len(np.unique(self.woman_id[kept]))
        step = Step(reason=reason, excluded=lost, exams=int(kept.sum()), women=women)
        return type(self)(self.woman_id, kept, (*self.flow, step))

    def after(self, left_out: Texts, prefix: str = "") -> Self:
        """Without each exam that has a reason in `left_out`."""
        funnel = self
        for reason in sorted(set(left_out[self.kept]) - {""}, key=_REASONS.index):
            words = f"{prefix}: {reason[0].lower()}{reason[1:]}" if prefix else reason
            funnel = funnel.without(left_out == reason, words)
        return funnel

    def losses(self) -> str:
        steps = "; ".join(f"{step['reason']} ({step['excluded']:,})" for step in self.flow[1:])
        return f"Left out: {steps}."


@dataclass(frozen=True)
class ScoredExams:
    """Ordered by woman and exam code. Exams that are left out are here too, with the reason."""

    pk: list[int]
    exam: Texts
    woman: Texts
    woman_id: NDArray[np.intp]
    weight: Floats
    # NaN where `unscored` has a reason.
    score: Floats
    unscored: Texts
    given: Mask
    # Whether any outcome follows from biopsies and follow-up, and so from a window.
    derived: bool
    # By the window's months.
    outcomes: dict[int, Outcomes]
    # For each role that has any read here.
    reads: dict[str, ClinicalReads]
    # The exams whose consensus is taken from two readers who agreed.
    agreed: int
    opening: tuple[Step, ...]

    @property
    def weighted(self) -> bool:
        return len(np.unique(self.weight)) > 1

    def eligible(self, months: int) -> Funnel:
        everyone = Funnel(self.woman_id, np.ones(len(self.pk), bool), self.opening)
        return everyone.after(self.outcomes[months].left_out)

    def scored(self, months: int) -> Funnel:
        return self.eligible(months).after(self.unscored)

    def read_by(self, funnel: Funnel, *roles: str) -> Funnel:
        for role in roles:
            funnel = funnel.after(self.reads[role].left_out, Role(role).label)
        return funnel


def gather(
    run: ScoringRun, split: str, cohort: Cohort | None, windows: Sequence[int]
) -> ScoredExams:
    """The cohort's exams or else the split's, with their outcomes as the library has them now."""
    collection = Collection.objects.get(scope=run.scope_id)
    exams = Exam.objects.filter(patient__collection=collection)
    exams = exams.filter(patient__split=split) if split and not cohort else exams
    rows = sorted(
        exams.annotate(shown=has_image()).values_list(
            *("patient__code", "code", "pk", "patient", "shown", "exclusion"),
            *("outcome__value", "outcome__derived"),
        )
    )
    weight_of = _weights(cohort) if cohort else {}
    rows = [row for row in rows if row[1] in weight_of] if cohort else rows
    if not rows:
        raise RefusedError(
            f"The collection has no exam{f' in the {split} split' if split else ''}. Import "
            "exams, or split the women on the page Truth and cohorts."
        )
    women, codes, pks, woman_ids, shown, exclusions, values, derived = zip(*rows, strict=True)
    if Exclusion.IMPORTING in exclusions:
        raise RefusedError(
            "An unfinished import may change some of these outcomes. Finish or discard it first."
        )
    outcomes = {}
    for months in windows:
        found: Iterable[tuple[str | None, str]] = zip(values, exclusions, strict=True)
        if months != collection.window_months:
            within = outcomes_within(collection, months)
            found = (
                within.get(pk, (None, old or GIVEN))
                for pk, old in zip(pks, exclusions, strict=True)
            )
        outcomes[months] = _outcomes(found, shown)

    scores = dict(run.scores.values_list("case", "score"))
    score = np.array([scores.get(code) for code in codes], float)
    in_run = np.array([code in scores for code in codes])
    reads = _reads(ClinicalRead.objects.filter(exam__in=exams).values_list(*_READ), pks)
    agreed = _complete_consensus(reads)
    everyone = Step(reason="", excluded=0, exams=len(rows), women=len(set(woman_ids)))
    return ScoredExams(
        pk=list(pks),
        exam=np.array(codes, object),
        woman=np.array(women, object),
        woman_id=np.array(woman_ids),
        weight=np.array([weight_of.get(code, 1) for code in codes], float),
        score=score,
        unscored=np.array(["", UNSCORED, FAILED], object)[np.isnan(score) * (1 + in_run)],
        given=np.array([one is False for one in derived]),
        derived=any(derived) or list(windows) != [collection.window_months],
        outcomes=outcomes,
        reads=reads,
        agreed=agreed,
        opening=tuple(cohort.flow) if cohort else (everyone,),
    )


def weighted_cohort(collection: Collection, split: str) -> Cohort | None:
    """The split's latest cohort that has weights. Pages and the API start from it."""
    cohorts = collection.cohorts.defer("pool", "members").filter(design__split=split)
    for cohort in cohorts.order_by("-pk"):
        if len({group["weight"] for group in cohort.groups.values()}) > 1:
            return cohort
    return None


def roles_read(collection: Collection) -> list[str]:
    reads = ClinicalRead.objects.filter(exam__patient__collection=collection)
    return [role for role in Role.values if reads.filter(role=role).exists()]


def _weights(cohort: Cohort) -> dict[str, float]:
    """A weight undoes how its case was drawn, so it stays when the outcome or window changes."""
    members = set(cohort.members)
    return {
        exam: cohort.groups[outcome]["weight"]
        for _, exam, outcome in cohort.pool
        if exam in members
    }


def _outcomes(found: Iterable[tuple[str | None, str]], shown: Sequence[bool]) -> Outcomes:
    labels = dict(Exclusion.choices)
    values, reasons = [], []
    for (value, exclusion), is_shown in zip(found, shown, strict=True):
        reason = labels.get(exclusion, exclusion) or ("" if value else NO_OUTCOME)
        reasons.append(reason if is_shown else NO_IMAGE)
        values.append("" if reasons[-1] else str(value))
    return Outcomes(np.array(values, object), np.array(reasons, object))


_READ = ("exam", "reader", "role", "opinion", "birads", "grounds")


def _reads(rows: Iterable[tuple[Any, ...]], pks: Sequence[int]) -> dict[str, ClinicalReads]:
    place = {pk: index for index, pk in enumerate(pks)}
    counts_as = cache(lambda *read: decision(*read).value)
    columns = {role: ([UNREAD] * len(pks), [""] * len(pks)) for role in Role.values}
    for exam, reader, role, opinion, birads, grounds in rows:
        if (index := place.get(exam)) is not None:
            decisions, readers = columns[role]
            decisions[index], readers[index] = counts_as(role, opinion, birads, grounds), reader
    return {
        role: ClinicalReads(np.array(decisions, object), np.array(readers, object))
        for role, (decisions, readers) in columns.items()
        if set(decisions) != {UNREAD}
    }


def _complete_consensus(reads: dict[str, ClinicalReads]) -> int:
    """Many clinics record a consensus only after a disagreement. Leaving out all the cases that
    needed none would judge it on the hardest alone."""
    if not {Role.FIRST, Role.SECOND, Role.CONSENSUS} <= reads.keys():
        return 0
    first, final = reads[Role.FIRST], reads[Role.CONSENSUS].decision
    agreed = (first.decision == reads[Role.SECOND].decision) & (first.left_out == "")
    agreed &= (final == UNREAD) | (final == Decision.NO_OPINION.value)
    final[agreed] = first.decision[agreed]
    return int(agreed.sum())
