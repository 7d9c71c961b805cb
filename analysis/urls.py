from django.urls import include, path

from analysis import views

one_study = [
    path("results/", views.results, name="results"),
    path("results/<int:pk>/roc.<str:kind>", views.figure, name="figure"),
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
