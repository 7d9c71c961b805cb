"""The cases that stand for a collection, with their weights."""

from django.db import models
from django.utils import timezone

from cases.models.library import Collection
from readerstudy.audit.models import Record


class Cohort(Record):
    """One case for each woman, with weights that undo how they came to be chosen."""

    FORMATS = {
        1: (
            *("collection_id", "name", "seed", "algorithm", "design"),
            *("pool", "members", "groups", "flow", "made_at"),
        )
    }

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="cohorts")
    name = models.CharField(max_length=100)
    seed = models.CharField(max_length=64)
    algorithm = models.CharField(max_length=20)
    # The fields of `truth.cohorts.CohortDesign`.
    design = models.JSONField()
    # Every eligible exam, as [woman, exam, outcome], and the codes of those chosen.
    pool = models.JSONField()
    members = models.JSONField()
    # For each outcome, the fields of `truth.cohorts.Group`.
    groups = models.JSONField()
    # The steps of a flow diagram: each has a reason, and the exams and women left after it.
    flow = models.JSONField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "name", name="one_cohort_per_name")]
