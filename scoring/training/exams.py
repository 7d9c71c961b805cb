"""The exams that a training may learn from, with their labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from dateutil.relativedelta import relativedelta
from django.db.models import QuerySet

from cases.imaging.facts import Box
from cases.models import Biopsy, Collection, Exam, Image, Lesion, Outcome, Patient, Split, Term
from cases.tally import tallied
from cases.truth.eligibility import eligible_exams
from readerstudy import chance
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from scoring.batches import stored_case
from scoring.chunks import IMAGE_FACTS
from scoring.models import Training
from scoring.networks.ensemble.child import FromParent
from scoring.networks.ensemble.examples import Example, Film, Finding

# Women with cancer, and as many without. With fewer, nothing is learned and stopping is chance.
FEWEST = {Split.TRAIN: 10, Split.VALIDATION: 5}
# Every epoch scores these, and more would hardly sharpen the choice of epoch.
MOST_VALIDATED = {True: 500, False: 1500}
PART = 500


class Labelled(TypedDict):
    case: str
    woman: int
    age: int | None
    # As in a scoring run's inputs, and with "findings": each a "box" and "malignant".
    images: list[dict[str, Any]]
    cancer: bool
    # Empty if unknown.
    cancer_sides: list[str]


class Counts(TypedDict):
    women: int
    exams: int
    images: int
    # Exams with cancer, and those of them whose side or whose box is known.
    cancers: int
    sided: int
    boxed: int


@tallied
def women_by_outcome(collection: Collection) -> dict[str, list[int]]:
    """By split, how many have an exam with cancer, and how many have none."""
    found = {}
    for split in FEWEST:
        exams = eligible_exams(collection, split).values("patient").distinct()
        cancers = exams.filter(outcome__value=Outcome.Value.CANCER).count()
        found[split.value] = [cancers, exams.count() - cancers]
    return found


def shortage(women: dict[str, list[int]]) -> str:
    """Why there is too little to train on, if that is so."""
    for split, fewest in FEWEST.items():
        cancers, others = women[split]
        if min(cancers, others) < fewest:
            return (
                f"The {split} split has too few women: {cancers:,} with cancer and {others:,} "
                f"without, where training needs {fewest} of each. Import more, or give splits to "
                "women who have none. Women of the test split are never used."
            )
    return ""


def chosen(collection: Collection, split: str, seed: int) -> list[Labelled]:
    rows = eligible_exams(collection, split).order_by("code")
    outcomes = dict(rows.values_list("code", "outcome__value"))
    codes = list(outcomes)
    if split == Split.VALIDATION:
        kinds: dict[bool, list[str]] = {True: [], False: []}
        for code in chance.shuffled(str(seed), "validation", codes):
            kinds[outcomes[code] == Outcome.Value.CANCER].append(code)
        codes = sorted(code for kind in kinds for code in kinds[kind][: MOST_VALIDATED[kind]])
    return [
        exam
        for some in batched(codes, PART)
        for exam in _labelled(Exam.objects.filter(code__in=some), collection)
    ]


def _labelled(exams: QuerySet[Exam], collection: Collection) -> Iterator[Labelled]:
    shown = Image.objects.filter(exam__in=exams).exclude(use=Image.Use.ASIDE)
    facts = "pk", "exam", *IMAGE_FACTS
    images = _grouped(shown.order_by("side", "view", "sha256").values(*facts), "exam")
    found = Lesion.objects.filter(exam__in=exams).order_by("pk")
    lesions = _grouped(found.values("exam", "side", "malignant", "image", "box"), "exam")
    malignant = Biopsy.objects.filter(
        patient__in=exams.values("patient"), term__verdict=Term.Verdict.MALIGNANT
    )
    biopsies = _grouped(malignant.values("patient", "exam", "date", "side"), "patient")
    window = relativedelta(months=collection.window_months)
    rows = exams.order_by("code").values_list(
        "pk", "code", "patient", "age", "date", "outcome__value"
    )
    for pk, code, woman, age, day, outcome in rows:
        cancer = outcome == Outcome.Value.CANCER
        biopsied = {
            biopsy["side"]
            for biopsy in biopsies[woman]
            if (
                day <= biopsy["date"] <= day + window
                if day and biopsy["date"]
                else biopsy["exam"] == pk
            )
        }
        judged = _judged(lesions[pk], cancer, biopsied)
        sides = biopsied | {lesion["side"] for lesion in judged if lesion["malignant"]}
        for image in images[pk]:
            own = image.pop("pk")
            image["findings"] = [
                {"box": lesion["box"], "malignant": lesion["malignant"]}
                for lesion in judged
                if lesion["image"] == own and lesion["box"]
            ]
        known = sorted(sides - {""}) if cancer else []
        yield Labelled(
            case=code, woman=woman, age=age, images=images[pk], cancer=cancer, cancer_sides=known
        )


def _judged(
    lesions: list[dict[str, Any]], cancer: bool, biopsied: set[str]
) -> list[dict[str, Any]]:
    """The outcome settles what a table left open, as far as it can."""
    if not cancer:
        return [{**lesion, "malignant": False} for lesion in lesions]
    if any(lesion["malignant"] for lesion in lesions):
        return lesions
    open_ones = [lesion for lesion in lesions if lesion["malignant"] is None]
    sides = biopsied - {""}
    if not sides and len(suspects := {lesion["side"] for lesion in open_ones}) == 1:
        sides = suspects
    return [
        {**lesion, "malignant": True} if lesion in open_ones and lesion["side"] in sides else lesion
        for lesion in lesions
    ]


def _grouped(rows: Iterable[Any], key: str) -> defaultdict[int, list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.pop(key)].append(row)
    return groups


def counted(exams: Sequence[Labelled]) -> Counts:
    cancers = [exam for exam in exams if exam["cancer"]]
    return Counts(
        women=len({exam["woman"] for exam in exams}),
        exams=len(exams),
        images=sum(len(exam["images"]) for exam in exams),
        cancers=len(cancers),
        sided=sum(bool(exam["cancer_sides"]) for exam in cancers),
        boxed=sum(
            any(each["malignant"] for image in exam["images"] for each in image["findings"])
            for exam in cancers
        ),
    )


def women_of(training_id: int, *splits: str) -> list[int]:
    """One id for each exam, in the order of `examples_of`."""
    parts = Training(pk=training_id).parts.filter(split__in=splits).order_by("pk")
    return [woman for women in parts.values_list("women", flat=True) for woman in women]


def require_same_splits(training: Training) -> None:
    """No action moves a woman. This holds even if something else has."""
    for split in FEWEST:
        patients = Patient.objects.filter(collection=training.collection, split=split)
        if moved := set(women_of(training.pk, split)) - set(patients.values_list("pk", flat=True)):
            raise RefusedError(
                f"The {split} split no longer has {len(moved):,} of the women whom this training "
                "began with. A model must not learn from test cases, so start a new training."
            )


def examples_of(training: Training, split: str) -> list[Example]:
    parts = training.parts.filter(split=split).order_by("pk").values_list("exams", flat=True)
    return [_example(exam) for part in parts.iterator(1) for exam in part]


def _example(exam: dict[str, Any]) -> Example:
    films = (
        Film(
            replace(image, load=FromParent(image.id)),
            tuple(Finding(Box(**each["box"]), each["malignant"]) for each in facts["findings"]),
        )
        for image, facts in zip(stored_case(exam).images, exam["images"], strict=True)
    )
    return Example(tuple(films), exam["age"], exam["cancer"], frozenset(exam["cancer_sides"]))
