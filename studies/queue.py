"""Which of a reader's cases may be read now, and which answers may still change."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from readerstudy.audit.models import Event
from readerstudy.repeated import Repeated
from studies import admission, washout
from studies.models import Assignment, Enrolment, Flag, Study
from studies.progress import excluded, owed, parking_flags, unread
from studies.scheduling import CROSSOVER, SEQUENTIAL

# Cases beyond the due one that a browser may get ready.
AHEAD = 3


class Offer(NamedTuple):
    """Of an assignment."""

    pk: int
    position: int
    case_id: int


class _Holds(NamedTuple):
    """All that decides which of a reader's unanswered cases wait, and in which order."""

    enrolment: int
    study: int
    design: str
    # While training is unfinished, its last position.
    training: int = 0
    # In a crossover whose second round is open, the first assignments still washing out.
    washing: tuple[int, ...] | None = None
    # Once the reader has flagged a case, the assignments that are parked.
    parked: tuple[int, ...] | None = None


def waiting(enrolment: Enrolment) -> QuerySet[Assignment]:
    """The cases that nothing holds back, in order. The first is due."""
    if not admission.was_admitted(enrolment):
        return Assignment.objects.none()
    return _unheld(enrolment.assignments.all(), _holds(enrolment))


def _holds(enrolment: Enrolment) -> _Holds:
    study = enrolment.study
    holds = _Holds(enrolment.pk, study.pk, study.design)
    training = holds._replace(training=enrolment.training)
    if enrolment.training and _owed_training.rows(training):
        holds = training
    elif study.design == CROSSOVER:
        dates, now = washout.washout_of(enrolment), timezone.now()
        if dates.is_open(now):
            holds = holds._replace(washing=tuple(dates.held(now)))
    if _any_flag.rows(enrolment.pk):
        parked = parking_flags(study.pk).filter(sitting__enrolment=enrolment).order_by("pk")
        holds = holds._replace(parked=tuple(parked.values_list("assignment", flat=True)))
    return holds


@Repeated
def _owed_training(holds: _Holds) -> QuerySet[Assignment, Any]:
    lessons = Assignment.objects.filter(enrolment=holds.enrolment, position__lte=holds.training)
    return owed(Study(pk=holds.study, design=holds.design), lessons).values_list("pk")[:1]


@Repeated
def _any_flag(enrolment: int) -> QuerySet[Flag, Any]:
    return Flag.objects.filter(sitting__enrolment=enrolment).values_list("pk")[:1]


def _unheld(own: QuerySet[Assignment], holds: _Holds) -> QuerySet[Assignment]:
    # Cheaper than `owed`, and with the parked cases left out below it comes to the same.
    left = unread(own).order_by("position")
    if holds.training:
        left = left.filter(position__lte=holds.training)
    elif holds.design == SEQUENTIAL:
        left = left.filter(Q(follows=None) | Q(follows__read__isnull=False))
    elif holds.washing is not None:
        # A replacement's first read goes first, so that its washout starts early.
        left = left.exclude(follows__in=holds.washing).order_by("round_id", "position")
    elif holds.design == CROSSOVER:
        left = left.filter(follows=None)
    if holds.parked is None:
        return left
    if holds.design == SEQUENTIAL:
        # A case that comes back must not get between another's two steps.
        left = left.order_by(F("follows").asc(nulls_last=True), "position")
    return left.exclude(pk__in=holds.parked)


def upcoming(enrolment: Enrolment) -> tuple[Offer, ...]:
    """The due case, and those that may be prefetched."""
    if admission.gate(enrolment):
        return ()
    return tuple(Offer(*row) for row in _front.rows(_holds(enrolment)))


@Repeated
def _front(holds: _Holds) -> QuerySet[Assignment, Any]:
    own = Assignment.objects.filter(enrolment=holds.enrolment)
    return _unheld(own, holds).values_list(*Offer._fields)[: 1 + AHEAD]


def offered(enrolment: Enrolment) -> tuple[Offer, ...]:
    """`upcoming`, worked out once for a submit's answer, its images and the next submit.

    Whatever takes a case away is an event. The end of a washout is none, so this may lack a case.
    """
    return _offered(enrolment, _last_event.value(enrolment.study.scope_id, enrolment.code))


@Repeated
def _last_event(scope: int, reader_code: str) -> QuerySet[Event, Any]:
    others = Q(action="read submitted") & ~Q(subject__startswith=f"{reader_code} ")
    events = Event.objects.filter(scope=scope).exclude(others).order_by("-number")
    return events.values_list("hash")[:1]


@lru_cache(maxsize=1024)
def _offered(enrolment: Enrolment, last_event: str | None) -> tuple[Offer, ...]:
    return upcoming(enrolment)


def on_screen(enrolment: Enrolment, waiting: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """Those of `waiting` that the reader may be looking at.

    A case that comes back, or ends its own washout, goes to the front of the queue. That must
    not void the answer to the one that was first until then.
    """
    if enrolment.study.design == CROSSOVER:
        strays = washout.stragglers(enrolment)
        jumps = Q(pk__in=strays) | Q(follows__in=strays)
    else:
        jumps = Q(pk__in=enrolment.assignments.filter(flags__isnull=False))
    return waiting.filter(jumps | Q(pk__in=waiting.exclude(jumps).values("pk")[:1]))


def resumes_at(enrolment: Enrolment) -> datetime | None:
    """When a washout next lets cases into the queue, if that is known."""
    study = enrolment.study
    if study.design != CROSSOVER or not owed(study, enrolment.assignments.all()).exists():
        return None
    return washout.washout_of(enrolment).next_date(timezone.now())


def reviewable(enrolment: Enrolment) -> QuerySet[Assignment]:
    """The answered cases that the reader may look at again."""
    answered = enrolment.assignments.filter(read__isnull=False)
    answered = answered.exclude(case__in=excluded(enrolment.study_id))
    return answered.exclude(pk__in=washout.concealed(enrolment))


def amendable(enrolment: Enrolment) -> QuerySet[Assignment]:
    """An answer is final once the reader could see the case's truth, or the AI's view of it."""
    open_ = reviewable(enrolment).filter(position__gt=enrolment.training)
    return open_.filter(followed_by=None) if enrolment.study.design == SEQUENTIAL else open_
