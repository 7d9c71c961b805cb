"""Comparisons of an AI with a collection's historical reads."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from cases.models import Cohort, Collection
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job
from scoring.models import ScoringRun

JOB = "clinical comparison"


class Comparison(Record):
    """The question, sealed before its answer is known."""

    FORMATS = {
        1: (
            *("collection_id", "run_id", "split", "cohort_id", "points", "windows"),
            *("margin", "enriched", "seed", "asked_at"),
        )
    }

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="comparisons")
    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="+")
    # Empty for the whole collection.
    split = models.CharField(max_length=10, blank=True)
    cohort = models.ForeignKey(Cohort, models.PROTECT, null=True, related_name="+")
    # The id of an operating point for each `ClinicalRead.Role` that has one, and for "triage".
    points = models.JSONField()
    # In months, with the primary one first.
    windows = models.JSONField()
    margin = models.FloatField()
    # None to go by the share of cancers.
    enriched = models.BooleanField(null=True)
    seed = models.PositiveIntegerField()
    asked_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("analysis:clinical_result", args=[self.collection.scope.slug, self.pk])

    @property
    def job(self) -> Job:
        return Job.objects.get(kind=JOB, scope__collection=self.collection_id, subject_id=self.pk)

    @property
    def answer(self) -> "ComparisonResult | None":
        return ComparisonResult.objects.defer("table").filter(comparison=self).first()


class ComparisonResult(Record):
    FORMATS = {
        1: ("comparison_id", "inputs", "software", "sentence", "results", "made_at", "table")
    }

    comparison = models.OneToOneField(Comparison, models.PROTECT, related_name="+")
    # The SHA-256 of `table`, in UTF-8.
    inputs = models.CharField(max_length=64)
    software = models.CharField(max_length=40)
    sentence = models.TextField()
    # See `clinical.results`.
    results = models.JSONField()
    made_at = models.DateTimeField(default=timezone.now)
    # CSV with a row for each exam. It is kept because the library goes on changing.
    table = models.TextField()
