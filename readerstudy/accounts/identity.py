"""Proof of who is at the keyboard, and the lockout that follows wrong passwords."""

from dataclasses import dataclass
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.signals import user_login_failed
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from readerstudy.accounts.models import Scope, User
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.pages import notice

LOCKED = (
    f"After {settings.AXES_FAILURE_LIMIT} wrong passwords or codes an account is locked for "
    f"{settings.AXES_COOLOFF_TIME.seconds // 60} minutes. An administrator can lift that sooner."
)


@dataclass(frozen=True)
class Confirmation:
    """That a person has just typed their own user name and password."""

    user: User

    def require(self, by: User) -> None:
        if self.user != by or by.token:
            raise NotAllowedError


def confirm_identity(*, username: str, password: str, by: User) -> Confirmation:
    """Check both parts of a signature (21 CFR 11.200).

    Call it outside a transaction: a wrong password must count towards the lockout even though
    the action that it was meant for does not happen.
    """
    if User.normalize_username(username) != by.username:
        raise RefusedError("That is not the user name that you are signed in with.")
    # A blank request, because the lockout would store the real one's form, new passwords and all.
    if authenticate(HttpRequest(), username=by.username, password=password) != by:
        locked = by.username in locked_out_names()
        raise RefusedError(LOCKED if locked else "The password is wrong.")
    AccessAttempt.objects.filter(username=by.username).delete()
    return Confirmation(by)


def hold_own_account(confirmation: Confirmation, by: User) -> None:
    """Begin an owner's change to their account, unless a recovery has just ended their session."""
    confirmation.require(by)
    Scope.site().hold()
    if User.objects.get(pk=by.pk).get_session_auth_hash() != by.get_session_auth_hash():
        raise RefusedError("Your account was changed in the meantime. Sign in again.")


def count_wrong_code(user: User, address: str) -> None:
    """Count it as a wrong password is counted."""
    request = HttpRequest()
    request.META["REMOTE_ADDR"] = address
    credentials = {"username": user.username, "factor": "authenticator code"}
    user_login_failed.send(__name__, credentials=credentials, request=request)


def lockout_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The name that failures are counted under, however it was capitalised."""
    typed = (credentials or request.POST).get("username", "")
    name = User.normalize_username(str(typed))
    if User.objects.filter(username=name).exists():
        return name
    # People type passwords into the name field, so an unknown name is not kept.
    return salted_hmac("lockout", name, algorithm="sha256").hexdigest()


def locked_out_names() -> set[str | None]:
    recent = AccessAttempt.objects.filter(
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    counts = recent.values_list("username").annotate(Sum("failures_since_start"))
    return {name for name, count in counts if count >= settings.AXES_FAILURE_LIMIT}


def lockout_page(request: HttpRequest, *_: object) -> HttpResponse:
    return notice(request, "Account locked", LOCKED, 429)
