"""Thresholds on a scorer's scale."""

from django.db import models
from django.utils import timezone

from cases.models import ClinicalRead, Collection
from readerstudy.audit.models import Record
from scoring.models.runs import ScoringRun


class OperatingPoint(Record):
    """The AI recalls at `threshold` or above."""

    FORMATS = {
        1: (
            *("collection_id", "scorer", "model", "run_id", "benchmark", "aim"),
            *("threshold", "women", "evidence", "description", "made_at"),
        )
    }

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="operating_points")
    scorer = models.CharField(max_length=100)
    # `contract.Identity.sha256`: a threshold means nothing on another model's scale.
    model = models.CharField(max_length=64)
    # The run that it was chosen on; None for a vendor's fixed threshold.
    run = models.ForeignKey(ScoringRun, models.PROTECT, null=True, related_name="+")
    # A `ClinicalRead.Role`, or empty.
    benchmark = models.CharField(max_length=10, blank=True)
    aim = models.CharField(max_length=40)
    threshold = models.FloatField()
    # The codes of the women whose scores chose it. No result may rest on them.
    women = models.JSONField(default=list)
    # The figures that it was chosen by.
    evidence = models.JSONField(default=dict)
    # How it came about, as a sentence for a methods section.
    description = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)

    @property
    def is_rule_out(self) -> bool:
        """For triage: a case below the threshold is ruled out, and people read the rest."""
        return self.aim.startswith("rule_out")

    @property
    def purpose(self) -> str:
        if self.is_rule_out:
            return "Rule-out triage"
        return ClinicalRead.Role(self.benchmark).label if self.benchmark else "Any benchmark"

    @property
    def label(self) -> str:
        return f"{self.purpose}: {self.threshold:.6g} (point {self.pk})"
