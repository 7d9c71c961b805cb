"""Keeps derived outcomes and exclusions in step with what the library knows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet

from cases.imaging.keyed import date_shift
from cases.models import Biopsy, ClinicalRead, Collection, Exam, Exclusion, Outcome, Term
from cases.truth import clinical, pathology
from cases.truth.derivation import Derived, Finding, derive
from readerstudy.accounts.actors import Actor
from readerstudy.audit import trail
from readerstudy.batching import batched

CHUNK = 5000


class _Exam(NamedTuple):
    pk: int
    day: date | None
    work_up: bool
    exclusion: str
    outcome: str | None
    derived: bool | None
    followed_until: date | None
    woman: str

    @property
    def given(self) -> str:
        return "" if self.derived else self.outcome or ""


def terms_for(collection: Collection, texts: Iterable[str]) -> dict[str, Term]:
    """The collection's term for each pathology text. A new one gets the list's verdict, if any."""
    spellings = {text: pathology.normalised(text) for text in texts}
    new = (
        Term(collection=collection, text=text, verdict=pathology.verdict(text))
        for text in set(spellings.values())
    )
    Term.objects.bulk_create(new, ignore_conflicts=True)
    terms = {term.text: term for term in collection.terms.filter(text__in=spellings.values())}
    return {text: terms[spelling] for text, spelling in spellings.items()}


def biopsies_of(exam: Exam) -> QuerySet[Biopsy]:
    """All of the woman's that have a date, and those without one that are this exam's."""
    hers = exam.patient.biopsies.filter(Q(date__isnull=False) | Q(exam=exam))
    return hers.select_related("term").order_by("date", "pk")


def refresh_outcomes(collection: Collection, by: Actor, *, woman: int | None = None) -> None:
    """Call it after any change to exams, biopsies, follow-up or clinical reads.

    A given outcome bears on its `woman` alone, so after a change to one, name her.
    The caller holds the collection's scope, in the transaction of that change.
    """
    exclusions, outcomes = defaultdict(list), defaultdict(list)
    for exam, now in _assess(collection, collection.window_months, woman):
        if now.exclusion != exam.exclusion:
            exclusions[now.exclusion].append(exam.pk)
        if not exam.given and now.outcome != (exam.outcome or ""):
            outcomes[now.outcome].append(exam.pk)
    for exclusion, pks in exclusions.items():
        for chunk in batched(pks, CHUNK):
            Exam.objects.filter(pk__in=chunk).update(exclusion=exclusion)
    for value, pks in outcomes.items():
        for chunk in batched(pks, CHUNK):
            Outcome.objects.filter(exam__in=chunk).delete()
            if value:
                Outcome.objects.bulk_create(
                    Outcome(exam_id=pk, value=value, derived=True) for pk in chunk
                )
    if exclusions or outcomes:
        # Counts only: those who may read the trail may not see the truth.
        changed = {"outcomes changed": outcomes, "exclusions changed": exclusions}
        counts = Counter({name: sum(map(len, lists.values())) for name, lists in changed.items()})
        trail.record(collection.scope, "outcomes derived", by=by, new=counts)


def outcomes_within(collection: Collection, months: int) -> dict[int, Derived]:
    """By exam id, what another window would make of each exam whose outcome is not given."""
    return {exam.pk: found for exam, found in _assess(collection, months) if not exam.given}


def _assess(
    collection: Collection, window_months: int, only: int | None = None
) -> Iterator[tuple[_Exam, Derived]]:
    whose: dict[str, object] = {"patient": only} if only else {"patient__collection": collection}
    women = defaultdict(list)
    for woman, *values in Exam.objects.filter(**whose).values_list(
        *("patient", "pk", "date", "work_up", "exclusion"),
        *("outcome__value", "outcome__derived", "patient__followed_until", "patient__code"),
    ):
        women[woman].append(_Exam(*values))
    biopsies = defaultdict(list)
    for woman, exam_id, day, verdict in Biopsy.objects.filter(**whose).values_list(
        "patient", "exam", "date", "term__verdict"
    ):
        biopsies[woman].append((exam_id, Finding(day, verdict)))
    reads = ClinicalRead.objects.filter(**{f"exam__{path}": one for path, one in whose.items()})
    technical = {
        exam_id
        for exam_id, *read in reads.values_list("exam", "role", "opinion", "birads", "grounds")
        if clinical.excludes_case(*read)
    }
    # Later exams alone say nothing of what came between, unless a table tells the history.
    deriving = (
        Biopsy.objects.filter(patient__collection=collection).exists()
        or collection.patients.filter(followed_until__isnull=False, exams__isnull=False).exists()
    )
    key = bytes.fromhex(collection.key)

    for woman, exams in women.items():
        screens = [exam.day for exam in exams if not exam.work_up] + [exams[0].followed_until]
        last_screen = max(filter(None, screens), default=None)
        # Where a table has picked out one of her exams, the others are its priors.
        hers_derived = deriving and not any(exam.given for exam in exams)
        shift = date_shift(key, exams[0].woman) if deriving else timedelta()
        for exam in exams:
            found = Derived()
            if hers_derived or (exam.given and woman in biopsies):
                found = derive(
                    exam.day,
                    [b for exam_id, b in biopsies.get(woman, ()) if b.day or exam_id == exam.pk],
                    last_screen,
                    window_months=window_months,
                    follow_up_months=collection.follow_up_months,
                    shift=shift,
                )
            if exam.given:
                missed = found.outcome == Outcome.Value.CANCER != exam.given
                found = Derived(exclusion=Exclusion.CONFLICT if missed else "")
            if exam.work_up or exam.pk in technical:
                reason = Exclusion.WORK_UP if exam.work_up else Exclusion.TECHNICAL
                found = Derived(exclusion=reason)
            yield exam, found
