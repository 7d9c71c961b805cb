from django.urls import path

from scoring.api import pretrained, training

_TRAININGS = "collections/<str:slug>/trainings/"

urlpatterns = [
    path("mammoscreen/", pretrained.Mammoscreen.as_view(), name="mammoscreen"),
    path("mammoscreen/download/", pretrained.Download.as_view(), name="mammoscreen_download"),
    path("mammoscreen/folder/", pretrained.FromFolder.as_view(), name="mammoscreen_folder"),
    path(_TRAININGS, training.Trainings.as_view(), name="trainings"),
    path(f"{_TRAININGS}<int:pk>/", training.OneTraining.as_view(), name="training"),
    path(
        f"{_TRAININGS}<int:pk>/cancel/", training.CancelTraining.as_view(), name="training_cancel"
    ),
    path(
        f"{_TRAININGS}<int:pk>/resume/", training.ResumeTraining.as_view(), name="training_resume"
    ),
]
