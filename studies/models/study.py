"""A study and its design."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models

from cases.models import Collection
from cases.presentation import MAX_PRIORS
from readerstudy.accounts.models import Scope
from readerstudy.audit.models import Record
from readerstudy.errors import RefusedError
from readerstudy.repeated import Repeated
from scoring.models import OperatingPoint, ScoringRun
from studies import scheduling
from studies.plan import Plan

if TYPE_CHECKING:
    from studies.models.sample import Sample, TrainingSet


class WrongStateError(RefusedError):
    code = "study_not_open"


def _between(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def default_plan() -> dict[str, Any]:
    return asdict(Plan())


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        LOCKED = "locked"

    scope = models.OneToOneField(Scope, models.PROTECT, related_name="study")
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="studies")
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    # Accuracy may be seen: the study was locked, or unblinded by a signature. Never undone.
    unblinded = models.BooleanField(default=False)

    # A reader who has done nothing for so long gets a mail; 0 for never.
    remind_days = models.PositiveSmallIntegerField(default=7)

    # The draft of the protocol. Once the study opens they repeat its latest version.
    design = models.CharField(
        max_length=20, choices=scheduling.DESIGNS, default=scheduling.STANDALONE
    )
    # Above 1, a split-plot study: each block of readers reads one block of cases.
    blocks = models.PositiveSmallIntegerField(default=1, validators=_between(1, 50))
    washout_days = models.PositiveSmallIntegerField(default=28, validators=_between(1, 365))
    instructions = models.TextField(blank=True, validators=[MaxLengthValidator(5000)])
    # Each has the fields of `questions.Question`.
    questions = models.JSONField(default=list)
    show_context = models.BooleanField(default=True)
    priors = models.PositiveSmallIntegerField(
        default=MAX_PRIORS, validators=_between(0, MAX_PRIORS)
    )
    # A recall needs a mark.
    localization = models.BooleanField(default=False)
    # The published study was read on 5-megapixel displays.
    min_megapixels = models.FloatField(default=5, validators=_between(0, 50))
    enforce_display = models.BooleanField(default=False)
    # What a reader needs: names from `Profile.QUALIFICATIONS`, and years of experience.
    required = models.JSONField(default=list)
    min_years = models.PositiveSmallIntegerField(default=0, validators=_between(0, 50))
    # A read that took less is pointed out to the team.
    fast_seconds = models.PositiveSmallIntegerField(default=5, validators=_between(0, 600))
    # The AI that starts to score when the study opens, and its recall threshold.
    scorer = models.CharField(max_length=100, blank=True)
    threshold = models.FloatField(null=True, blank=True)
    # What a draft's threshold was taken from. The opening passes it on to the `AttachedRun`.
    point = models.ForeignKey(OperatingPoint, models.PROTECT, null=True, related_name="+")
    # The fields of `plan.Plan`.
    plan = models.JSONField(default=default_plan)

    DRAFT_FIELDS = (
        *("design", "blocks", "washout_days", "instructions", "questions", "show_context"),
        *("priors", "localization", "min_megapixels", "enforce_display", "required"),
        *("min_years", "fast_seconds", "scorer", "threshold", "plan"),
    )

    def get_absolute_url(self) -> str:
        return self.scope.get_absolute_url()

    @property
    def protocol(self) -> "Protocol":
        for latest in _latest_protocol.models(self.pk):
            latest.study = self
            return latest
        raise Protocol.DoesNotExist

    @property
    def sample(self) -> "Sample | None":
        """The draw that counts. Its pool, which is large, loads only if it is used."""
        return self.samples.defer("pool").order_by("pk").last()

    @property
    def training(self) -> "TrainingSet | None":
        latest = self.training_sets.defer("pool").order_by("pk").last()
        return latest if latest and latest.drawn else None

    @property
    def is_aided(self) -> bool:
        return scheduling.AIDED in scheduling.arms(self.design)

    @property
    def ai(self) -> "AttachedRun | None":
        latest = self.attached_runs.select_related("run").defer("run__inputs").order_by("pk").last()
        return latest if latest and latest.run else None

    @property
    def compared(self) -> list["ComparedRun"]:
        """The models that are set beside the AI now, each by its latest row."""
        rows = self.compared_runs.select_related("run").defer("run__inputs").order_by("pk")
        return [row for row in {row.run_id: row for row in rows}.values() if row.active]

    def hold(self, *states: str) -> None:
        """Wait for other changes to the study, then refuse unless it is in one of `states`."""
        self.scope.hold()
        (now,) = _study_by_id.models(self.pk)
        for name in ("state", "unblinded", "point_id", *self.DRAFT_FIELDS):
            setattr(self, name, getattr(now, name))
        if self.state not in states:
            raise WrongStateError(
                {
                    "draft": "The study is not open yet.",
                    "open": "The study is open, so its protocol and sample are frozen.",
                    "locked": "The study is locked, so nothing in it can change.",
                }[self.state]
            )


@Repeated
def _study_by_id(pk: int) -> models.QuerySet[Study]:
    return Study.objects.filter(pk=pk)


class Protocol(Record):
    FORMATS = {1: ("study_id", "version", "content", "reason")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="protocols")
    version = models.PositiveIntegerField()
    # `studies.protocol.compose` says what it holds.
    content = models.JSONField()
    # Why the version before it was amended. Not for readers.
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("study", "version", name="one_protocol_version")]


@Repeated
def _latest_protocol(study: int) -> models.QuerySet[Protocol]:
    return Protocol.objects.filter(study=study).order_by("-version")[:1]


class Arm(Record):
    """A way of reading. Its code is the modality in the analysis, which leaves out training."""

    FORMATS = {1: ("study_id", "code", "aided")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="arms")
    code = models.CharField(max_length=20)
    aided = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "code", name="one_arm_per_code")]


class Round(Record):
    """One pass through the cases, in an order of its own. Training is round 0."""

    FORMATS = {1: ("study_id", "number")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="rounds")
    number = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "number", name="one_round_per_number")]


class Site(Record):
    """A place where readers work."""

    FORMATS = {1: ("study_id", "name")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="sites")
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint("study", "name", name="one_site_per_name")]

    def __str__(self) -> str:
        return self.name


class AttachedRun(Record):
    """Makes a scoring run the study's AI. The latest attachment counts."""

    FORMATS = {
        1: ("study_id", "run_id", "threshold"),
        2: ("study_id", "run_id", "threshold", "basis"),
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="attached_runs")
    # None leaves the study without an AI again.
    run = models.ForeignKey(ScoringRun, models.PROTECT, null=True, related_name="+")
    # The AI recalls at this score or above. Without one it has no sensitivity or specificity.
    threshold = models.FloatField(null=True)
    # The description of the operating point that gave the threshold; empty if it was typed.
    basis = models.TextField(blank=True, default="")


class ComparedRun(Record):
    """A further model, set beside the study's AI. The latest row for each run counts."""

    FORMATS = {1: ("study_id", "run_id", "threshold", "basis", "active")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="compared_runs")
    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="+")
    threshold = models.FloatField(null=True)
    basis = models.TextField(blank=True)
    # False takes it out of the comparison again.
    active = models.BooleanField()


class Release(Record):
    """Freezes the finished run that aided readers are shown. Their reading begins with it."""

    FORMATS = {1: ("study_id", "run_id", "threshold")}

    study = models.OneToOneField(Study, models.PROTECT, related_name="release")
    run = models.ForeignKey(ScoringRun, models.PROTECT, related_name="+")
    threshold = models.FloatField(null=True)
