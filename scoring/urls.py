from django.urls import include, path

from scoring.views import collection, overrides, runs, scorers

app_name = "scoring"
urlpatterns = [
    path("scorers/", scorers.scorers, name="scorers"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/scores.csv", runs.scores_csv, name="scores_csv"),
    path("collections/<str:slug>/ai/", collection.ai, name="collection"),
    path("collections/<str:slug>/ai/sources/", collection.sources, name="sources"),
    path("collections/<str:slug>/ai/override/", overrides.in_collection, name="override"),
    path("collections/<str:slug>/ai/points/", include("scoring.points.urls")),
    path("scorers/mammoscreen/", include("scoring.pretrained.urls")),
    path("collections/<str:slug>/ai/trainings/", include("scoring.training.urls")),
    path("collections/<str:slug>/ai/imported/", include("scoring.imported.urls")),
]
