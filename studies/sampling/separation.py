"""Keeps training sets and samples apart, woman by woman.

Readers are told a training case's truth, and the readers of one study may read another. A locked
study still counts, since it can be unlocked, and so does one that has her in another collection.
"""

from collections.abc import Iterable
from typing import TypeVar

from django.db.models import Max, QuerySet

from cases.models import Collection, Exam, Patient
from cases.twins import codes_in
from readerstudy.batching import batched
from studies.models import Sample, Study, StudyCase, TrainingSet

Draw = TypeVar("Draw", Sample, TrainingSet)

# Codes in one query; databases limit them.
CHUNK = 10_000
TRAINING = [StudyCase.Kind.TRAINING]
TESTED = [StudyCase.Kind.SAMPLE, StudyCase.Kind.RESERVE]


def barred_from_sample(study: Study) -> dict[str, set[str]]:
    """By reason, the women whom a sample must leave out."""
    latest = _latest(TrainingSet.objects.all(), study).values_list("drawn", flat=True)
    drafted = women_of(code for drawn in latest for code in drawn)
    return {"The woman is in a training set": _opened(study, TRAINING) | drafted}


def barred_from_training(study: Study, *, from_drafts: bool = False) -> dict[str, set[str]]:
    """By reason, the women whom a training set must leave out."""
    barred = {"The woman is in an opened study's sample or reserve": _opened(study, TESTED)}
    if not from_drafts:
        samples = _latest(Sample.objects.only("drawn"), study)
        barred["The woman is in a draft's sample or reserve"] = women_of(
            code for sample in samples for code in sample.tested_codes
        )
    return barred


def tested_women(study: Study) -> set[str]:
    """The codes of the women in the sample and its reserve."""
    if study.state != Study.State.DRAFT:
        cases = study.cases.filter(kind__in=TESTED)
        return set(cases.values_list("exam__patient__code", flat=True))
    sample = study.sample
    return women_of(sample.tested_codes if sample else ())


def tested_ids(study: Study) -> set[int]:
    tested = tested_women(study)
    women = Patient.objects.filter(collection=study.collection_id).values_list("pk", "code")
    return {pk for pk, code in women.iterator() if code in tested}


def tested_in(study: Study, collection: int) -> set[str]:
    """The codes that the study's women have in a collection, its own or another."""
    own = collection == study.collection_id
    return tested_women(study) if own else codes_in(collection, tested_ids(study))


def sampled(collection: Collection) -> set[str]:
    """The women in the sample or reserve of any of the collection's studies, drafts included."""
    # The lists depend on a study's collection alone.
    study = collection.studies.first()
    return set().union(*barred_from_training(study).values()) if study else set()


def conflicts(study: Study) -> list[str]:
    """What keeps a draft from opening. Another draft never does: the first to open goes ahead."""
    sample, training = study.sample, study.training
    tested = women_of(sample.tested_codes if sample else ())
    taught = women_of(training.drawn if training else ())
    found = []
    if shared := tested & (taught | _opened(study, TRAINING)):
        found.append(f"Draw the sample again: {_some(shared)} in a training set too.")
    if shared := taught & _opened(study, TESTED):
        found.append(
            f"Draw the training set again: {_some(shared)} in an opened study's sample or reserve."
        )
    return found


def _some(women: set[str]) -> str:
    return f"{len(women):,} of its women {'is' if len(women) == 1 else 'are'}"


def _opened(study: Study, kinds: list[StudyCase.Kind]) -> set[str]:
    here, cases = study.collection_id, StudyCase.objects.filter(kind__in=kinds)
    women = cases.values_list("study__collection", "exam__patient", "exam__patient__code")
    elsewhere = {pk for collection, pk, _ in women if collection != here}
    return {code for collection, _, code in women if collection == here} | codes_in(here, elsewhere)


def _latest(draws: QuerySet[Draw], study: Study) -> QuerySet[Draw]:
    """The draw that counts, of each draft on the study's collection."""
    drafts = draws.filter(study__collection=study.collection_id, study__state=Study.State.DRAFT)
    return draws.filter(pk__in=drafts.values("study").annotate(last=Max("pk")).values("last"))


def women_of(codes: Iterable[str]) -> set[str]:
    exams = (Exam.objects.filter(code__in=some) for some in batched(set(codes), CHUNK))
    return {woman for some in exams for woman in some.values_list("patient__code", flat=True)}
