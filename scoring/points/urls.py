from django.urls import path

from scoring.points import views

urlpatterns = [
    path("", views.points, name="points"),
    path("new/", views.choose, name="new_point"),
    path("fixed/", views.fix, name="fixed_point"),
]
