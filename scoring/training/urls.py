from django.urls import path

from scoring.training import views

urlpatterns = [
    path("", views.trainings, name="trainings"),
    path("<int:pk>/", views.training, name="training"),
    path("<int:pk>/card.txt", views.model_card, name="model_card"),
]
