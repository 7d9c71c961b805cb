from typing import Any, cast

from django.urls import URLPattern, include, path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts import api as accounts
from readerstudy.accounts.models import User
from readerstudy.accounts.navigation import sections
from readerstudy.api.schema import schema
from readerstudy.api.views import Download
from readerstudy.audit.api import Trail
from readerstudy.errors import NotAllowedError
from readerstudy.jobs.api import Jobs
from readerstudy.status.api import Status


class OpenApi(Download):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        # It tells how samples are enriched, which readers are never told.
        if not sections(cast(User, request.user))["manage"]:
            raise NotAllowedError
        return Response(schema())


def _of_scope(prefix: str, name: str, **kind: Any) -> list[URLPattern]:
    views = {"trail": Trail, "team": accounts.Team, "jobs": Jobs}
    return [path(f"{prefix}/{k}/", v.as_view(), kind, f"{name}_{k}") for k, v in views.items()]


urlpatterns = [
    path("openapi.json", OpenApi.as_view(), name="schema"),
    path("me/", accounts.Me.as_view(), name="me"),
    path("people/", accounts.People.as_view(), name="people"),
    path("people/<int:pk>/", accounts.Person.as_view(), name="person"),
    path("people/<int:pk>/link/", accounts.NewLink.as_view(), name="renew"),
    path("people/<int:pk>/lift-lockout/", accounts.LiftLockout.as_view(), name="lift_lockout"),
    path("people/<int:pk>/active/", accounts.SetActive.as_view(), name="set_active"),
    path("roles/<int:pk>/revoke/", accounts.RevokeRole.as_view(), name="revoke"),
    path("site/status/", Status.as_view(), name="site_status"),
    *_of_scope("site", "site"),
    *_of_scope("collections/<str:slug>", "collection", kind="collection"),
    *_of_scope("studies/<str:slug>", "study", kind="study"),
    path("jobs/", include("readerstudy.jobs.api")),
]
