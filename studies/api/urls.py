from django.urls import path

from studies.api import ai

urlpatterns = [
    path("studies/<str:slug>/ai/", ai.StudyAi.as_view(), name="study_ai"),
    path("studies/<str:slug>/ai/<int:pk>/", ai.UseRun.as_view(), name="use_run"),
    path("studies/<str:slug>/ai/release/", ai.ReleaseAi.as_view(), name="release_ai"),
]
