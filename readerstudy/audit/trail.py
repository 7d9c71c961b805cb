"""Writing to the audit trail."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import held_roles
from readerstudy.audit import chain
from readerstudy.audit.canonical import canonical
from readerstudy.audit.models import Event, Record
from readerstudy.repeated import Repeated
from readerstudy.version import VERSION


@transaction.atomic(savepoint=False)
def record(
    scope: Scope,
    action: str,
    *,
    by: Actor,
    subject: str = "",
    old: Mapping[str, Any] | None = None,
    new: Mapping[str, Any] | None = None,
    reason: str = "",
    records: Iterable[Record] = (),
) -> Event:
    """Append an event to the scope's chain, in the transaction of the change itself.

    `records` are the saved rows that the change made: each must be in exactly one event.
    Nothing here can be erased, so never pass source names or clinical text.
    """
    scope.hold()
    number, previous = head(scope)
    event = Event(
        scope=scope,
        number=number + 1,
        previous=previous,
        format=max(chain.FORMATS),
        time=timezone.now(),
        actor=by.username,
        role=", ".join(
            [*held_roles(by, scope), *([f"by token {by.token.pk}"] if by.token else ())]
        ),
        action=action,
        subject=subject,
        old=canonical(dict(old)) if old else "",
        new=canonical(dict(new)) if new else "",
        reason=reason,
        records=canonical({row.key: row.digest() for row in records}),
        software=VERSION,
    )
    event.hash = chain.event_hash(event.entry())
    event.save()
    return event


def event_of(scope: Scope, action: str, made: Record) -> Event:
    """The event that made a record. Its hash is what a receipt prints."""
    return scope.events.get(action=action, records__contains=f'"{made.key}"')


def head(scope: Scope) -> tuple[int, str]:
    """The number and hash of the chain's last event."""
    number, last = next(iter(_last.rows(scope.pk)), (0, chain.START))
    return number, last


@Repeated
def _last(scope: int) -> QuerySet[Event, Any]:
    return Event.objects.filter(scope=scope).order_by("-number").values_list("number", "hash")[:1]
