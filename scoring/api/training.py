"""Training the ensemble, for a collection's coordinators."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.api.access import InCollection
from readerstudy.api.shapes import of_form
from readerstudy.api.views import Listing
from readerstudy.jobs.actions import cancel_job, resume_job
from scoring.models import TrainedModel, Training, TrainingEpoch
from scoring.training import card
from scoring.training.actions import start_training
from scoring.training.forms import TrainingForm, arguments

NewTraining = of_form(TrainingForm, "NewTraining")


class TrainingJobSerializer(serializers.Serializer[Any]):
    state = serializers.CharField()
    stage = serializers.CharField()
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    error = serializers.CharField()


class TrainedModelSerializer(serializers.ModelSerializer[TrainedModel]):
    class Meta:
        model = TrainedModel
        fields = ("sha256", "epoch", "aucs", "finished_at")


class TrainingEpochSerializer(serializers.ModelSerializer[TrainingEpoch]):
    class Meta:
        model = TrainingEpoch
        fields = ("number", "training_loss", "validation_loss", "aucs", "device")


class TrainingSerializer(serializers.ModelSerializer[Training]):
    job = TrainingJobSerializer()
    result = TrainedModelSerializer(allow_null=True)

    class Meta:
        model = Training
        fields: tuple[str, ...] = (
            *("id", "name", "settings", "imagenet", "synthetic", "counts", "started_at"),
            *("job", "result"),
        )


class TrainingDetailSerializer(TrainingSerializer):
    epochs = serializers.SerializerMethodField()
    card = serializers.SerializerMethodField()

    class Meta(TrainingSerializer.Meta):
        fields = (*TrainingSerializer.Meta.fields, "epochs", "card")

    @extend_schema_field(TrainingEpochSerializer(many=True))
    def get_epochs(self, training: Training) -> Any:
        return TrainingEpochSerializer(training.epochs.order_by("number"), many=True).data

    def get_card(self, training: Training) -> str | None:
        return card.as_text(training) if training.result else None


class Trainings(InCollection, Listing):
    """The trainings, newest first."""

    serializer_class = TrainingSerializer

    def get_queryset(self) -> QuerySet[Training]:
        return self.collection.trainings.select_related("model").order_by("-pk")

    @extend_schema(request=NewTraining, responses={201: TrainingDetailSerializer})
    def post(self, request: Any, slug: str) -> Response:
        """Start training on the collection's train split."""
        sent = arguments(self.sent(NewTraining))
        training = start_training(collection=self.collection, **sent, by=request.user)
        return Response(TrainingDetailSerializer(training).data, status=201)


class _OfOne(InCollection):
    serializer_class = TrainingDetailSerializer

    def training(self, pk: int) -> Training:
        return get_object_or_404(self.collection.trainings, pk=pk)


class OneTraining(_OfOne):
    def get(self, request: Request, slug: str, pk: int) -> Response:
        """Progress, learning curves and, once it has finished, the model card."""
        return self.answer(self.training(pk))


class CancelTraining(_OfOne):
    @extend_schema(request=None)
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Stop training. The whole epochs are kept."""
        training = self.training(pk)
        cancel_job(job=training.job, by=request.user)
        return self.answer(training)


class ResumeTraining(_OfOne):
    @extend_schema(request=None)
    def post(self, request: Any, slug: str, pk: int) -> Response:
        """Go on from the last whole epoch."""
        training = self.training(pk)
        resume_job(job=training.job, by=request.user)
        return self.answer(training)
