"""Finds events and records that were altered, removed or inserted."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import QuerySet
from django.utils.module_loading import autodiscover_modules

from readerstudy.accounts.models import Scope
from readerstudy.audit import chain, triggers
from readerstudy.audit.models import Event, Record
from readerstudy.errors import MALFORMED

Check = Callable[[], Iterable[str]]
_checks: list[Check] = []


def check(function: Check) -> Check:
    """Register, in an app's `integrity` module, a check that yields what it finds wrong."""
    _checks.append(function)
    return function


def verify_site(heads: Iterable[str] = ()) -> Iterator[str]:
    """Yield each problem, in words. `heads` are event hashes that were kept elsewhere."""
    autodiscover_modules("integrity")
    for name, _, _ in triggers.missing():
        yield f"The append-only trigger {name} is missing or switched off."
    yield from _as_far_as_possible(_check_chains_and_records, "The trail and its records")
    for head in heads:
        if not Event.objects.filter(hash=head).exists():
            yield f"No event has the hash {head}: its chain was truncated or rewritten."
    for app_check in _checks:
        app = app_check.__module__.removesuffix(".integrity").rpartition(".")[2]
        yield from _as_far_as_possible(app_check, f"The rows of {app}")


def _as_far_as_possible(function: Check, subject: str) -> Iterator[str]:
    """One row that cannot even be read must not hide what the other checks find."""
    try:
        yield from function()
    except (*MALFORMED, ObjectDoesNotExist):
        yield f"{subject} cannot be checked in full: a row is damaged or missing."


def _check_chains_and_records() -> Iterator[str]:
    # Records first: each commits with its event, so a site in use raises no false alarm.
    unclaimed = {
        row.key: row.digest()
        for model in apps.get_models()
        if issubclass(model, Record)
        for row in model._default_manager.iterator()
    }
    for scope in Scope.objects.order_by("pk"):
        if (
            scope.kind == Scope.Kind.SITE
            and not scope.events.exists()
            and not scope.grants.exists()
        ):
            continue  # a new site
        events = scope.events.order_by("number", "pk")
        for problem in chain.check_chain(event.entry() for event in events.iterator()):
            yield f"In the trail of {scope}, {problem}."
        for number, key, sealed in cited_records(events):
            found = unclaimed.pop(key, None) or _digest_now(key)
            if found != sealed:
                fate = "altered" if found else "removed"
                yield f"In {scope}, the record {key} of event {number} was {fate}."
    for key in unclaimed:
        yield f"The record {key} is in no event: it was inserted, or its event was removed."


def cited_records(events: QuerySet[Event]) -> Iterator[tuple[int, str, str]]:
    """The event number, key and hash of each record that these events made."""
    for number, text in events.values_list("number", "records").iterator():
        # Text that no longer parses has already failed the event's own hash.
        with suppress(ValueError, AttributeError):
            for key, sealed in json.loads(text).items():
                yield number, key, sealed


def _digest_now(key: str) -> str | None:
    label, _, pk = key.partition(":")
    with suppress(LookupError, ValueError):
        row = apps.get_model(label)._default_manager.filter(pk=pk).first()
        return row.digest() if isinstance(row, Record) else None
    return None
