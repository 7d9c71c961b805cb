"""Which sections the page header offers, and the notice under it."""

from typing import Any

from django.http import HttpRequest

from readerstudy.accounts.models import Role, User
from readerstudy.accounts.notices import unseen
from readerstudy.version import VERSION


def sections(user: User) -> dict[str, bool]:
    roles = set(user.grants.current().values_list("role", flat=True))
    return {
        "read": Role.READER in roles,
        "manage": bool(roles - {Role.READER}),
        "administer": Role.ADMINISTRATOR in roles,
    }


def open_section(request: HttpRequest) -> str:
    """Which of them the page lies in, by its scope or else by the first word of its address."""
    if place := getattr(request, "place", None):
        return {"study": "studies", "collection": "collections"}.get(place.kind, "people")
    word = request.path_info.split("/")[1]
    return {"": "studies", "api": "account", "trail": "site-trail"}.get(word, word)


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    return {
        # Called by the template, so fragments without a header cost no query.
        "sections": lambda: sections(user) if isinstance(user, User) else {},
        "newest_notice": lambda: unseen(user).first() if isinstance(user, User) else None,
        "open_section": open_section(request),
        "version": VERSION,
    }
