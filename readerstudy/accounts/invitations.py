"""Accounts begin with a one-time link, so that only their owner ever knows the password."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from readerstudy.accounts import seals
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.grants import add_grant
from readerstudy.accounts.models import Grant, Invitation, Role, Scope, User
from readerstudy.accounts.passwords import store_password
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError

LIFETIME = timedelta(days=7)
INVITED, RENEWED = "account invited", "invitation renewed"


@transaction.atomic
def invite(
    *,
    username: str,
    name: str,
    identity_check: str,
    email: str = "",
    roles: Iterable[str] = (),
    by: Actor,
) -> tuple[User, str]:
    """Create an account with no password, and return it with its link's token."""
    site = Scope.site()
    require(by, Permission.MANAGE_ACCOUNTS, site)
    user, token = open_account(username, name, email, identity_check, by)
    for role in roles:
        add_grant(user=user, role=role, scope=site, by=by)
    return user, token


def open_account(
    username: str, name: str, email: str, identity_check: str, by: Actor
) -> tuple[User, str]:
    """An account with no role. The caller has checked its right, and holds a transaction."""
    Scope.site().hold()
    if not identity_check.strip():
        raise RefusedError("Say how you checked their identity: it goes into the audit trail.")
    user = _create_user(username, name, email)
    given = [seals.NAME, seals.EMAIL] if email else [seals.NAME]
    details = {"identity check": identity_check}
    seals.record_change(user, INVITED, *given, by=by, details=details)
    return user, _issue(user)


@transaction.atomic
def renew_invitation(*, user: User, by: Actor) -> str:
    require(by, Permission.MANAGE_ACCOUNTS, Scope.site())
    return reissue(user, by)


def renewable_by(by: Actor, study: Scope) -> set[str]:
    """The user names of the study's readers to whom a coordinator may give a new link.

    It must give them no more than they had: they made every link so far, and nobody has since
    given the account a role anywhere else.
    """
    reading = study.grants.current().filter(role=Role.READER)
    elsewhere = Grant.objects.exclude(scope=study, role=Role.READER)
    waiting = User.objects.filter(is_active=True, invitation__isnull=False, grants__in=reading)
    names = waiting.exclude(pk__in=elsewhere.values("user")).values("username")
    links = Scope.site().events.filter(action__in=(INVITED, RENEWED), subject__in=names)
    makers = list(links.values_list("subject", "actor"))
    return {name for name, _ in makers} - {name for name, maker in makers if maker != by.username}


def reissue(user: User, by: Actor) -> str:
    """Replace an unused link. The caller has checked its right, and holds a transaction."""
    site = Scope.site()
    site.hold()
    user.refresh_from_db()
    # A link to a used account would let one administrator take it over (21 CFR 11.200).
    if user.has_usable_password():
        raise RefusedError(f"{user.name} has already set a password, which only they can change.")
    trail.record(site, RENEWED, by=by, subject=user.username)
    return _issue(user)


@transaction.atomic
def accept_invitation(*, token: str, password: str, username: str = "", name: str = "") -> User:
    """Set the password. The first administrator also chooses `username` and `name`."""
    site = Scope.site()
    site.hold()
    invitation = find_invitation(token)
    user = invitation.user or _create_user(username, name)
    store_password(user, password)
    chosen = [seals.PASSWORD] if invitation.user else [seals.PASSWORD, seals.NAME]
    seals.record_change(user, "invitation accepted", *chosen, by=user)
    if invitation.user is None:
        for role in (Role.ADMINISTRATOR, Role.COORDINATOR):
            add_grant(user=user, role=role, scope=site, by=user)
    invitation.delete()
    return user


def find_invitation(token: str) -> Invitation:
    live = Invitation.objects.filter(
        token_hash=seals.hash_secret(token), expires_at__gt=timezone.now()
    )
    invitation = live.first()
    if invitation and (invitation.user.is_active if invitation.user else _is_empty()):
        return invitation
    raise RefusedError("This link has been used or has expired. Ask an administrator for another.")


@transaction.atomic
def founding_notice(address: str) -> str:
    """On a site with no accounts, the line that gives the first administrator's link."""
    Scope.site().hold()
    if not _is_empty():
        return ""
    link = address + reverse("accounts:accept", args=[_issue(None)])
    return f"Create the first administrator with this one-time link:\n  {link}\n"


def _is_empty() -> bool:
    return not User.objects.exists()


def _create_user(username: str, name: str, email: str = "") -> User:
    user = User(username=User.normalize_username(username), name=name.strip(), email=email)
    user.set_unusable_password()
    if User.objects.filter(username=user.username).exists():
        raise RefusedError(f"The user name {user.username} is taken, and names are never reused.")
    try:
        user.full_clean()
    except ValidationError as error:
        raise RefusedError(" ".join(error.messages)) from None
    user.save()
    return user


def _issue(user: User | None) -> str:
    token = secrets.token_urlsafe(32)
    Invitation.objects.filter(user=user).delete()
    Invitation.objects.create(
        user=user, token_hash=seals.hash_secret(token), expires_at=timezone.now() + LIFETIME
    )
    return token
