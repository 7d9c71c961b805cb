"""A scorer's runs and their scores."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from cases.models import Collection
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission
from readerstudy.audit.models import Record
from readerstudy.jobs.models import Job

JOB = "scoring run"
# Who may start, cancel and resume a run, and sign an override, by the kind of scope.
MAY_SCORE: dict[str, Permission] = {
    Scope.Kind.COLLECTION: Permission.MANAGE_COLLECTION,
    Scope.Kind.STUDY: Permission.CONCLUDE_STUDY,
}


class Runs(models.Manager["ScoringRun"]):
    def finished(self) -> models.QuerySet["ScoringRun"]:
        jobs = Job.objects.filter(kind=JOB, state=Job.State.DONE)
        return self.defer("inputs").filter(pk__in=jobs.values("subject_id"))


class ScoringRun(Record):
    """One scorer, as it was when the run began, over a fixed list of cases."""

    FORMATS = {
        1: ("scope_id", "scorer", "identity", "inputs", "started_at"),
        2: ("scope_id", "scorer", "identity", "inputs", "started_at", "trained_on", "splits"),
    }

    scope = models.ForeignKey(Scope, models.PROTECT, related_name="scoring_runs")
    # The name that the server's settings give the scorer.
    scorer = models.CharField(max_length=100)
    # The fields of `contract.Identity`.
    identity = models.JSONField()
    # The public sets that the scorer declared.
    trained_on = models.JSONField(default=list)
    # For each case of a study: its code, age and images. Nothing else ever reaches the scorer.
    # Empty for a collection, whose cases are too many for one value: see `Listing`.
    inputs = models.JSONField()
    # Of a collection; empty for all of it.
    splits = models.JSONField(default=list)
    started_at = models.DateTimeField(default=timezone.now)

    objects = Runs()

    def get_absolute_url(self) -> str:
        return reverse("scoring:run", args=[self.pk])

    @property
    def job(self) -> Job:
        return Job.objects.get(kind=JOB, scope=self.scope_id, subject_id=self.pk)

    @property
    def collection(self) -> Collection:
        return (self.scope.parent or self.scope).collection

    @property
    def is_finished(self) -> bool:
        """Each of its cases has a `Score`, and nothing can be added."""
        return self.job.state == Job.State.DONE


class Chunk(models.Model):
    """The cases for one call of the scorer, and which attempt has them in hand."""

    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="chunks")
    size = models.PositiveIntegerField()
    done = models.BooleanField(default=False)
    # Raised by each worker that takes it. Only the latest attempt may store scores.
    attempt = models.PositiveIntegerField(default=0)
    # None while nobody has it.
    heartbeat = models.DateTimeField(null=True)
    # Cases that its worker has got through so far, for the progress bar alone.
    passed = models.PositiveIntegerField(default=0)
    # Workers that fell silent with it in hand.
    deaths = models.PositiveSmallIntegerField(default=0)
    # Like `ScoringRun.inputs`.
    inputs = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["run", "id"], condition=models.Q(done=False), name="chunks_to_do")
        ]


class Listing(Record):
    """Seals the cases of a collection's run, which lie in its chunks."""

    FORMATS = {1: ("run_id", "cases", "sha256")}

    run = models.OneToOneField(ScoringRun, models.PROTECT, related_name="listing")
    cases = models.PositiveIntegerField()
    # See `chunks.seal`.
    sha256 = models.CharField(max_length=64)


class Runtime(Record):
    """What a worker scored on. A run has one for each kind of device, all of one precision."""

    FORMATS = {1: ("run_id", "details")}

    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="runtimes")
    # From `Offer.runtime`.
    details = models.JSONField()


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
        indexes = [
            models.Index(fields=["run", "case"], condition=models.Q(score=None), name="failures")
        ]


class RunLog(models.Model):
    """What the scorer printed during one batch."""

    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="logs")
    text = models.TextField()
