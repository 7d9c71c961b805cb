from django.urls import include, path

app_name = "scoring"
urlpatterns = [
    path("scorers/mammoscreen/", include("scoring.pretrained.urls")),
    path("collections/<str:slug>/ai/training/", include("scoring.training.urls")),
]
