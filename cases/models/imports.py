"""Imports, and the link table: the one place that holds source names and identifiers."""

import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from cases.models.library import Collection, Image
from cases.models.search_keys import NAME_KEY, SEARCH_INDEXES
from readerstudy.jobs.models import Job


class Import(models.Model):
    class State(models.TextChoices):
        OPEN = "open"  # being put together, running, or stopped and resumable
        FINISHED = "finished"
        DISCARDED = "discarded"

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="imports")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # None until it is started.
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # What it added to the library, by the names in `importing.library.Change`.
    changes = models.JSONField(default=dict)
    # Table rows that matched no file.
    absent_rows = models.PositiveIntegerField(default=0)
    # How many of its exams have each outcome, with "" for none.
    outcomes = models.JSONField(default=dict)
    # Its job stores nothing; and what that found it would add, until the import is changed.
    dry_run = models.BooleanField(default=False)
    forecast = models.JSONField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("cases:import", args=[self.collection.scope.slug, self.pk])

    @property
    def staging(self) -> Path:
        """Where its uploads wait."""
        return Path(settings.HOME, "uploads", self.uid.hex)

    @property
    def files(self) -> "models.QuerySet[Link]":
        """Each file that it met, or that its dry run did."""
        return self.links.filter(kind=Link.Kind.TRIAL if self.dry_run else Link.Kind.FILE)

    @property
    def is_editable(self) -> bool:
        """Until it has stored something: after a dry run or a fault in a table, say."""
        idle = self.state == self.State.OPEN and not (self.job and self.job.is_active)
        return idle and not self.changes and not self.links.filter(kind=Link.Kind.FILE).exists()


class Link(models.Model):
    """Something handed to an import, or one file that it met. Only coordinators see these rows."""

    class Kind(models.TextChoices):
        PATH = "path"  # a folder, file or zip named by a command or a program
        FOLDER = "folder"  # a server folder named in the browser: nothing outside it is read
        UPLOAD = "upload"
        TABLE = "table"
        FILE = "file"
        TRIAL = "trial"  # a file as a dry run met it
        EXAM = "exam"  # a stored exam that only rows told of; its key is the exam's code

    class Fate(models.TextChoices):
        IMPORTED = "imported"
        ASIDE = "aside", "Set aside"
        PRESENT = "present", "Already there"
        REFUSED = "refused"
        IGNORED = "ignored", "Not an image"

    SOURCES = (Kind.PATH, Kind.FOLDER, Kind.UPLOAD)
    REMOVABLE = (Kind.TABLE, Kind.FOLDER, Kind.PATH)

    run = models.ForeignKey(Import, models.PROTECT, related_name="links", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    # Tells it from the import's other rows, so that nothing is added or handled twice.
    key = models.CharField(max_length=32)
    name = models.TextField()
    # Where a source or table lies on the server.
    path = models.TextField(blank=True)
    size = models.BigIntegerField(default=0)
    # A table's bytes, until the import ends.
    data = models.BinaryField(default=b"")
    # A table's `mapping.description.TableMapping`, once a person or the import's start fixes it.
    mapping = models.JSONField(null=True)

    # A file's woman and exam, as the table or the header calls them.
    patient = models.TextField(blank=True)
    exam = models.TextField(blank=True)
    fate = models.CharField(max_length=10, choices=Fate, blank=True)
    # Why a file was refused or set aside; of a table, its fault or what was left unused.
    reason = models.TextField(blank=True)
    image = models.ForeignKey(Image, models.PROTECT, null=True, related_name="links")
    # What a dry run would store a file as, such as "L CC".
    slot = models.CharField(max_length=10, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("run", "kind", "key", name="one_link_per_key")]
        indexes = [
            *SEARCH_INDEXES,
            models.Index("run", "kind", "fate", NAME_KEY, name="link_by_fate"),
            models.Index(
                "run",
                "kind",
                "fate",
                NAME_KEY,
                name="link_remarked",
                condition=~models.Q(reason=""),
            ),
        ]


class SavedMapping(models.Model):
    """How the collection reads every table with these columns."""

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="mappings")
    # HMACs: of the columns' names; and of the file's name, if it holds for no other file.
    header = models.CharField(max_length=32)
    only_for = models.CharField(max_length=32, blank=True)
    # The fields of `mapping.description.TableMapping`.
    mapping = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "collection", "header", "only_for", name="one_mapping_per_header"
            )
        ]
