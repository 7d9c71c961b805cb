"""The answer to a request that met an outage.

These are Django's error handlers and no middleware, because the middleware itself meets outages,
as it loads or saves the session.
"""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.log import log_response
from django.views import defaults

from readerstudy.outages import outage_of

RETRY_SECONDS = 5


def server_error(request: HttpRequest) -> HttpResponse:
    return _unavailable(request, sys.exception()) or defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes any failure to save a session for a sign-out in another tab."""
    return _unavailable(request, exception) or defaults.bad_request(request, exception)


def _unavailable(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    outage = outage_of(error)
    if outage is None:
        return None
    if "text/html" in request.headers.get("Accept", ""):
        # Without the request, whose user would have to come from the database.
        context = {"text": outage.words, "was_sent": request.method == "POST"}
        response = HttpResponse(render_to_string("readerstudy/unavailable.html", context))
    else:
        response = JsonResponse({"code": outage.code, "detail": outage.words})
    response.status_code = 503
    response["Retry-After"] = RETRY_SECONDS
    add_never_cache_headers(response)
    # One line, in place of a traceback for each try of each reader.
    log_response("%s: %s", outage.words, request.path, response=response, request=request)
    return response
