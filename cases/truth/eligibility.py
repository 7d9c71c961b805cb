"""Which of a collection's exams can be cases, and why the others cannot."""

from collections import Counter
from typing import TypedDict

from django.db.models import Exists, OuterRef, QuerySet

from cases.models import Collection, Exam, Exclusion, Image, Split
from cases.truth.cohorts import Candidate

NO_IMAGE, NO_OUTCOME = "No image that a reader may see", "No outcome"


class Step(TypedDict):
    """A box of a flow diagram: what was left out, and what is left."""

    reason: str
    excluded: int
    exams: int
    women: int


def default_split(collection: Collection) -> str:
    """The test split; or, in a collection without splits, all of it."""
    return Split.TEST if collection.patients.exclude(split="").exists() else ""


def _exams(collection: Collection, split: str) -> QuerySet[Exam]:
    exams = Exam.objects.filter(patient__collection=collection)
    return exams.filter(patient__split=split) if split else exams


def has_image() -> Exists:
    return Exists(Image.objects.filter(exam=OuterRef("pk")).exclude(use=Image.Use.ASIDE))


def eligible_exams(collection: Collection, split: str) -> QuerySet[Exam]:
    return _exams(collection, split).filter(has_image(), exclusion="", outcome__isnull=False)


def eligible_pool(collection: Collection, split: str) -> list[Candidate]:
    rows = eligible_exams(collection, split).values_list("patient__code", "code", "outcome__value")
    return sorted(map(Candidate._make, rows))


def flow(collection: Collection, split: str) -> list[Step]:
    """From all exams down to the eligible ones. Each exam is counted under its first reason."""
    reasons = [NO_IMAGE, *Exclusion.labels, NO_OUTCOME]
    order = {code: index for index, code in enumerate(Exclusion.values, 1)}
    exams = _exams(collection, split).annotate(shown=has_image())
    exams_lost: Counter[int] = Counter()
    # A woman leaves with her last exam.
    furthest: dict[int, int] = {}
    for woman, shown, exclusion, outcome in exams.values_list(
        "patient", "shown", "exclusion", "outcome"
    ):
        step = order.get(exclusion, len(reasons) - (outcome is None)) if shown else 0
        exams_lost[step] += 1
        furthest[woman] = max(step, furthest.get(woman, 0))
    women_lost = Counter(furthest.values())
    steps = [Step(reason="", excluded=0, exams=exams_lost.total(), women=len(furthest))]
    for index, reason in enumerate(reasons):
        if lost := exams_lost[index]:
            exams_left, women_left = (
                steps[-1]["exams"] - lost,
                steps[-1]["women"] - women_lost[index],
            )
            steps.append(Step(reason=reason, excluded=lost, exams=exams_left, women=women_left))
    return steps
