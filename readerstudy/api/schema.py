"""The OpenAPI schema, and the page that shows it."""

import inspect
import re
from functools import cache
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from readerstudy.accounts.permissions import require_manager
from readerstudy.pages import Request

ERROR = {
    "type": "object",
    "required": ["code", "detail"],
    "properties": {
        "code": {"type": "string", "description": "For a program to tell errors apart."},
        "detail": {"type": "string", "description": "The cause and the way out, for a person."},
        "fields": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}


class _Session(SessionScheme):  # type: ignore[no-untyped-call]
    target_class = "readerstudy.api.authentication.SignedIn"


class _Bearer(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "readerstudy.api.authentication.Bearer"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Make one on your account page."}


class Schema(AutoSchema):
    def get_operation_id(self) -> str:
        words = re.findall(r"[a-z0-9]+", self.path.removeprefix("/api/v1/"))
        return "_".join([self.method.lower(), *words])

    def get_tags(self) -> list[str]:
        """The view's app and module, such as `cases: imports`."""
        *app, topic = type(self.view).__module__.removeprefix("readerstudy.").split(".")
        return [app[0] if topic in ("api", app[0]) else f"{app[0]}: {topic.replace('_', ' ')}"]

    def get_description(self) -> str:  # type: ignore[override]
        """The view's own words, and never those of a base."""
        view = type(self.view)
        method = vars(view).get(self.method.lower())
        return inspect.cleandoc((method and method.__doc__) or view.__doc__ or "")

    def get_summary(self) -> str:
        return re.split(r"(?<=\.)\s", self.get_description())[0].removesuffix(".")


def without_the_reading_room(endpoints: list[Any]) -> list[Any]:
    """It is the browser's alone."""
    return [one for one in endpoints if not one[0].startswith("/api/v1/reading/")]


def with_errors(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = {"description": "Refused.", "content": content}
    return result


@cache
def schema() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    return dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


def docs(request: Request) -> HttpResponse:
    require_manager(request.user)
    return render(request, "readerstudy/api.html")
