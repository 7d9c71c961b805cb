from django.urls import path

from scoring.api import imported, points, pretrained, runs, scorers, training

_TRAININGS = "collections/<str:slug>/trainings/"
_POINTS = "collections/<str:slug>/points/"
_RESULTS = "collections/<str:slug>/imported/"

urlpatterns = [
    path("scorers/", scorers.Scorers.as_view(), name="scorers"),
    path("collections/<str:slug>/sources/", scorers.Sources.as_view(), name="sources"),
    path("collections/<str:slug>/runs/", runs.CollectionRuns.as_view(), name="collection_runs"),
    path("runs/<int:pk>/", runs.Run.as_view(), name="run"),
    path("runs/<int:pk>/scores/", runs.Scores.as_view(), name="run_scores"),
    path("runs/<int:pk>/scores.csv", runs.ScoresCsv.as_view(), name="run_scores_csv"),
    path("runs/<int:pk>/failures/", runs.Failures.as_view(), name="run_failures"),
    path("runs/<int:pk>/log/", runs.Log.as_view(), name="run_log"),
    path(_POINTS, points.Points.as_view(), name="points"),
    path(f"{_POINTS}fixed/", points.FixedPoints.as_view(), name="fixed_points"),
    path(f"{_POINTS}<int:pk>/", points.Point.as_view(), name="point"),
    path("mammoscreen/", pretrained.Mammoscreen.as_view(), name="mammoscreen"),
    path("mammoscreen/download/", pretrained.FromHub.as_view(), name="mammoscreen_download"),
    path("mammoscreen/folder/", pretrained.FromFolder.as_view(), name="mammoscreen_folder"),
    path(_TRAININGS, training.Trainings.as_view(), name="trainings"),
    path(f"{_TRAININGS}<int:pk>/", training.OneTraining.as_view(), name="training"),
    path(
        f"{_TRAININGS}<int:pk>/cancel/", training.CancelTraining.as_view(), name="training_cancel"
    ),
    path(
        f"{_TRAININGS}<int:pk>/resume/", training.ResumeTraining.as_view(), name="training_resume"
    ),
    path(_RESULTS, imported.Imports.as_view(), name="result_imports"),
    path(f"{_RESULTS}<int:pk>/", imported.Import.as_view(), name="result_import"),
    path(f"{_RESULTS}<int:pk>/files/", imported.Files.as_view(), name="result_files"),
    path(f"{_RESULTS}<int:pk>/remove/", imported.RemoveFiles.as_view(), name="result_remove"),
    path(f"{_RESULTS}<int:pk>/preview/", imported.Preview.as_view(), name="result_preview"),
    path(f"{_RESULTS}<int:pk>/confirm/", imported.Confirm.as_view(), name="result_confirm"),
    path(f"{_RESULTS}<int:pk>/lines/", imported.List.as_view(), name="result_lines"),
]
