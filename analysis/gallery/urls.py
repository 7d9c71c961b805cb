from django.urls import path

from analysis.gallery import views

_image = "<slug:code>/images/<int:index>/"

urlpatterns = [
    path("", views.gallery, name="gallery"),
    path("<slug:code>/", views.case, name="gallery_case"),
    path(_image, views.image, {"form": "full"}, name="gallery_image"),
    path(f"{_image}preview/", views.image, {"form": "preview"}, name="gallery_preview"),
    path(f"{_image}thumbnail/", views.image, {"form": "thumbnail"}, name="gallery_thumbnail"),
]
