"""The draw, and the copy of each drawn case that opening the study makes."""

from typing import Any

from django.db import models

from cases.models import Case, Exam
from readerstudy.audit.models import Record
from readerstudy.repeated import Repeated
from studies.models.study import Study


class Sample(Record):
    """One draw, with all that is needed to replay it. A draft may redraw; the latest counts."""

    FORMATS = {1: ("study_id", "seed", "algorithm", "design", "pool", "drawn", "flow")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="samples")
    seed = models.CharField(max_length=64)
    algorithm = models.CharField(max_length=20)
    # The fields of `sampling.Design`.
    design = models.JSONField()
    # Every exam that could be drawn, as the fields of `sampling.Entry`.
    pool = models.JSONField()
    # For each stratum: its name, the number of women available, the exams drawn and the reserve.
    drawn = models.JSONField()
    # How the collection came down to the pool: a list of `cases.truth.eligibility.Step`.
    flow = models.JSONField(default=list)

    @property
    def exam_codes(self) -> list[str]:
        strata: list[dict[str, Any]] = self.drawn
        return [code for stratum in strata for code in stratum["exams"]]

    @property
    def reserve_codes(self) -> list[str]:
        strata: list[dict[str, Any]] = self.drawn
        return [code for stratum in strata for code in stratum["reserve"]]

    @property
    def tested_codes(self) -> list[str]:
        return [*self.exam_codes, *self.reserve_codes]

    @property
    def shown_codes(self) -> list[str]:
        """Every exam that a reader may come to see."""
        training = self.study.training
        return [*self.tested_codes, *(training.drawn if training else ())]

    def unapproved_contexts(self) -> models.QuerySet[Case]:
        """The cases whose text no person has checked yet."""
        cases = Case.objects.filter(exam__code__in=self.shown_codes, context_approved=False)
        return cases.exclude(context="")


class TrainingSet(Record):
    """One draw of cases to practise on. The latest counts, and an empty one means none."""

    FORMATS = {1: ("study_id", "seed", "algorithm", "design", "pool", "drawn")}

    study = models.ForeignKey(Study, models.PROTECT, related_name="training_sets")
    seed = models.CharField(max_length=64)
    algorithm = models.CharField(max_length=20)
    design = models.JSONField()
    pool = models.JSONField()
    # The codes of the exams.
    drawn = models.JSONField()


class StudyCase(Record):
    """What a reader or a scorer may be shown of a case."""

    class Kind(models.TextChoices):
        SAMPLE = "sample"
        # Read only once it replaces an excluded case.
        RESERVE = "reserve"
        TRAINING = "training"

    FORMATS = {
        1: (
            *("study_id", "code", "kind", "block", "half"),
            *("exam_id", "exam_code", "patient", "age", "context", "exams"),
        )
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="cases")
    # Such as C0037, in a random order. It is the same for all readers, so they never see it.
    code = models.CharField(max_length=20)
    kind = models.CharField(max_length=10, choices=Kind)
    # Its `scheduling.Cell`. A reserve case has none of its own, and a training case needs none.
    block = models.PositiveSmallIntegerField(null=True)
    half = models.PositiveSmallIntegerField(null=True)
    exam = models.ForeignKey(Exam, models.PROTECT, related_name="+")
    # The pseudonyms by which the draw knows the exam and the woman.
    exam_code = models.CharField(max_length=20)
    patient = models.CharField(max_length=20)
    age = models.PositiveSmallIntegerField(null=True)
    context = models.TextField(blank=True)
    # A list of `cases.presentation.ShownExam`: the case's own exam, then its priors.
    exams = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "code", name="one_case_per_code")]

    @property
    def hashes(self) -> list[str]:
        """Of its images, priors included. A reader knows an image by its index here."""
        return [image["sha256"] for exam in self.exams for image in exam["images"]]


def case_by_id(pk: int) -> StudyCase:
    return _case_by_id.models(pk)[0]


@Repeated
def _case_by_id(pk: int) -> models.QuerySet[StudyCase]:
    return StudyCase.objects.filter(pk=pk)


class Truth(Record):
    """What a reader must never learn of a case. Nothing in `viewer` may load it."""

    FORMATS = {1: ("case_id", "outcome", "stratum", "weight", "lesions", "attributes")}

    case = models.OneToOneField(StudyCase, models.PROTECT, related_name="truth")
    outcome = models.CharField(max_length=10)
    stratum = models.CharField(max_length=100)
    # Its cohort weight, times women available in the stratum over women drawn from it.
    weight = models.FloatField()
    # Each has side, kind, malignant, and where known the hash of an image and a box on it.
    lesions = models.JSONField(default=list)
    attributes = models.JSONField(default=dict)


class Lesson(Record):
    """The truth of a training case, which a reader is shown after answering it."""

    FORMATS = {1: ("case_id", "outcome", "lesions")}

    case = models.OneToOneField(StudyCase, models.PROTECT, related_name="lesson")
    outcome = models.CharField(max_length=10)
    lesions = models.JSONField()


class Correction(Record):
    """The library's newer truth of a case. The latest counts; stratum and weight stay as drawn."""

    FORMATS = {1: ("case_id", "outcome", "lesions", "attributes", "reason")}

    case = models.ForeignKey(StudyCase, models.PROTECT, related_name="corrections")
    outcome = models.CharField(max_length=10)
    lesions = models.JSONField()
    attributes = models.JSONField()
    reason = models.TextField()


class CaseExclusion(Record):
    """Takes a case from the queues and the analysis. Its reads are kept."""

    FORMATS = {1: ("case_id", "reason", "replacement_id")}

    case = models.OneToOneField(StudyCase, models.PROTECT, related_name="exclusion")
    reason = models.TextField()
    # The next reserve case of its stratum. It takes over the excluded one's cell.
    replacement = models.OneToOneField(
        StudyCase, models.PROTECT, null=True, related_name="replaces"
    )
