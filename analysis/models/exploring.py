"""Exploratory analyses. All that were asked for stay on record, so none can be tried unseen."""

from django.db import models
from django.utils import timezone

from analysis.models.study import changed_since
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job
from studies.models import Study


class Exploration(Record):
    FORMATS = {1: ("study_id", "options", "seed", "asked_at")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="explorations")
    # The fields of `findings.exploring.Options`.
    options = models.JSONField()
    seed = models.PositiveBigIntegerField()
    asked_at = models.DateTimeField(default=timezone.now)

    @property
    def job(self) -> Job:
        return Job.objects.get(kind="exploration", subject_id=self.pk)


class Explored(Record):
    """What an exploration found."""

    FORMATS = {1: ("exploration_id", "events", "inputs", "software", "findings", "made_at")}

    exploration = models.OneToOneField(Exploration, models.PROTECT, related_name="outcome")
    # The length of the study's trail that it saw.
    events = models.PositiveIntegerField()
    # The SHA-256 of its table of reads.
    inputs = models.CharField(max_length=64)
    software = models.CharField(max_length=40)
    findings = models.JSONField()
    made_at = models.DateTimeField(default=timezone.now)

    def is_stale(self) -> bool:
        return changed_since(self.exploration.study, self.events)
