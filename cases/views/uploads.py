"""Receives an import's files, piece by piece, and its tables.

The body is the file's bytes. The rest is in headers, since addresses are logged.
"""

import secrets
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cases.importing.actions import add_table
from cases.importing.uploads import Upload, add_piece, checked_name
from cases.models import Import
from cases.views.access import collection_for
from readerstudy import tables
from readerstudy.accounts.models import User
from readerstudy.errors import RefusedError
from readerstudy.pages import Request

BYTES = "application/octet-stream"


def receive_piece(request: HttpRequest, run: Import, by: User) -> tuple[int, int]:
    """How many of the file's bytes have now arrived, and how many it has."""
    headers = request.headers
    size = headers.get("X-File-Size") or headers.get("Content-Length") or "0"
    offset = headers.get("X-Offset", "0")
    numbers = all(text.isdecimal() and len(text) < 20 for text in (size, offset))
    if not numbers or request.content_type != BYTES:
        raise RefusedError("Send the file's bytes as the request's body.")
    # Without a stamp, nothing can be taken for a part of this file.
    stamp = headers.get("X-File-Stamp") or secrets.token_hex()
    upload = Upload(_name(request), int(size), stamp)
    received = add_piece(run=run, upload=upload, offset=int(offset), read=request.read, by=by)
    return received, upload.size


def receive_table(request: HttpRequest, run: Import, by: User) -> str:
    """Returns the table's name."""
    size = request.headers.get("Content-Length") or "0"
    if not size.isdecimal() or request.content_type != BYTES:
        raise RefusedError("Send the file as the request's whole body.")
    name, data = checked_name(_name(request)), request.read(tables.MAX_BYTES + 1)
    # Half a table would read as a whole one.
    if len(data) < min(int(size), tables.MAX_BYTES + 1):
        raise RefusedError("The upload broke off. Choose the table again.")
    add_table(run=run, name=name, data=data, by=by)
    return name


def _name(request: HttpRequest) -> str:
    return unquote(request.headers.get("X-File-Name", ""))


@require_POST
def upload_file(request: Request, slug: str, pk: int) -> HttpResponse:
    """The answer is 204 once the file is whole, and until then says where to go on."""
    run = get_object_or_404(collection_for(request, slug).imports, pk=pk)
    try:
        received, size = receive_piece(request, run, request.user)
    except RefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    if received < size:
        return JsonResponse({"received": received}, status=202)
    return HttpResponse(status=204)


@require_POST
def upload_table(request: Request, slug: str, pk: int) -> HttpResponse:
    run = get_object_or_404(collection_for(request, slug).imports, pk=pk)
    try:
        receive_table(request, run, request.user)
    except RefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return HttpResponse(status=204)
