"""A study's stored results and archives."""

from django.db import models
from django.utils import timezone

from analysis.sealed import changes_results
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job
from studies.models import Study


def changed_since(study: Study, number: int) -> bool:
    later = study.scope.events.filter(number__gt=number).order_by("number")
    return any(map(changes_results, later.values("action", "old", "new", "records").iterator()))


class Analysis(Record):
    FORMATS = {
        1: ("study_id", "job_id", "events", "inputs", "software", "results", "curves", "made_at")
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="analyses")
    # An analysis job, or an export that found no current results.
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    # The length of the study's trail when it ran.
    events = models.PositiveIntegerField()
    # The fields of `results.Findings`.
    inputs = models.CharField(max_length=64)
    results = models.JSONField()
    curves = models.JSONField()
    software = models.CharField(max_length=40)
    made_at = models.DateTimeField(default=timezone.now)

    def is_stale(self) -> bool:
        return changed_since(self.study, self.events)


class Export(Record):
    FORMATS = {1: ("study_id", "job_id", "sha256", "size", "head", "interim", "made_at")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="exports")
    job = models.OneToOneField(Job, models.PROTECT, related_name="export")
    # Of the zip file, which is stored under it.
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    # The hash of the last event in the archive.
    head = models.CharField(max_length=64)
    interim = models.BooleanField()
    made_at = models.DateTimeField(default=timezone.now)

    def is_stale(self) -> bool:
        return changed_since(self.study, self.study.scope.events.get(hash=self.head).number)

    @property
    def filename(self) -> str:
        interim = "-interim" if self.interim else ""
        return f"{self.study.scope.slug}{interim}-{self.made_at:%Y%m%d-%H%M%S}.zip"
