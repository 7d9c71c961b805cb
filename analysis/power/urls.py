from django.urls import path

from analysis.power import views

urlpatterns = [
    path("", views.power, name="power"),
    path("curve.<str:kind>", views.curve, name="power_curve"),
]
