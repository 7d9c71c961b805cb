"""A scorer's runs and their scores."""

from django.db import models
from django.utils import timezone

from readerstudy.accounts.models import Scope
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job


class ScoringRun(Record):
    """One scorer, as it was when the run began, over a fixed list of cases."""

    FORMATS = {1: ("scope_id", "scorer", "identity", "inputs", "started_at")}

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="scoring_runs")
    # The name that the server's settings give the scorer.
    scorer = models.CharField(max_length=100)
    # The fields of `contract.Identity`.
    identity = models.JSONField()
    # For each case: its code, age and images. Nothing else ever reaches the scorer.
    inputs = models.JSONField()
    started_at = models.DateTimeField(default=timezone.now)

    @property
    def job(self) -> Job:
        return Job.objects.get(kind="scoring run", subject_id=self.pk)


class Score(Record):
    """The result for one case: a score, or why there is none."""

    FORMATS = {1: ("run_id", "case", "score", "breasts", "marks", "members", "failure")}

    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="scores")
    case = models.CharField(max_length=20)
    score = models.FloatField(null=True)
    # By side.
    breasts = models.JSONField(default=dict)
    # Each has the image's hash, a box in stored pixels and a score.
    marks = models.JSONField(default=list)
    members = models.JSONField(default=dict)
    failure = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("run", "case", name="one_score_per_case")]


class RunLog(models.Model):
    """What the scorer printed during one batch."""

    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="logs")
    text = models.TextField()
