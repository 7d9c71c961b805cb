from django.urls import path

from analysis.upload import views

_one = "table-analyses/<int:pk>/"

urlpatterns = [
    path("", views.upload, name="upload"),
    path("tables/<int:pk>/delete/", views.delete_table, name="delete_table"),
    path(_one, views.table_analysis, name="table_analysis"),
    path(f"{_one}progress/", views.progress, name="table_progress"),
    path(f"{_one}delete/", views.delete_analysis, name="delete_table_analysis"),
    path(f"{_one}result.json", views.result_json, name="table_json"),
    path(f"{_one}<slug:plot>.<str:kind>", views.figure, name="table_figure"),
]
