from django.urls import path

from scoring.imported import views

urlpatterns = [
    path("", views.listing, name="imported_list"),
    path("<int:pk>/", views.page, name="imported"),
    path("<int:pk>/files/", views.upload, name="imported_upload"),
    path("<int:pk>/remove/", views.remove, name="imported_remove"),
    path("<int:pk>/discard/", views.discard, name="imported_discard"),
    path("<int:pk>/lists.csv", views.download, name="imported_lists"),
]
