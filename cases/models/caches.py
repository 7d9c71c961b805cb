"""The caches behind the library's filters and counts."""

from django.db import models

from cases.models.library import Collection


class ExamSet(models.Model):
    """The exams that share a trait, such as one outcome. `browsing.index` keeps it."""

    collection = models.ForeignKey(
        Collection, models.PROTECT, related_name="exam_sets", db_index=False
    )
    facet = models.CharField(max_length=20)
    value = models.CharField(max_length=300)
    # Deflated, little-endian: bit n is set if the exam with id n is a member.
    bits = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint("collection", "facet", "value", name="one_exam_set_per_trait")
        ]


class Tally(models.Model):
    """A cache: counts over a whole collection, good until its trail moves on."""

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="tallies")
    name = models.CharField(max_length=100)
    # The length of the collection's trail when they were counted.
    events = models.PositiveIntegerField()
    # JSON, as text so that the order of keys is kept.
    counts = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("collection", "name", name="one_tally_per_name")]
