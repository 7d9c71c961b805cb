from django.urls import path

from analysis.clinical import views

urlpatterns = [
    path("", views.comparisons, name="clinical"),
    path("new/", views.create, name="clinical_new"),
    path("<int:pk>/", views.result, name="clinical_result"),
    path("<int:pk>/roc.<str:kind>", views.figure, name="clinical_figure"),
    path("<int:pk>/inputs.csv", views.inputs, name="clinical_inputs"),
]
