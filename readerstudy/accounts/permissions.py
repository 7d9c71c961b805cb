"""Who may do what. This is the only place that says so."""

from enum import Enum, auto
from typing import Any

from django.db.models import Q, QuerySet

from readerstudy.accounts.actors import Actor, Console
from readerstudy.accounts.models import Grant, Role, Scope
from readerstudy.errors import NotAllowedError
from readerstudy.repeated import Repeated


class Permission(Enum):
    MANAGE_ACCOUNTS = auto()
    CREATE_COLLECTION = auto()
    # Import, see images, truth and source names, and start studies.
    MANAGE_COLLECTION = auto()
    # The scope's page, team, jobs and audit trail.
    OVERSEE = auto()
    MANAGE_TEAM = auto()
    MANAGE_STUDY = auto()
    # Lock, unlock, unblind and analyse.
    CONCLUDE_STUDY = auto()
    # Ask a reader about a read, and close the query.
    QUERY = auto()
    EXPORT = auto()
    READ = auto()


P = Permission
SITE, COLLECTION, STUDY = Scope.Kind.SITE, Scope.Kind.COLLECTION, Scope.Kind.STUDY

# An administrator's permissions hold in every scope; all others only where they were granted.
ROLES: dict[tuple[str, str], set[Permission]] = {
    (SITE, Role.ADMINISTRATOR): {P.MANAGE_ACCOUNTS, P.OVERSEE, P.MANAGE_TEAM, P.EXPORT},
    (SITE, Role.COORDINATOR): {P.CREATE_COLLECTION},
    (COLLECTION, Role.COORDINATOR): {P.OVERSEE, P.MANAGE_TEAM, P.MANAGE_COLLECTION},
    (STUDY, Role.COORDINATOR): {
        P.OVERSEE,
        P.MANAGE_TEAM,
        P.MANAGE_STUDY,
        P.CONCLUDE_STUDY,
        P.QUERY,
    },
    (STUDY, Role.INVESTIGATOR): {P.OVERSEE, P.CONCLUDE_STUDY},
    (STUDY, Role.MONITOR): {P.OVERSEE, P.QUERY},
    (STUDY, Role.READER): {P.READ},
}


def roles_of(kind: str) -> list[str]:
    return [role for scope_kind, role in ROLES if scope_kind == kind]


def held_roles(by: Actor, scope: Scope) -> dict[str, set[Permission]]:
    """The actor's roles that count in this scope, the most particular first."""
    if isinstance(by, Console):
        return {by.role: set(Permission) - {P.READ}}
    held = set(_grants.rows(by.pk, scope.pk))
    return {str(role): ROLES[kind, role] for kind, role in reversed(ROLES) if (kind, role) in held}


@Repeated
def _grants(user: int, scope: int) -> QuerySet[Grant, Any]:
    return (
        Grant.objects.current()
        .filter(Q(scope=scope) | Q(role=Role.ADMINISTRATOR), user=user, user__is_active=True)
        .values_list("scope__kind", "role")
    )


def permissions_of(by: Actor, scope: Scope) -> set[Permission]:
    """A token has what its owner has now, within its own scope, and never reads cases."""
    if _confinement(by) not in (None, scope.pk, scope.parent_id):
        return set()
    held: set[Permission] = set().union(*held_roles(by, scope).values())
    return held - {P.READ} if by.token else held


def _confinement(by: Actor) -> int | None:
    """The id of the one scope in which the actor's token holds, with that scope's studies."""
    return by.token.scope_id if by.token else None


def abilities(by: Actor, scope: Scope) -> dict[str, bool]:
    """For templates: `{% if may.manage_study %}`."""
    return {permission.name.lower(): True for permission in permissions_of(by, scope)}


def require(by: Actor, permission: Permission, scope: Scope) -> None:
    if permission not in permissions_of(by, scope):
        raise NotAllowedError


def require_manager(by: Actor) -> None:
    """For tools that belong to no scope: any role but a reader's will do."""
    if _confinement(by):
        raise NotAllowedError
    if not isinstance(by, Console) and not by.grants.current().exclude(role=Role.READER).exists():
        raise NotAllowedError


def overseen_by(by: Actor) -> QuerySet[Scope]:
    only = _confinement(by)
    scopes = Scope.objects.filter(Q(pk=only) | Q(parent=only)) if only else Scope.objects.all()
    if any(P.OVERSEE in held for held in held_roles(by, Scope.site()).values()):
        return scopes
    assert not isinstance(by, Console)
    grants = by.grants.current().exclude(role=Role.READER).exclude(scope__kind=SITE)
    return scopes.filter(pk__in=grants.values("scope"))
