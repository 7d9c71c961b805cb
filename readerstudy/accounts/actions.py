"""Changes to an existing account."""

from datetime import timedelta

from axes.utils import reset
from django.db import transaction
from django.utils import timezone

from readerstudy.accounts import seals
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.grants import keep_an_administrator
from readerstudy.accounts.identity import Confirmation, hold_own_account, locked_out_names
from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.notices import confirm_by_mail
from readerstudy.accounts.passwords import store_password
from readerstudy.accounts.permissions import Permission, require
from readerstudy.accounts.tokens import end_tokens
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason

# Without a limit, an administrator could go on guessing someone's password.
LIFTS_A_DAY = 2


@transaction.atomic
def set_active(*, user: User, active: bool, reason: str, by: Actor) -> None:
    site = Scope.site()
    require(by, Permission.MANAGE_ACCOUNTS, site)
    site.hold()
    reason = require_reason(reason)
    if not active:
        if user.grants.current().filter(role="administrator").exists():
            keep_an_administrator(besides=user)
        # For good: reactivating brings back neither a session nor a recovery.
        user.end_sessions()
        end_tokens(user, "The account was deactivated.", by)
        user.vouchers.all().delete()
        user.vouchers_given.all().delete()
    user.is_active = active
    user.save(update_fields=["is_active"])
    action = "account reactivated" if active else "account deactivated"
    trail.record(site, action, by=by, subject=user.username, reason=reason)


@transaction.atomic
def lift_lockout(*, user: User, by: Actor) -> None:
    site = Scope.site()
    require(by, Permission.MANAGE_ACCOUNTS, site)
    site.hold()
    # Clearing the count just short of the limit would hide the guessing.
    if user.username not in locked_out_names():
        raise RefusedError(f"{user.name} is not locked out.")
    today = site.events.filter(time__gt=timezone.now() - timedelta(days=1))
    if today.filter(action="lockout lifted", subject=user.username).count() >= LIFTS_A_DAY:
        raise RefusedError(
            f"A lockout can be lifted {LIFTS_A_DAY} times in 24 hours. "
            f"{user.name} can wait for its end, or recover the account."
        )
    reset(username=user.username)
    trail.record(site, "lockout lifted", by=by, subject=user.username)


@transaction.atomic
def change_password(*, password: str, confirmation: Confirmation, by: User) -> None:
    """Nobody can change another's password."""
    hold_own_account(confirmation, by)
    store_password(by, password)
    seals.record_change(by, "password changed", seals.PASSWORD, by=by)
    confirm_by_mail(by, "Your password was changed.")


@transaction.atomic
def change_email(*, email: str, confirmation: Confirmation, by: User) -> None:
    """Nobody can change another's address. The trail, which cannot be erased, does not get it."""
    hold_own_account(confirmation, by)
    if email == by.email:
        return
    confirm_by_mail(by, "Notices about your account no longer go to this address.")
    by.email = email
    by.save(update_fields=["email"])
    action = "e-mail address changed" if email else "e-mail address removed"
    seals.record_change(by, action, seals.EMAIL, by=by)


@transaction.atomic
def end_sessions(*, by: User) -> None:
    """End all of one's own sessions. A page renews the one that it serves."""
    hold_own_account(Confirmation(by), by)
    by.end_sessions()
    trail.record(Scope.site(), "other sessions ended", by=by, subject=by.username)
