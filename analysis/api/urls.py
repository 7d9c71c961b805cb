from django.urls import URLPattern, path

from analysis.api import gallery

urlpatterns: list[URLPattern] = [
    path("studies/<str:slug>/gallery/", gallery.Gallery.as_view(), name="gallery"),
    path("studies/<str:slug>/gallery/cases/", gallery.GalleryCases.as_view(), name="gallery_cases"),
    path(
        "studies/<str:slug>/gallery/cases/<slug:code>/",
        gallery.GalleryCase.as_view(),
        name="gallery_case",
    ),
]
