"""What a reader can reach. All else is a 404, as if it did not exist."""

from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from readerstudy.accounts.models import Role, Scope, User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.errors import NotAllowedError
from readerstudy.repeated import Repeated
from studies import queue
from studies.models import Assignment, Enrolment, Protocol, Query, Sitting, Study
from studies.models.study import WrongStateError


def own_enrolments(reader: User) -> QuerySet[Enrolment]:
    scopes = reader.grants.current().filter(role=Role.READER).values("scope")
    return reader.enrolments.filter(study__scope__in=scopes).select_related("study").order_by("pk")


def enrolment_for(reader: User, token: str) -> Enrolment:
    enrolment, study, scope = _unchanging(reader.pk, token)
    enrolment, study, scope = copy(enrolment), copy(study), copy(scope)
    require(reader, Permission.READ, scope)
    study.scope, study.state = scope, _state.value(study.pk)
    enrolment.reader, enrolment.study = reader, study
    return enrolment


@lru_cache(maxsize=1024)
def _unchanging(reader: int, token: str) -> tuple[Enrolment, Study, Scope]:
    """Of the study, only what opening it has fixed. Any other field is loaded if it is used."""
    enrolment = Enrolment.objects.filter(reader=reader, token=token).first()
    if enrolment is None:
        raise NotAllowedError
    study = Study.objects.only("scope", "collection", "design").get(pk=enrolment.study_id)
    return enrolment, study, Scope.objects.get(pk=study.scope_id)


@Repeated
def _state(study: int) -> QuerySet[Study, Any]:
    return Study.objects.filter(pk=study).values_list("state")


def sitting_of(enrolment: Enrolment, number: int) -> Sitting:
    for sitting in _sitting.models(enrolment.pk, number):
        sitting.enrolment, sitting.protocol = enrolment, _protocol.models(sitting.protocol_id)[0]
        return sitting
    raise NotAllowedError


@Repeated
def _sitting(enrolment: int, number: int) -> QuerySet[Sitting]:
    return Sitting.objects.filter(enrolment=enrolment, number=number)


@Repeated
def _protocol(pk: int) -> QuerySet[Protocol]:
    return Protocol.objects.filter(pk=pk)


def is_locked(enrolment: Enrolment) -> bool:
    return enrolment.study.state == Study.State.LOCKED


def upcoming(enrolment: Enrolment) -> tuple[queue.Offer, ...]:
    return () if is_locked(enrolment) else queue.upcoming(enrolment)


def own_queries(enrolment: Enrolment) -> QuerySet[Query]:
    own = Query.objects.filter(read__assignment__enrolment=enrolment)
    return own.select_related("read__assignment").order_by("pk")


def reach(enrolment: Enrolment, position: int) -> queue.Offer:
    for offer in reachable(enrolment, position, position):
        if offer.position == position:
            return offer
    raise NotAllowedError


def reachable(enrolment: Enrolment, first: int, last: int) -> Iterator[queue.Offer]:
    """The cases whose images may be fetched: all between two positions, and perhaps others.

    Those that are asked for most come first.
    """

    def among(assignments: QuerySet[Assignment]) -> Iterator[queue.Offer]:
        rows = assignments.filter(position__gte=first, position__lte=last).values_list(
            *queue.Offer._fields
        )
        return map(queue.Offer._make, rows)

    if is_locked(enrolment):
        raise WrongStateError("The study is locked, so its cases are closed.")
    yield from queue.offered(enrolment)
    yield from among(queue.reviewable(enrolment))
    # The end of a washout lets cases in without an event.
    yield from queue.upcoming(enrolment)
    yield from among(queue.on_screen(enrolment, queue.waiting(enrolment)))
