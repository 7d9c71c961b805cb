"""The bases of the endpoints. Each parses, calls one action, and answers."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from rest_framework.generics import GenericAPIView
from rest_framework.mixins import ListModelMixin
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.api.shapes import of_form
from readerstudy.pages import ReasonForm

Reason = of_form(ReasonForm, "Reason")


class Endpoint(GenericAPIView[Any]):
    # What it takes to see this, and to change it if that is something else.
    to_see = Permission.OVERSEE
    to_change: Permission | None = None

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    @property
    def needed(self) -> Permission:
        changes = self.request.method not in SAFE_METHODS
        return self.to_change if changes and self.to_change else self.to_see

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        # A wrong method is told so, and not why the right one would be refused.
        if request.method in self.allowed_methods:
            self.find()

    def find(self) -> None:
        """Look up what the address names, before the body is read. A 404 if it is not theirs."""

    def sent(self, shape: type[Serializer[Any]]) -> Any:
        """The request's body, checked."""
        return checked(shape, self.request.data)

    def asked(self, shape: type[Serializer[Any]]) -> Any:
        """The request's query, checked."""
        query = self.request.query_params.dict()
        return checked(shape, {k: v for k, v in query.items() if k not in ("page", "page_size")})

    def answer(self, shown: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(shown).data, status)


def checked(shape: type[Serializer[Any]], data: Any) -> Any:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class Listing(ListModelMixin, Endpoint):
    """Answers GET with a page of `get_queryset`, which may be any sequence."""

    def get(self, request: Request, **_: Any) -> Response:
        return self.list(request)


class Detail(Endpoint):
    """Answers GET with the one of `get_queryset` that `pk` names."""

    def get(self, request: Request, **_: Any) -> Response:
        return self.answer(self.get_object())


class Download(Endpoint):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Whatever type the client asks for, the address says what it gets."""
        return super().perform_content_negotiation(request, force=True)


class InScope(Endpoint):
    """Of the site; or, with `kind` and `slug`, of a collection or a study."""

    scope: Scope

    def find(self) -> None:
        named = {name: self.kwargs[name] for name in ("kind", "slug") if name in self.kwargs}
        self.scope = get_object_or_404(Scope, **named) if named else Scope.site()
        require(self.user, self.needed, self.scope)


def done() -> Response:
    return Response(status=204)
