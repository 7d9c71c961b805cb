from django.urls import include, path

api = [path("", include(f"{app}.api.urls")) for app in ("scoring", "studies", "analysis")]
api.append(path("jobs/", include("readerstudy.jobs.api")))

urlpatterns = [
    path("", include("readerstudy.accounts.urls")),
    path("trail/", include("readerstudy.audit.urls")),
    path("jobs/", include("readerstudy.jobs.urls")),
    path("collections/", include("cases.urls")),
    path("", include("scoring.urls")),
    path("", include("studies.urls")),
    path("", include("viewer.urls")),
    path("", include("analysis.urls")),
    path("api/v1/", include((api, "api"))),
]
