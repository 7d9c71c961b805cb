from django.urls import URLPattern, URLResolver, include, path

from analysis import views
from analysis.exploring import views as exploring

one_study: list[URLPattern | URLResolver] = [
    path("results/", views.results, name="results"),
    path("results/<int:pk>/", views.one_analysis, name="analysis"),
    path("results/<int:pk>/report.pdf", views.report, name="report"),
    path("results/<int:pk>/<slug:figure>.<str:kind>", views.figure, name="figure"),
    path("explorations/", exploring.explorations, name="explorations"),
    path("explorations/<int:pk>/", exploring.exploration, name="exploration"),
    path(
        "explorations/<int:pk>/<slug:figure>.<str:kind>",
        exploring.figure,
        name="exploration_figure",
    ),
    path("gallery/", include("analysis.gallery.urls")),
    path("exports/", views.exports, name="exports"),
    path("exports/<int:pk>/download/", views.download, name="download"),
]

app_name = "analysis"
urlpatterns = [
    path("collections/<str:slug>/clinic/", include("analysis.clinical.urls")),
    path("statistics/power/", include("analysis.power.urls")),
    path("statistics/analyse/", include("analysis.upload.urls")),
    path("studies/<str:slug>/", include(one_study)),
]
