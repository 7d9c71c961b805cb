"""What the reading room is sent: cases, the AI's advice in aided arms, and training feedback."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import count
from typing import Any
from uuid import UUID

from django.db.models import Max, QuerySet
from django.urls import reverse

from cases.models import Outcome
from cases.presentation import ShownImage, distance
from readerstudy.repeated import Repeated
from scoring.models import Score
from studies import admission, progress
from studies.actions import reading
from studies.models import Assignment, Enrolment, Lesson, Revision, Sitting, StudyCase
from studies.models.sample import case_by_id
from studies.queue import Offer, offered, reviewable
from studies.scheduling import CROSSOVER, SEQUENTIAL
from viewer import access
from viewer.allowed import (
    AI_MARK,
    ASSIGNMENT,
    CASE,
    HANGING,
    IMAGE,
    LESION,
    MARK,
    REVISION,
    SCORE,
    SPACING,
    Shown,
)
from viewer.blind.summary import counts


def queue(enrolment: Enrolment) -> Shown:
    """How far the reader is, with the due case and those that may be prefetched."""
    return _queue(enrolment, upcoming(enrolment))


def upcoming(enrolment: Enrolment) -> list[Shown]:
    return _cases(enrolment, _assignments(access.upcoming(enrolment)))


def _queue(enrolment: Enrolment, cases: list[Shown]) -> Shown:
    return {**counts(enrolment), "cases": cases, "held": None if cases else _held(enrolment)}


def case(enrolment: Enrolment, position: int) -> Shown:
    """One case, with the reader's own latest answer if there is one."""
    (assignment,) = _assignments([access.reach(enrolment, position)])
    return {**_cases(enrolment, [assignment])[0], "answer": _answer(assignment.pk, assignment.case)}


def lesson(enrolment: Enrolment, position: int) -> Shown | None:
    """An answered training case, with the answer and the feedback that followed it."""
    answered = reviewable(enrolment).filter(position=position, position__lte=enrolment.training)
    if not answered.exists():
        return None
    (assignment,) = _assignments([access.reach(enrolment, position)])
    return {
        "case": _cases(enrolment, [assignment])[0],
        "answer": _answer(assignment.pk, assignment.case),
        "feedback": _feedback(assignment.case),
    }


def image_hashes(enrolment: Enrolment, position: int) -> list[str]:
    """What the indexes of a case's images stand for. For the server's use alone."""
    return list(_hashes(enrolment.study.scope.uid, access.reach(enrolment, position).case_id))


@lru_cache(maxsize=8192)
def _hashes(study: UUID, case: int) -> tuple[str, ...]:
    """A study's case never changes. Its id alone could also be that of another site's."""
    return tuple(case_by_id(case).hashes)


def sitting(started: Sitting) -> Shown:
    return {"number": started.number, "protocol": started.protocol.version}


def stored(enrolment: Enrolment, revision: Revision) -> Shown:
    assignment = revision.read.assignment
    feedback = _feedback(assignment.case) if assignment.position <= enrolment.training else None
    rest = _queue(enrolment, _cases(enrolment, _assignments(offered(enrolment))))
    return {"revision": revision.number, "feedback": feedback, "queue": rest}


def flagged(enrolment: Enrolment) -> Shown:
    return {"queue": queue(enrolment)}


def hung(study_case: StudyCase, url: str) -> Shown:
    """A case's text and images. `url` is the address that its images lie under."""
    indexes = count()
    current, *priors = (
        {
            **(distance(exam["days_before"]) if number else {"label": "Current"}),
            "images": [_image(url, next(indexes), image) for image in exam["images"]],
        }
        for number, exam in enumerate(study_case.exams)
    )
    return {**CASE.pick(study_case), "current": current, "priors": priors}


def _held(enrolment: Enrolment) -> str | None:
    """Why an empty queue has cases left: a gate's name, or "washout"."""
    left = progress.owed(enrolment.study, enrolment.assignments.all())
    if access.is_locked(enrolment) or not left.exists():
        return None
    if gate := admission.gate(enrolment):
        return gate.name
    trained = not left.filter(position__lte=enrolment.training).exists()
    washes_out = enrolment.study.design == CROSSOVER and left.exclude(follows=None).exists()
    return "washout" if trained and washes_out else None


def _assignments(offers: Sequence[Offer]) -> list[Assignment]:
    wanted = (f"case__{name}" for name in (*CASE.shown, *CASE.reworked))
    own = (*ASSIGNMENT.shown, *ASSIGNMENT.reworked, "enrolment", "arm__aided")
    rows = Assignment.objects.select_related("case", "arm").only(*own, *wanted)
    found = rows.in_bulk([offer.pk for offer in offers])
    return [found[offer.pk] for offer in offers]


@Repeated
def _sizes(enrolment: int) -> QuerySet[Assignment, Any]:
    own = Assignment.objects.filter(enrolment=enrolment)
    return own.values_list("round").annotate(Max("number"))


def _cases(enrolment: Enrolment, listed: list[Assignment]) -> list[Shown]:
    sizes = dict(_sizes.rows(enrolment.pk))
    advice = _advice(enrolment, [each.case for each in listed if each.arm.aided])
    sequential = enrolment.study.design == SEQUENTIAL
    under, shown = reverse("viewer:queue", args=[enrolment.token]), []
    for each in listed:
        training = each.position <= enrolment.training
        # Only here may a reader know which earlier case this is. Its images are then loaded once.
        first = each.follows_id if sequential else None
        own, images = (f"{under}cases/{at}/" for at in (each.position, each.position - bool(first)))
        shown.append(
            {
                **ASSIGNMENT.pick(each),
                **hung(each.case, images),
                "url": own,
                "heading": f"{each.label} of {sizes[each.round_id]}",
                "training": training,
                "final": training or (sequential and not first),
                "advice": advice[each.case_id] if each.arm.aided else None,
                "earlier": _answer(first, each.case) if first else None,
            }
        )
    return shown


def _answer(assignment_id: int, study_case: StudyCase) -> Shown | None:
    last = Revision.objects.filter(read__assignment=assignment_id).order_by("number").last()
    if last is None:
        return None
    hashes = study_case.hashes
    marks = [
        {**MARK.pick(asdict(mark)), "image": hashes.index(mark.image)}
        for mark in reading.findings(last)
    ]
    return {**REVISION.pick(last), "marks": marks}


def _advice(enrolment: Enrolment, cases: list[StudyCase]) -> dict[int, Shown]:
    """By case id, what the released run says. An unaided case never gets here."""
    if not cases:
        return {}
    release = enrolment.study.release
    ids = [each.pk for each in cases]
    codes = dict(StudyCase.objects.filter(pk__in=ids).values_list("pk", "code"))
    scores = {s.case: s for s in Score.objects.filter(run=release.run_id, case__in=codes.values())}
    advice = {}
    for each in cases:
        score, hashes = scores[codes[each.pk]], each.hashes
        value, threshold = score.score, release.threshold
        advice[each.pk] = {
            **SCORE.pick(score),
            "recall": None if value is None or threshold is None else value >= threshold,
            "marks": [{**AI_MARK.pick(m), "image": hashes.index(m["image"])} for m in score.marks],
        }
    return advice


def _feedback(study_case: StudyCase) -> Shown:
    lesson = Lesson.objects.get(case=study_case)
    indexes = {sha256: index for index, sha256 in enumerate(study_case.hashes)}
    return {
        "outcome": Outcome.Value(lesson.outcome).label,
        "cancer": lesson.outcome == Outcome.Value.CANCER,
        "lesions": [{**LESION.pick(x), "image": indexes.get(x["image"])} for x in lesson.lesions],
    }


def _image(case_url: str, index: int, image: ShownImage) -> Shown:
    return {
        **IMAGE.pick(image),
        "id": index,
        "url": f"{case_url}images/{index}/",
        "previewUrl": f"{case_url}images/{index}/preview/",
        "hanging": HANGING.pick(image["hanging"]),
        "spacing": image["spacing"] and SPACING.pick(image["spacing"]),
    }
