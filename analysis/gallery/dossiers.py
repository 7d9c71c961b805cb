"""All that a study holds on a case: its own copy of the images, the truth, and every opinion."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from django.urls import reverse

from analysis.gallery.selection import Stored
from cases.presentation import ShownImage, distance
from readerstudy.errors import NotAllowedError
from scoring.models import Score
from studies.form import RECALL
from studies.models import Correction, Revision, Study, StudyCase
from studies.progress import reader_grants

Dossier = dict[str, Any]
# From an image's hash to its place among the case's images, if it is one of them.
Placer = Callable[[str | None], int | None]
_BOX = ("x", "y", "width", "height")


def images_of(case: StudyCase) -> list[ShownImage]:
    """An image's place in this list is its id."""
    return [image for exam in case.exams for image in exam["images"]]


def dossiers(study: Study, codes: Iterable[str], models: Sequence[Stored]) -> dict[str, Dossier]:
    """By code, in a fixed number of queries. `models` are those of the stored analysis."""
    wanted = study.cases.filter(code__in=codes, truth__isnull=False)
    cases = list(wanted.select_related("truth"))
    corrected = {c.case_id: c for c in Correction.objects.filter(case__in=cases).order_by("pk")}
    reading = set(reader_grants(study).values_list("user", flat=True))
    revisions = _latest_revisions(cases)
    runs, found_codes = [model["run"] for model in models], [case.code for case in cases]
    scores = Score.objects.filter(run__in=runs, case__in=found_codes)
    score_of = {(one.run_id, one.case): one for one in scores}
    found = {}
    for case in cases:
        place, truth = _placer(case), corrected.get(case.pk) or case.truth
        found[case.code] = {
            "case": case.code,
            "age": case.age,
            "context": case.context,
            "exams": _exams(study, case),
            "truth": {
                "outcome": truth.outcome,
                "corrected": case.pk in corrected,
                "attributes": truth.attributes,
                "lesions": [{**one, "image": place(one["image"])} for one in truth.lesions],
            },
            "reads": [_read(one, reading, place) for one in revisions[case.pk]],
            "models": [
                _result(model, score, place)
                for model in models
                if (score := score_of.get((model["run"], case.code)))
            ],
        }
    return found


def _latest_revisions(cases: Sequence[StudyCase]) -> Mapping[int, list[Revision]]:
    """By case id, in the order of the arms and then of the readers."""
    revisions = (
        Revision.objects.filter(read__assignment__case__in=cases)
        .select_related("read__assignment__enrolment", "read__assignment__arm")
        .prefetch_related("marks")
        .defer("displayed")
        .order_by("read__assignment__arm__aided", "read__assignment__enrolment_id", "number")
    )
    found = defaultdict(list)
    for revision in {one.read_id: one for one in revisions}.values():
        found[revision.read.assignment.case_id].append(revision)
    return found


def _placer(case: StudyCase) -> Placer:
    places: dict[str | None, int] = {one["sha256"]: n for n, one in enumerate(images_of(case))}
    return places.get


def _exams(study: Study, case: StudyCase) -> list[dict[str, Any]]:
    """As the renderer takes them: the case's own exam, then its priors."""
    base = reverse("analysis:gallery_case", args=[study.scope.slug, case.code])
    places = iter(range(len(images_of(case))))

    def image(shown: ShownImage, place: int) -> dict[str, Any]:
        url = f"{base}images/{place}/"
        facts = {name: value for name, value in shown.items() if name != "sha256"}
        urls = {"url": url, "previewUrl": f"{url}preview/", "thumbnailUrl": f"{url}thumbnail/"}
        return {"id": place, **facts, **urls}

    return [
        {
            "label": distance(exam["days_before"])["label"] if number else "Current",
            "images": [image(shown, next(places)) for shown in exam["images"]],
        }
        for number, exam in enumerate(case.exams)
    ]


def _read(revision: Revision, reading: set[int], place: Placer) -> dict[str, Any]:
    assignment = revision.read.assignment
    return {
        "reader": assignment.enrolment.code,
        "arm": assignment.arm.code,
        "withdrawn": assignment.enrolment.reader_id not in reading,
        "amended": revision.number > 1,
        "recall": revision.screening == RECALL,
        "screening": revision.screening,
        "forced": revision.forced,
        "suspicion": revision.suspicion,
        "extras": revision.extras,
        "marks": [
            {
                "image": place(mark.image),
                "box": {name: getattr(mark, name) for name in _BOX},
                "finding": mark.finding,
                "score": mark.suspicion,
            }
            for mark in revision.marks.all()
        ],
    }


def _result(model: Stored, score: Score, place: Placer) -> dict[str, Any]:
    threshold = model["threshold"]
    decides = threshold is not None and score.score is not None
    return {
        "name": model["name"],
        "threshold": threshold,
        "score": score.score,
        "recall": score.score >= threshold if decides else None,
        "breasts": score.breasts,
        "failure": score.failure,
        "marks": [
            {
                "image": place(mark["image"]),
                "box": {name: mark[name] for name in _BOX},
                "score": mark["score"],
            }
            for mark in sorted(score.marks, key=lambda mark: -mark["score"])
        ],
    }


def dossier(study: Study, code: str, stored: Stored) -> Dossier:
    """Raises `NotAllowedError` for a code that the study lacks, or that of a training case."""
    found = dossiers(study, [code], stored["models"])
    if code not in found:
        raise NotAllowedError
    return found[code]
