"""What a request may be: its method, size, content and rate, and the length of a list."""

import json
import math
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import IO, TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone
from rest_framework import exceptions
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from readerstudy.accounts.models import Token

if TYPE_CHECKING:
    from rest_framework.views import APIView

MAX_BYTES = 2**20
MAX_DEPTH = 20
WINDOW = timedelta(minutes=1)
# PostgreSQL takes no NUL, and half of a surrogate pair is no character.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class TooLargeError(exceptions.APIException):
    status_code = 413
    default_code = "too_large"


class Admissible(BasePermission):
    """A view sets `max_bytes` to take more, and `only_reads` if its POST changes nothing."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        reads = request.method in SAFE_METHODS or getattr(view, "only_reads", False)
        if isinstance(request.auth, Token) and not (reads or request.auth.writes):
            raise exceptions.PermissionDenied("This token may only read.", "read_only")
        limit = getattr(view, "max_bytes", MAX_BYTES)
        # Django reads no further than this header says.
        size = request.headers.get("Content-Length", "")
        if size.isdecimal() and float(size) > limit:
            raise TooLargeError(f"This address takes up to {limit:,} bytes in a request.")
        _require_storable([request.path, dict(request.query_params)])
        return True


def _require_storable(value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise exceptions.ParseError(f"The body is nested more than {MAX_DEPTH} deep.")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise exceptions.ParseError("A text holds a NUL or half of a surrogate pair.")
    if isinstance(value, float) and not math.isfinite(value):
        raise exceptions.ParseError("A number is not finite.")
    if isinstance(value, dict | list):
        for one in [*value, *value.values()] if isinstance(value, dict) else value:
            _require_storable(one, depth + 1)


class JSONObject(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        try:
            sent = json.load(stream)
        except (ValueError, RecursionError) as error:
            raise exceptions.ParseError(f"The body is not JSON: {error}") from None
        if not isinstance(sent, dict):
            raise exceptions.ParseError("The body must be a JSON object.")
        _require_storable(sent)
        return sent


class Bytes(BaseParser):
    """Leaves the body unread, for the view to stream."""

    media_type = "application/octet-stream"

    def parse(self, *_: Any, **__: Any) -> dict[str, Any]:
        return {}


class TokenRate(BaseThrottle):
    """Counted in the token's row, which all web processes share. People are never slowed."""

    def allow_request(self, request: Request, view: "APIView") -> bool:
        token, now = request.auth, timezone.now()
        if not isinstance(token, Token):
            return True
        row = Token.objects.filter(pk=token.pk)
        # Of requests that cross, only one opens the next minute.
        if token.used_at is None or token.used_at <= now - WINDOW:
            if row.filter(used_at=token.used_at).update(used_at=now, requests=1):
                return True
            token.refresh_from_db(fields=["used_at", "requests"])
        self.left = (token.used_at or now) + WINDOW - now
        # A refusal writes nothing, so a flood cannot queue before the readers' answers.
        return token.requests < settings.API_RATE and bool(
            row.filter(requests__lt=settings.API_RATE).update(requests=F("requests") + 1)
        )

    def wait(self) -> float:
        return max(self.left.total_seconds(), 1)


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
