"""The sealed records of painted pixels and of corrected outcomes."""

from django.db import models
from django.utils import timezone

from cases.models.library import Exam, Image, new_key
from readerstudy.audit.models import Record


class Masking(Record):
    """One stored image took another's place. Whatever cites the old hash gets the new pixels."""

    FORMATS = {1: ("image_id", "old_sha256", "new_sha256", "regions", "made_at")}

    image = models.ForeignKey(Image, models.PROTECT, related_name="maskings")
    old_sha256 = models.CharField(max_length=64, unique=True)
    new_sha256 = models.CharField(max_length=64)
    # Each has the fields of `imaging.facts.Box`.
    regions = models.JSONField()
    made_at = models.DateTimeField(default=timezone.now)


class OutcomeCorrection(Record):
    """What its event may not say: those who may read the trail may not see the truth."""

    FORMATS = {1: ("exam_id", "old", "new", "reason", "made_by", "made_at", "salt")}

    exam = models.ForeignKey(Exam, models.PROTECT, related_name="corrections")
    # Empty for none.
    old = models.CharField(max_length=10, blank=True)
    new = models.CharField(max_length=10, blank=True)
    reason = models.TextField()
    made_by = models.CharField(max_length=150)
    made_at = models.DateTimeField(default=timezone.now)
    # The trail holds this row's hash, and outcomes are few enough to guess.
    salt = models.CharField(max_length=64, default=new_key)

    class Meta:
        ordering = ["pk"]
