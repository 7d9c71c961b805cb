"""What `verify` checks of accounts."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from readerstudy.accounts import seals, tokens, vouching
from readerstudy.accounts.models import Grant, Scope, Token, User, Voucher
from readerstudy.audit.canonical import canonical
from readerstudy.audit.models import Event
from readerstudy.audit.verify import check

STATE = "state"


@check
def roles_follow_from_the_trail() -> Iterator[str]:
    # Twice, since a role that is granted between the two queries would look unrecorded.
    for kind, name, username, role in sorted(_disputed() & _disputed()):
        yield f"In the {kind} {name}, the trail disagrees on whether {username} is {role}."


def _disputed() -> set[tuple[str, str, str, str]]:
    recorded: set[tuple[str, str, str, str]] = set()
    events = Event.objects.filter(action__in=["role granted", "role revoked"]).order_by("number")
    for kind, name, username, old, new in events.values_list(
        "scope__kind", "scope__name", "subject", "old", "new"
    ):
        try:
            recorded ^= {(kind, name, username, json.loads(new or old)["role"])}
        except (ValueError, KeyError, TypeError):
            continue  # an altered event, which its hash has already shown
    held = Grant.objects.current().values_list(
        "scope__kind", "scope__name", "user__username", "role"
    )
    return recorded ^ set(held)


@check
def accounts_follow_from_the_trail() -> Iterator[str]:
    # Twice, for the same reason.
    yield from sorted(set(_altered_accounts()) & set(_altered_accounts()))


def _altered_accounts() -> Iterator[str]:
    recorded = _recorded_accounts()
    for user in User.objects.prefetch_related("colleagues", "recovery_codes"):
        facts = recorded.pop(user.username, None)
        if facts is None:
            yield f"The account {user.username} is in no event: it was inserted or renamed."
            continue
        found = {fact: read(user) for fact, read in seals.FACTS.items()} | {STATE: user.is_active}
        for fact, value in found.items():
            if facts.get(fact, value) != value:
                what = fact.removesuffix(" seal")
                yield f"The trail disagrees on the {what} of the account {user.username}."
    for username in recorded:
        yield f"The account {username} was removed or renamed."


def _recorded_accounts() -> dict[str, dict[str, object]]:
    """By user name, the latest value that the site's trail has of each fact."""
    accounts: dict[str, dict[str, object]] = {}
    events = Event.objects.filter(scope__kind=Scope.Kind.SITE).order_by("number")
    for action, username, new in events.values_list("action", "subject", "new").iterator():
        if action in {"account invited", "invitation accepted"}:
            blank = {fact: "" for fact in seals.FACTS if fact != seals.NAME}
            facts = accounts.setdefault(username, {**blank, STATE: True})
            if action == "invitation accepted":
                facts.pop(seals.PASSWORD, None)  # unknown, unless this or a later event seals it
        if username in accounts:
            if action in {"account deactivated", "account reactivated"}:
                accounts[username][STATE] = action == "account reactivated"
            with suppress(ValueError, TypeError):
                accounts[username].update(json.loads(new or "{}"))
    return accounts


@check
def halves_follow_from_the_trail() -> Iterator[str]:
    for voucher in Voucher.objects.select_related("owner", "given_by"):
        vouched = Event.objects.filter(
            scope__kind=Scope.Kind.SITE,
            action=vouching.VOUCHED,
            actor=voucher.given_by.username,
            subject=voucher.owner.username,
            new__contains=seals.seal(voucher.code_hash),
            time__gte=voucher.expires_at - timedelta(hours=vouching.HOURS),
        )
        if not vouched.exists():
            yield f"The trail disagrees on a half for the recovery of {voucher.owner.username}."


@check
def tokens_follow_from_the_trail() -> Iterator[str]:
    events = Event.objects.filter(scope__kind=Scope.Kind.SITE)
    for token in Token.objects.live().select_related("user"):
        own = events.filter(subject=token.user.username)
        made = own.filter(action=tokens.MADE, new__contains=tokens.seal_of(token))
        revoked = own.filter(action=tokens.REVOKED, old=canonical({"token": token.pk}))
        # Asked again, since it may have been revoked just now.
        live = Token.objects.live().filter(pk=token.pk)
        if not made.exists() or (revoked.exists() and live.exists()):
            yield f"The trail disagrees on token {token.pk} of {token.user.username}."
