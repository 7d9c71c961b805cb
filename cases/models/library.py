"""The library: women, their exams and images, and what is known of their outcomes."""

import hashlib
import hmac
import secrets

from django.db import models

from readerstudy.accounts.models import Scope


def new_key() -> str:
    return secrets.token_hex(32)


class Collection(models.Model):
    scope = models.OneToOneField(Scope, models.PROTECT, related_name="collection")
    # Codes, new UIDs, date shifts and duplicate keys are HMACs under this key.
    key = models.CharField(max_length=64, default=new_key)
    # Phantoms, not patients. Every page and export of its studies says so.
    synthetic = models.BooleanField(default=False)
    # The public sets that its images come from, if any. A scorer may have learned from those.
    sources = models.JSONField(default=list)
    # Those that were taken off that list again.
    former_sources = models.JSONField(default=list)
    # Where outcomes are derived: how long after an exam a biopsy counts for it, and how much
    # later a screen must come for an exam without a biopsy to be normal.
    window_months = models.PositiveSmallIntegerField(default=27)
    follow_up_months = models.PositiveSmallIntegerField(default=21)

    # Set by `tally` when it has given out counts that a job is bringing up to date.
    is_being_counted = False

    def get_absolute_url(self) -> str:
        return self.scope.get_absolute_url()

    @property
    def ever_sources(self) -> list[str]:
        """What an overlap is judged by: only a signature lifts one, and an edit never does."""
        return [*self.sources, *self.former_sources]

    def pseudonym(self, *parts: str) -> str:
        message = "\0".join(parts).encode()
        return hmac.new(bytes.fromhex(self.key), message, hashlib.sha256).hexdigest()


class Split(models.TextChoices):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Patient(models.Model):
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="patients")
    # A pseudonym that tells nothing of the source identifier or of the order of import.
    code = models.CharField(max_length=20)
    split = models.CharField(max_length=10, choices=Split, blank=True)
    # Her last screen that a table tells of, shifted like her exams. Its images need not be here.
    followed_until = models.DateField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("collection", "code", name="one_patient_per_code")]


class Exclusion(models.TextChoices):
    """Why an exam cannot be a case, in the order of a flow diagram."""

    IMPORTING = "importing", "An unfinished import may change its outcome"
    WORK_UP = "work_up", "Not a screening exam"
    TECHNICAL = "technical", "Technical recall"
    EARLIER_CANCER = "earlier_cancer", "Cancer diagnosed before the exam"
    UNDATED = "undated", "No date to count the window from"
    PATHOLOGY = "pathology", "Pathology waits for a person"
    CONFLICT = "conflict", "Given outcome contradicts the biopsies"
    FOLLOW_UP = "follow_up", "Not enough follow-up"


class Exam(models.Model):
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="exams")
    code = models.CharField(max_length=20, unique=True)
    # Shifted by the same number of days for all of a woman's exams.
    date = models.DateField(null=True)
    # In years, capped at 90.
    age = models.PositiveSmallIntegerField(null=True)
    # A table calls it diagnostic, so it is neither a case nor a prior.
    work_up = models.BooleanField(default=False)
    # Kept up to date by `truth.outcomes.refresh_outcomes`.
    exclusion = models.CharField(max_length=20, choices=Exclusion, blank=True)


class Image(models.Model):
    class Use(models.TextChoices):
        STANDARD = "standard"  # a CC or MLO for the four slots
        EXTRA = "extra"  # another screening view, such as XCCL
        ASIDE = "aside"  # kept, but never shown to a reader or a scorer

    exam = models.ForeignKey(Exam, models.PROTECT, related_name="images")
    # Of the stored DICOM file; `cases.store` finds the file by it.
    sha256 = models.CharField(max_length=64, db_index=True)
    # An HMAC of the source's pixels alone, to find duplicates. Masking leaves it as it is.
    pixel_key = models.CharField(max_length=64, db_index=True)
    # Of the source's pixels too, but the same in every collection: see `cases.twins`.
    fingerprint = models.CharField(max_length=32, blank=True, default="")
    # An HMAC of the source's UIDs, by which a later import knows the image from its header.
    source_key = models.CharField(max_length=32, db_index=True, blank=True)
    # An HMAC of its source's SOP Instance UID alone, to find one that other pixels have too.
    uid_key = models.CharField(max_length=32, db_index=True, blank=True)
    # HMACs by which a vendor's results find it: of its source's Study Instance UID and accession
    # number, and of the SOP Instance UID of the For Processing image that it was made from.
    study_key = models.CharField(max_length=32, blank=True, default="")
    accession_key = models.CharField(max_length=32, blank=True, default="")
    raw_key = models.CharField(max_length=32, blank=True, default="")
    # Its header says that its pixels do not lie where that image's do.
    moved_from_raw = models.BooleanField(default=False)
    use = models.CharField(max_length=10, choices=Use)
    aside_reason = models.CharField(max_length=200, blank=True)
    side = models.CharField(max_length=1, blank=True)
    view = models.CharField(max_length=20, blank=True)
    modifiers = models.JSONField(default=list)
    rows = models.PositiveIntegerField()
    columns = models.PositiveIntegerField()
    # The fields of `imaging.facts.Hanging` and `Spacing`.
    hanging = models.JSONField()
    spacing = models.JSONField(null=True)
    lossy = models.BooleanField(default=False)
    machine = models.CharField(max_length=130, blank=True)
    # A person has seen that it hangs rightly and shows no text.
    checked = models.BooleanField(default=False)
    # A person set it aside, and may take that back.
    excluded = models.BooleanField(default=False)
    # A person changed its side or view, so its source file says otherwise.
    relabelled = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["fingerprint"], name="image_fingerprint")]


class Case(models.Model):
    """An exam that can be read, with the text that a reader may be shown beside it."""

    exam = models.OneToOneField(Exam, models.PROTECT, related_name="case")
    context = models.TextField(blank=True)
    # A person has checked that the text gives away neither a result nor an identity.
    context_approved = models.BooleanField(default=False)


class Outcome(models.Model):
    """The truth. An exam without one can only serve as a prior."""

    class Value(models.TextChoices):
        NORMAL = "normal", "Normal"
        BENIGN = "benign", "Benign biopsy"
        CANCER = "cancer", "Cancer"
        NEGATIVE = "negative", "No cancer, biopsy unknown"

    exam = models.OneToOneField(Exam, models.PROTECT, related_name="outcome")
    value = models.CharField(max_length=10, choices=Value)
    # From biopsies and follow-up, and not given by a table. It follows them when they change.
    derived = models.BooleanField(default=False)
