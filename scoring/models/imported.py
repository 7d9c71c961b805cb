"""Results that a vendor's product gave outside the site."""

import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from cases.models import Collection, Exam
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job
from scoring.models.runs import ScoringRun


class ResultImport(models.Model):
    """Files on their way to being a scorer. Only the collection's coordinators see it."""

    class State(models.TextChoices):
        OPEN = "open"  # nothing is stored yet
        CONFIRMED = "confirmed"  # being stored, or stopped and resumable
        FINISHED = "finished"
        DISCARDED = "discarded"

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="result_imports")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # Its latest preview, and then its storing.
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    # The fields of `imported.options.Reading` and `Label`.
    reading = models.JSONField(default=dict)
    label = models.JSONField(default=dict)
    # The fields of `imported.preview.Summary`, until the files or the reading change.
    summary = models.JSONField(null=True)
    # Why it cannot be confirmed, which may quote a source; once finished, why it has no run.
    problem = models.TextField(blank=True)
    run = models.ForeignKey(ScoringRun, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("scoring:imported", args=[self.collection.scope.slug, self.pk])

    @property
    def staging(self) -> Path:
        """Where its uploads wait."""
        return Path(settings.HOME, "uploads", self.uid.hex)

    @property
    def is_busy(self) -> bool:
        return bool(self.job and self.job.is_active)


class ResultFile(models.Model):
    """A table, or a file, zip or folder of reports. It goes when the link table is erased."""

    batch = models.ForeignKey(ResultImport, models.PROTECT, related_name="files")
    name = models.TextField()
    path = models.TextField()
    size = models.BigIntegerField()
    is_table = models.BooleanField()
    # For each of a table's columns: its key, its header and a few of its cells.
    headers = models.JSONField(default=list)
    # By column: the field that a person chose for it, or "" to leave it out.
    chosen = models.JSONField(default=dict)

    @property
    def is_upload(self) -> bool:
        return Path(self.path).parent.name == self.batch.uid.hex

    @property
    def place(self) -> Path:
        """On this host, whose data folder may not be the web server's."""
        return self.batch.staging / Path(self.path).name if self.is_upload else Path(self.path)


class ResultList(models.Model):
    """A stretch of one of an import's lists. Its source names go with the link table."""

    class Kind(models.TextChoices):
        UNMATCHED = "unmatched", "Unmatched rows and reports"
        UNSCORED = "unscored", "Unscored cases"
        REMARKS = "remarks", "Remarks"

    batch = models.ForeignKey(ResultImport, models.PROTECT, related_name="lists")
    kind = models.CharField(max_length=10, choices=Kind)
    number = models.PositiveIntegerField()
    # Each has the values of an `imported.statements.Line`.
    lines = models.JSONField()


class ImportedScore(Record):
    """What the vendor said of one exam: a score, or why there is none."""

    FORMATS = {1: ("batch_id", "exam_id", "score", "breasts", "sides", "marks", "failure")}

    batch = models.ForeignKey(ResultImport, models.PROTECT, related_name="scores", db_index=False)
    exam = models.ForeignKey(Exam, models.PROTECT, related_name="+")
    # Higher is more suspicious.
    score = models.FloatField(null=True)
    # By side: the breast's score, and the ids of the images that then showed it.
    breasts = models.JSONField(default=dict)
    sides = models.JSONField(default=dict)
    # Each has the image's id, which outlasts masking, a box in stored pixels and a score.
    marks = models.JSONField(default=list)
    failure = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("batch", "exam", name="one_imported_score_per_exam")]


class ImportedScorer(Record):
    """Made after an import's last score, so that half an import is never offered."""

    FORMATS = {
        1: (
            *("batch_id", "name", "vendor", "version", "trained_on"),
            *("reading", "files", "algorithms", "details", "sha256", "made_at"),
        )
    }

    batch = models.OneToOneField(ResultImport, models.PROTECT, related_name="scorer")
    name = models.CharField(max_length=100, unique=True)
    vendor = models.CharField(max_length=100)
    version = models.CharField(max_length=100)
    trained_on = models.JSONField()
    # The fields of `imported.options.Reading`, the scale among them.
    reading = models.JSONField()
    # The SHA-256 of each table, and one over all the reports.
    files = models.JSONField()
    # As the reports name them.
    algorithms = models.JSONField()
    # Those of `contract.Identity`.
    details = models.JSONField()
    sha256 = models.CharField(max_length=64)
    made_at = models.DateTimeField(default=timezone.now)
