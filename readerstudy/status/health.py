"""Health endpoints, for container checks, load balancers and monitors."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from readerstudy.status import checks

ENDPOINTS = {
    "/health/live": (),
    "/health/ready": checks.FOR_READING,
    "/health/all": checks.EVERYTHING,
}


class HealthMiddleware(MiddlewareMixin):
    """First of all middleware: a probe has no session, no TLS and not the site's host name."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        wanted = ENDPOINTS.get(request.path.removesuffix("/"))
        if wanted is None:
            return None
        # Anyone may ask, so the answer has no detail.
        works = {name: fault is None for name, fault in checks.run(wanted).items()}
        healthy = all(works.values())
        return JsonResponse(
            {"healthy": healthy, "checks": works},
            status=200 if healthy else 503,
            headers={"Cache-Control": "no-store"},
        )
