"""The reading room's page."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.csrf import ensure_csrf_cookie

from readerstudy.errors import NotAllowedError
from readerstudy.pages import Request
from studies import form as crf
from studies import questions
from studies.models import Enrolment
from studies.queue import amendable
from studies.scheduling import STANDALONE
from viewer import access, blind, scripts
from viewer.allowed import Shown
from viewer.forms import LessonForm
from viewer.serializers import MAX_REASON


def room(request: Request, token: str) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    study, cases = blind.study(enrolment), blind.upcoming(enrolment)
    if cases:
        # The room puts this in its address while it shows feedback, so a reload shows it again.
        asked = LessonForm(request.GET)
        lesson = blind.lesson(enrolment, asked.cleaned_data["lesson"]) if asked.is_valid() else None
        if lesson:
            cases = [lesson.pop("case"), *cases]
        return _room(request, enrolment, study, cases, lesson=lesson)
    if study["unsigned"] and not study["locked"]:
        return redirect("viewer:sign", token)
    return redirect("viewer:agreement" if _must_agree(study) else "viewer:reads", token)


def amend(request: Request, token: str, position: int) -> HttpResponse:
    enrolment = access.enrolment_for(request.user, token)
    if access.is_locked(enrolment):
        return redirect("viewer:reads", token)
    if not amendable(enrolment).filter(position=position).exists():
        raise NotAllowedError
    study = blind.study(enrolment)
    if _must_agree(study):
        return redirect("viewer:agreement", token)
    return _room(request, enrolment, study, [blind.case(enrolment, position)], amending=True)


def _must_agree(study: Shown) -> bool:
    return bool(study["gate"]) and study["gate"]["name"] == "agreement" and not study["locked"]


@ensure_csrf_cookie
def _room(
    request: Request,
    enrolment: Enrolment,
    study: Shown,
    cases: list[Shown],
    *,
    amending: bool = False,
    lesson: Shown | None = None,
) -> HttpResponse:
    names = ("room", "queue", "sittings", "reads")
    setup = {
        "urls": {name: reverse(f"viewer:{name}", args=[study["token"]]) for name in names},
        "cases": cases,
        "lesson": lesson,
        "protocol": enrolment.study.protocol.version,
    }
    trained = 0 < study["done"] <= enrolment.training and not cases[0]["training"]
    has_training = enrolment.training > 0
    return render_room(
        request, study, setup, has_training=has_training, amending=amending, trained=trained
    )


def render_room(
    request: Request,
    study: Shown,
    setup: Shown,
    *,
    has_training: bool,
    amending: bool = False,
    trained: bool = False,
) -> HttpResponse:
    """The first cases come with the page, so their images load during the instructions."""
    names = ("localization", "min_megapixels", "enforce_display", "questions")
    rules = {name: study[name] for name in names} | {
        "max_marks": crf.MAX_MARKS,
        "max_text": questions.MAX_TEXT,
        "max_number": questions.MAX_NUMBER,
    }
    urls = {**setup["urls"], "presence": reverse("accounts:presence")}
    aided = study["design"] != STANDALONE
    context = {
        "study": study,
        "findings": crf.FINDINGS,
        "scripts": {"first": scripts.FIRST, "later": scripts.LATER},
        "first": setup["cases"][0],
        "amending": amending,
        "aided": aided,
        "has_band": aided or has_training or "preview" in setup,
        # The first case that counts is next.
        "trained": trained,
        "max_reason": MAX_REASON,
        "setup": {**setup, "urls": urls, "rules": rules},
    }
    return render(request, "viewer/room.html", context)
