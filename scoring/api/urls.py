from django.urls import path

from scoring.api import pretrained

urlpatterns = [
    path("mammoscreen/", pretrained.Mammoscreen.as_view(), name="mammoscreen"),
    path("mammoscreen/download/", pretrained.Download.as_view(), name="mammoscreen_download"),
    path("mammoscreen/folder/", pretrained.FromFolder.as_view(), name="mammoscreen_folder"),
]
