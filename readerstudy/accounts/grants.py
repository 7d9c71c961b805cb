"""Giving and taking roles, under the rule that keeps readers from the truth."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Grant, Role, Scope, User, slug_of
from readerstudy.accounts.permissions import Permission, require, roles_of
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason

# Sent with `scope` and `role` while the scope is held. A receiver refuses by raising RefusedError.
role_changing = Signal()


def found_scope(*, kind: str, name: str, by: Actor, parent: Scope | None = None) -> Scope:
    """Make the scope of a new collection or study, with its maker as coordinator.

    The caller has checked the right to create it, and holds a transaction.
    """
    name = " ".join(name.split())
    slug = slug_of(name)
    if not slug:
        raise RefusedError("Choose another name: it needs a letter or digit.")
    if slug == "new":
        raise RefusedError(f"Choose another name: new is the address that creates a {kind}.")
    # An address spells ligatures out, so it can be the longer of the two.
    if len(name) > 100 or len(slug) > 200:
        raise RefusedError("Choose a shorter name, of 100 letters at most.")
    Scope.site().hold()
    if Scope.objects.filter(kind=kind, slug=slug).exists():
        raise RefusedError(f"There is already a {kind} with that name. Choose another.")
    scope = Scope.objects.create(kind=kind, name=name, slug=slug, parent=parent)
    trail.record(scope, f"{kind} created", by=by, subject=name)
    if isinstance(by, User):
        add_grant(user=by, role=Role.COORDINATOR, scope=scope, by=by)
    return scope


@transaction.atomic
def grant_role(*, user: User, role: str, scope: Scope, by: Actor) -> Grant:
    """Give a role. A study's readers come through `studies`, which also gives them a queue."""
    require(by, Permission.MANAGE_TEAM, scope)
    return add_grant(user=user, role=role, scope=scope, by=by)


def add_grant(*, user: User, role: str, scope: Scope, by: Actor) -> Grant:
    """The part of `grant_role` that follows the permission check."""
    if role not in roles_of(scope.kind):
        raise RefusedError(f"There is no {role} role on a {scope.kind}.")
    scope.hold()
    role_changing.send(Grant, scope=scope, role=role)
    # Two grants to one person at once must not both pass the blinding rule.
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if user.grants.current().filter(scope=scope, role=role).exists():
        raise RefusedError(f"{user.name} is already {role} here.")
    _keep_blind(user, role, scope)
    grant = Grant.objects.create(user=user, role=role, scope=scope)
    trail.record(scope, "role granted", by=by, subject=user.username, new={"role": role})
    return grant


def possible_readers(scope: Scope) -> QuerySet[User]:
    """Those who could be added to this study as readers."""
    reading = scope.grants.current().filter(role=Role.READER)
    users = User.objects.filter(is_active=True).exclude(pk__in=reading.values("user"))
    return users.exclude(pk__in=_sighted(scope).values("user")).order_by("name")


def _family(scope: Scope) -> Q:
    """Grants on the scope's collection or on any study of it."""
    collection = scope.parent or scope
    return Q(scope=collection) | Q(scope__parent=collection)


def _sighted(scope: Scope) -> QuerySet[Grant]:
    """Grants, revoked ones too, under which the truth of this scope's cases could be seen."""
    return Grant.objects.exclude(role=Role.READER).filter(
        _family(scope) | Q(role=Role.ADMINISTRATOR)
    )


def _keep_blind(user: User, role: str, scope: Scope) -> None:
    if role == Role.READER:
        if earlier := _sighted(scope).filter(user=user).first():
            raise RefusedError(
                f"{user.name} cannot read here: as {earlier.role} of {earlier.scope} they could "
                "see these cases' outcomes. Choose another reader."
            )
    elif role == Role.ADMINISTRATOR or scope.kind != Scope.Kind.SITE:
        reading = user.grants.current().filter(role=Role.READER)
        if role != Role.ADMINISTRATOR:
            reading = reading.filter(_family(scope))
        if reading.exists():
            raise RefusedError(
                f"{user.name} is a reader, and as {role} could see the outcomes of their cases. "
                "Choose another person."
            )


@transaction.atomic
def revoke_role(*, grant: Grant, reason: str, by: Actor) -> None:
    require(by, Permission.MANAGE_TEAM, grant.scope)
    grant.scope.hold()
    role_changing.send(Grant, scope=grant.scope, role=grant.role)
    if grant.role == Role.ADMINISTRATOR:
        keep_an_administrator(besides=grant.user)
    if Grant.objects.current().filter(pk=grant.pk).update(revoked_at=timezone.now()):
        trail.record(
            grant.scope,
            "role revoked",
            by=by,
            subject=grant.user.username,
            old={"role": grant.role},
            reason=require_reason(reason),
        )


def keep_an_administrator(*, besides: User) -> None:
    if not User.objects.administrators().exclude(pk=besides.pk).exists():
        raise RefusedError("The site needs an administrator. Appoint another one first.")
