"""API tokens, with which a program acts for a person. Only their hashes are stored."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from readerstudy.accounts import seals
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.identity import Confirmation, hold_own_account
from readerstudy.accounts.models import Scope, Token, User
from readerstudy.accounts.notices import confirm_by_mail, tell
from readerstudy.accounts.permissions import Permission, require, require_manager
from readerstudy.audit import trail
from readerstudy.errors import RefusedError

# It lets a scanner find one that was committed or logged by mistake.
PREFIX = "rs_"
MAX_DAYS, MAX_LIVE = 365, 20
MADE, REVOKED = "token made", "token revoked"


@transaction.atomic
def make_token(
    *,
    name: str,
    writes: bool,
    days: int,
    scope: Scope | None = None,
    confirmation: Confirmation,
    by: User,
) -> tuple[Token, str]:
    """Return the token with its secret, which is to be shown once."""
    hold_own_account(confirmation, by)
    require_manager(by)
    if scope:
        require(by, Permission.OVERSEE, scope)
    if not 1 <= days <= MAX_DAYS:
        raise RefusedError(f"A token lasts from 1 to {MAX_DAYS} days.")
    if by.tokens.live().count() >= MAX_LIVE:
        raise RefusedError(f"You have {MAX_LIVE} tokens already. Revoke one first.")
    secret = PREFIX + secrets.token_urlsafe(32)
    token = by.tokens.create(
        name=name,
        secret_hash=seals.hash_secret(secret),
        writes=writes,
        scope=scope,
        expires_at=timezone.now() + timedelta(days=days),
    )
    details = {"token": token.pk, "called": name, "may": token.reach, "days": days}
    seals.record_change(by, MADE, by=by, details=details | {"token seal": seal_of(token)})
    confirm_by_mail(by, "An API token was made for your account.")
    return token, secret


@transaction.atomic
def revoke_token(*, token: Token, by: Actor) -> None:
    """By its owner, or by an administrator."""
    if by != token.user:
        require(by, Permission.MANAGE_ACCOUNTS, Scope.site())
    if _end(token, "", by) and by != token.user:
        tell(token.user, f"An administrator revoked your API token {token.pk}.")


def end_tokens(user: User, reason: str, by: Actor) -> None:
    """The caller has checked its right, and holds a transaction."""
    for token in user.tokens.live():
        _end(token, reason, by)


def _end(token: Token, reason: str, by: Actor) -> bool:
    site = Scope.site()
    site.hold()
    ended = Token.objects.live().filter(pk=token.pk).update(revoked_at=timezone.now())
    if ended:
        old = {"token": token.pk}
        trail.record(site, REVOKED, by=by, subject=token.user.username, old=old, reason=reason)
    return bool(ended)


def find_token(secret: str) -> Token | None:
    live = Token.objects.live().filter(user__is_active=True).select_related("user")
    return live.filter(secret_hash=seals.hash_secret(secret)).first()


def seal_of(token: Token) -> str:
    until = int(token.expires_at.timestamp())
    return seals.seal(
        f"{token.pk} {token.secret_hash} {token.user_id} {token.writes} {token.scope_id} {until}"
    )
