"""Tables of reads from elsewhere, and their analyses. No records: the owner may delete them."""

import json
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from readerstudy.accounts.models import User
from readerstudy.jobs.models import Job


class UploadedTable(models.Model):
    owner = models.ForeignKey(User, models.PROTECT, related_name="uploaded_tables")
    name = models.CharField(max_length=200)
    # Of the file as it was sent.
    sha256 = models.CharField(max_length=64)
    size = models.PositiveIntegerField()
    # Compressed by zlib. In the database, so that one transaction deletes all there is of it.
    content = models.BinaryField()
    uploaded_at = models.DateTimeField(default=timezone.now)


class TableAnalysis(models.Model):
    table = models.ForeignKey(UploadedTable, models.PROTECT, related_name="analyses")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    # The fields of `table_analysis.Options`.
    options = models.JSONField()
    software = models.CharField(max_length=40, blank=True)
    sentence = models.TextField(blank=True)
    # Why the table could not be analysed. It may quote cells, so it is not the job's error.
    problem = models.TextField(blank=True)
    # JSON of `upload.work.Findings`, as text: PostgreSQL would reorder its keys.
    findings = models.TextField(blank=True)

    def get_absolute_url(self) -> str:
        return reverse("analysis:table_analysis", args=[self.pk])

    @property
    def state(self) -> str:
        """The job's, or "refused"."""
        return "refused" if self.problem else "done" if self.sentence else self.job.state

    @cached_property
    def found(self) -> dict[str, Any]:
        """Empty until it is done."""
        found: dict[str, Any] = json.loads(self.findings or "{}")
        return found
