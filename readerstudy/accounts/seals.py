"""What the trail holds of an account, so that `verify` finds a change made behind its back."""

import hashlib
from collections.abc import Callable
from typing import Any

from django.utils.crypto import salted_hmac

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope, User
from readerstudy.audit import trail


def seal(*parts: str) -> str:
    """A fingerprint of values that cannot be guessed; empty if there are none."""
    text = "\n".join(sorted(parts))
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]


def hash_secret(secret: str) -> str:
    """For a random secret, which has too many bits to guess, so that a quick hash will do."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _password(user: User) -> str:
    since = str(int(user.password_set_at.timestamp()))
    return seal(user.password, since) if user.has_usable_password() else ""


def _email(user: User) -> str:
    # Keyed, because an address can be guessed.
    keyed = salted_hmac(f"e-mail of {user.username}", user.email, algorithm="sha256")
    return user.email and seal(keyed.hexdigest())


NAME, COLLEAGUES = "name", "colleagues"
PASSWORD, AUTHENTICATOR = "password seal", "authenticator seal"
CODES, EMAIL = "recovery codes seal", "e-mail seal"

FACTS: dict[str, Callable[[User], str]] = {
    NAME: lambda user: user.name,
    COLLEAGUES: lambda user: ", ".join(sorted(c.username for c in user.colleagues.all())),
    PASSWORD: _password,
    AUTHENTICATOR: lambda user: seal(user.totp_secret),
    CODES: lambda user: seal(*(code.code_hash for code in user.recovery_codes.all())),
    EMAIL: _email,
}


def record_change(
    user: User, action: str, *changed: str, by: Actor, details: dict[str, Any] | None = None
) -> None:
    """Name only the facts that the action changed, so that it vouches for no other."""
    new = {fact: FACTS[fact](user) for fact in changed} | (details or {})
    trail.record(Scope.site(), action, by=by, subject=user.username, new=new)
