from django.urls import include, path

_WITH_API = ("readerstudy", "cases", "scoring", "studies", "analysis")
api = [path("", include(f"{app}.api.urls")) for app in _WITH_API]

handler400 = "readerstudy.unavailable.bad_request"
handler404 = "readerstudy.api.errors.not_found"
handler500 = "readerstudy.unavailable.server_error"

urlpatterns = [
    # First, because most requests are the readers'.
    path("", include("viewer.urls")),
    path("", include("readerstudy.accounts.urls")),
    path("trail/", include("readerstudy.audit.urls")),
    path("status/", include("readerstudy.status.urls")),
    path("jobs/", include("readerstudy.jobs.urls")),
    path("collections/", include("cases.urls")),
    path("", include("scoring.urls")),
    path("", include("studies.urls")),
    path("", include("analysis.urls")),
    path("api/v1/", include((api, "api"))),
]
