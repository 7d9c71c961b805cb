"""Keeps a person from everything else until they meet the site's rules for signing in."""

from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from readerstudy.accounts.models import User
from readerstudy.accounts.passwords import has_expired

UNFINISHED = "Reload the page to finish signing in."
# These show nothing of any study, and are open to strangers too.
FREE = {
    f"accounts:{name}"
    for name in (
        "sign_in",
        "code",
        "sign_out",
        "accept",
        "presence",
        "recover",
        "recover_with_help",
    )
}


def duty_of(user: User) -> str | None:
    """The page that the person must complete first."""
    if has_expired(user):
        return "accounts:password"
    if settings.REQUIRE_TOTP and not user.totp_secret:
        return "accounts:authenticator"
    return None


class DutyMiddleware(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Callable[..., object], *_: object
    ) -> HttpResponse | None:
        duty = duty_of(request.user) if isinstance(request.user, User) else None
        assert request.resolver_match
        if duty is None or request.resolver_match.view_name in {duty, *FREE}:
            return None
        if not getattr(view, "login_required", True):
            # The API. As after an idle sign-out, the reading room keeps its draft and reloads.
            return JsonResponse({"code": "not_authenticated", "detail": UNFINISHED}, status=401)
        return redirect_to_login(request.get_full_path(), duty)
