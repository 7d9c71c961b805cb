from django.urls import path

from cases.views import uploads

routes = [
    path("imports/<int:pk>/files/", uploads.upload_file, name="upload_file"),
    path("imports/<int:pk>/tables/", uploads.upload_table, name="upload_table"),
]
