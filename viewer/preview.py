"""The study as a reader would meet it, for its team. It stores nothing.

Unlike the rest of `viewer` this reads the sample and the library, so no reader's page may use it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from cases.displays import display_response
from cases.models import Exam
from cases.presentation import shown_exams
from readerstudy import chance
from readerstudy.accounts.permissions import Permission, permissions_of
from readerstudy.audit.canonical import digest
from readerstudy.errors import NotAllowedError
from readerstudy.pages import Request
from studies import protocol, roster, scheduling
from studies.models import Flag, Sample, Study, StudyCase
from studies.scheduling import AIDED, CROSSOVER, SEQUENTIAL, TRAINING, Cell, Slot
from viewer.allowed import PROTOCOL, Shown
from viewer.blind.room import hung
from viewer.room import render_room

CASES = 3
# It may still name the woman, or her diagnosis.
UNAPPROVED = "(The clinical context appears here once it is approved.)"


@require_safe
def preview_study(request: Request, slug: str) -> HttpResponse:
    study = _study_for(request, slug)
    sample = study.sample
    cases = _cases(study, sample) if sample else []
    if code := request.GET.get("case"):
        cases = [get_object_or_404(_flagged(study), code=code)]
    if sample is None or not (code or any(c.kind != StudyCase.Kind.TRAINING for c in cases)):
        messages.info(request, "There is no case to preview. Draw the sample first.")
        return redirect(study)
    draft = study.state == Study.State.DRAFT
    content = protocol.compose(study, sample) if draft else study.protocol.content
    steps = list(_steps(study, cases))
    return render_room(
        request,
        PROTOCOL.pick(content),
        {"cases": steps, "preview": True, "urls": {"room": study.get_absolute_url()}},
        has_training=steps[0]["training"],
    )


@require_safe
def image(request: Request, slug: str, key: str, index: int, preview: bool = False) -> FileResponse:
    study = _study_for(request, slug)
    sample = study.sample
    for case in chain(_cases(study, sample), _flagged(study)) if sample else ():
        if _key(case) == key and index < len(hashes := case.hashes):
            return display_response(hashes[index], preview=preview)
    raise NotAllowedError


def _study_for(request: Request, slug: str) -> Study:
    study = get_object_or_404(Study.objects.select_related("scope"), scope__slug=slug)
    held = permissions_of(request.user, study.scope)
    if held.isdisjoint({Permission.MANAGE_STUDY, Permission.CONCLUDE_STUDY}):
        raise NotAllowedError
    return study


def _cases(study: Study, sample: Sample) -> list[StudyCase]:
    """One training case if there is any, then a few of the sample. A draft's are not saved."""
    if study.state != Study.State.DRAFT:
        lessons = study.cases.filter(kind=StudyCase.Kind.TRAINING, exclusion=None)
        return [
            *lessons.order_by("code")[:1],
            *roster.current_cases(study).order_by("code")[:CASES],
        ]
    training = study.training
    # Shuffled, since the draw lists its exams by stratum.
    kinds = {
        code: kind
        for kind, codes, count in (
            (StudyCase.Kind.TRAINING, training.drawn if training else [], 1),
            (StudyCase.Kind.SAMPLE, sample.exam_codes, CASES),
        )
        for code in chance.shuffled(sample.seed, "code", codes)[:count]
    }
    found = Exam.objects.filter(code__in=kinds, case__isnull=False).select_related("case")
    exams = sorted(found, key=lambda exam: list(kinds).index(exam.code))
    shown = shown_exams(exams, study.priors)
    return [
        StudyCase(
            code=exam.code,
            kind=kinds[exam.code],
            age=exam.age,
            context=_context(exam) if study.show_context else "",
            exams=shown[exam.pk],
        )
        for exam in exams
        if shown[exam.pk][0]["images"]
    ]


def _flagged(study: Study) -> QuerySet[StudyCase]:
    """Whoever decides a flag sees its case here, since the library would show its outcome."""
    flags = Flag.objects.filter(sitting__enrolment__study=study)
    return study.cases.filter(pk__in=flags.values("assignment__case"))


def _context(exam: Exam) -> str:
    case = exam.case
    return case.context if case.context_approved or not case.context else UNAPPROVED


def _key(case: StudyCase) -> str:
    """A redraw or a correction changes it, so an open page never hangs another image."""
    return digest(case.exams)[:16]


def _slots(design: str, cases: list[StudyCase]) -> Iterator[Slot]:
    lessons = [case.code for case in cases if case.kind == StudyCase.Kind.TRAINING]
    codes = [case.code for case in cases if case.code not in lessons]
    cells = {code: Cell(1, index % 2 + 1) for index, code in enumerate(codes)}
    orders = {scheduling.TRAINING_ROUND: lessons, 1: codes, 2: codes[1:] + codes[:1]}
    for round_ in (scheduling.TRAINING_ROUND, *scheduling.rounds(design)):
        yield from scheduling.slots(design, round_, orders[round_], cells, Cell(1, 1))


def _steps(study: Study, cases: list[StudyCase]) -> Iterator[Shown]:
    """What `blind.queue` would send, with what the browser needs to stand in for the server."""
    by_code = {case.code: case for case in cases}
    base = reverse("viewer:preview_study", args=[study.scope.slug])
    slots = list(_slots(study.design, cases))
    sizes = {slot.round: slot.number for slot in slots}
    for position, slot in enumerate(slots, 1):
        case, label = by_code[slot.case], scheduling.label(study.design, slot)
        training = slot.arm == TRAINING
        aided = slot.arm == AIDED or (training and study.is_aided)
        second_round = study.design == CROSSOVER and (slot.round, slot.number) == (2, 1)
        yield {
            **hung(case, f"{base}cases/{_key(case)}/"),
            "position": position,
            "label": label,
            "url": f"{base}steps/{position}/",
            "heading": f"{label} of {sizes[slot.round]}",
            "training": training,
            "final": training or (study.design == SEQUENTIAL and not aided),
            "advice": _example_advice(study, case) if aided else None,
            "earlier": None,
            "follows": study.design == SEQUENTIAL and slot.arm == AIDED,
            "feedback": _example_feedback(case) if training else None,
            "washout_days": study.washout_days if second_round else None,
        }


def _example_box(case: StudyCase, down: float) -> dict[str, int]:
    """On the first image. It depends on nothing but that image's size."""
    first: dict[str, Any] = case.exams[0]["images"][0]
    size = max(1, min(first["columns"], first["rows"]) // 6)
    x, y = (first["columns"] - size) // 2, int((first["rows"] - size) * down)
    return {"x": x, "y": y, "width": size, "height": size}


def _example_advice(study: Study, case: StudyCase) -> Shown:
    sides = [image["side"] for image in case.exams[0]["images"]]
    return {
        "score": 0.75,
        "breasts": {side: 0.75 if side == sides[0] else 0.25 for side in sides},
        "recall": None if study.threshold is None else True,
        "marks": [{**_example_box(case, 0.35), "image": 0, "score": 0.75}],
    }


def _example_feedback(case: StudyCase) -> Shown:
    lesion = {"side": case.exams[0]["images"][0]["side"], "kind": "mass", "malignant": True}
    box = _example_box(case, 0.65)
    return {"outcome": "Cancer", "cancer": True, "lesions": [{**lesion, "box": box, "image": 0}]}
