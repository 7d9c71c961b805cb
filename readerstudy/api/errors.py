"""The one shape of an error: a `code` for programs, and a `detail` for people."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings

from readerstudy.errors import RefusedError
from readerstudy.tables import TableError

# One answer for "absent" and "not yours".
NOT_FOUND = {"code": "not_found", "detail": "Not found."}


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    # The framework's views import this module through its settings.
    from rest_framework.views import exception_handler

    if isinstance(error, RefusedError | TableError):
        return Response({"code": getattr(error, "code", "refused"), "detail": str(error)}, 409)
    if isinstance(error, Http404):
        return Response(NOT_FOUND, 404)
    response = exception_handler(error, context)
    if response and isinstance(error, exceptions.ValidationError):
        fields = dict(_faults(error.detail))
        detail = " ".join(f"{name}: {text}" if name else text for name, text in fields.items())
        fields.pop("", None)
        response.data = {"code": "invalid", "detail": detail, "fields": fields}
    elif response and isinstance(error, exceptions.APIException):
        response.data = {"code": error.get_codes(), "detail": error.detail}
    return response


def _faults(detail: Any, *path: str) -> Iterator[tuple[str, str]]:
    """By the field's path, such as `design.strata.0.name`."""
    if isinstance(detail, list) and all(isinstance(one, str) for one in detail):
        yield ".".join(path), " ".join(detail)
    elif isinstance(detail, str):
        yield ".".join(path), detail
    else:
        for name, one in detail.items() if isinstance(detail, dict) else enumerate(detail):
            whole = name == api_settings.NON_FIELD_ERRORS_KEY
            yield from _faults(one, *path, *([] if whole else [str(name)]))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse(NOT_FOUND, status=404)
    return page_not_found(request, exception)
