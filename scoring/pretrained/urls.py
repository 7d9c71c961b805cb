from django.urls import path

from scoring.pretrained import views

urlpatterns = [
    path("", views.page, name="mammoscreen"),
    path("download/", views.download, name="mammoscreen_download"),
    path("folder/", views.from_folder, name="mammoscreen_folder"),
]
