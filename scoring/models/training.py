"""The training of an ensemble: what it was given, how it went, and what came of it."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from cases.models import Collection, Split
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job

JOB = "training"


class Training(Record):
    FORMATS = {
        1: (
            *("collection_id", "name", "design", "settings", "imagenet", "may_download"),
            *("sources", "synthetic", "counts", "started_at"),
        )
    }

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="trainings")
    # The scorer's name, once it has finished.
    name = models.CharField(max_length=100, unique=True)
    # `ensemble.settings.DESIGN`, and the fields of its `Settings` and of `imagenet.Weights`.
    design = models.PositiveSmallIntegerField()
    settings = models.JSONField()
    imagenet = models.JSONField()
    may_download = models.BooleanField()
    # The collection's, at the start.
    sources = models.JSONField()
    synthetic = models.BooleanField()
    # By split, the fields of `training.exams.Counts`.
    counts = models.JSONField()
    started_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("scoring:training", args=[self.collection.scope.slug, self.pk])

    @property
    def job(self) -> Job:
        return Job.objects.get(kind=JOB, subject_id=self.pk)

    @property
    def result(self) -> "TrainedModel | None":
        return getattr(self, "model", None)


class TrainingExams(Record):
    """Some of a training's exams, with their labels as they stood at its start."""

    FORMATS = {1: ("training_id", "split", "women", "exams")}

    training = models.ForeignKey(Training, models.PROTECT, related_name="parts")
    split = models.CharField(max_length=10, choices=Split)
    # For each exam, its woman's id and its `training.exams.Labelled`.
    women = models.JSONField()
    exams = models.JSONField()


class TrainingEpoch(Record):
    """A point of the learning curves."""

    FORMATS = {
        1: (
            *("training_id", "number", "training_loss", "validation_loss"),
            *("aucs", "device", "checkpoint"),
        )
    }

    training = models.ForeignKey(Training, models.PROTECT, related_name="epochs")
    number = models.PositiveSmallIntegerField()
    training_loss = models.FloatField()
    validation_loss = models.FloatField()
    # On validation: of "ensemble", and of each member.
    aucs = models.JSONField()
    device = models.CharField(max_length=200)
    # Its hash. Only an unfinished training's last checkpoint is kept.
    checkpoint = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint("training", "number", name="one_epoch_per_number")]


class TrainedModel(Record):
    """Only this makes a training a scorer."""

    FORMATS = {1: ("training_id", "sha256", "epoch", "aucs", "finished_at")}

    training = models.OneToOneField(Training, models.PROTECT, related_name="model")
    # Of the weights, which are those of `epoch`.
    sha256 = models.CharField(max_length=64)
    epoch = models.PositiveSmallIntegerField()
    # On validation, of "ensemble" and each member: "estimate", and "ci" if there is one.
    aucs = models.JSONField()
    finished_at = models.DateTimeField(default=timezone.now)
