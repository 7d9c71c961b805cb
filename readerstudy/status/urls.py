from django.urls import path

from readerstudy.status import views

app_name = "status"
urlpatterns = [path("", views.status, name="site")]
