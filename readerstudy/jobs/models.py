from datetime import timedelta

from django.db import models
from django.utils import timezone

from readerstudy.accounts.actors import Actor, Console
from readerstudy.accounts.models import Scope, User
from readerstudy.outages import DISK_FULL, has_room


class Job(models.Model):
    """Long work. The row is the truth; Celery only delivers its id."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)
    # Ended short of its work, and resumable.
    STOPPED = (State.FAILED, State.CANCELLED)

    kind = models.CharField(max_length=40)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="jobs")
    # The id of the row that the job works on: an import, a scoring run and so on.
    subject_id = models.BigIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    # Raised by each claim. Only the latest attempt may write.
    attempt = models.PositiveIntegerField(default=0)
    # Attempts in a row that died without storing anything.
    stalls = models.PositiveIntegerField(default=0)
    heartbeat = models.DateTimeField(default=timezone.now)
    stage = models.CharField(max_length=100, default="")
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    # When the stage will end, at its pace so far.
    ends_at = models.DateTimeField(null=True)
    # Why it failed. While it runs: why the worker that took it had to leave it to others.
    error = models.TextField(default="")
    # The cause of the outage that it last met, until it gets on again.
    outage = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # Who started it; `user` is None for the console.
    user = models.ForeignKey(User, models.PROTECT, null=True)
    username = models.CharField(max_length=150)

    @property
    def actor(self) -> Actor:
        return self.user or Console(self.username)

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_stopped(self) -> bool:
        return self.state in self.STOPPED

    @property
    def waits_for(self) -> str:
        """The outage that holds it up, in words."""
        if not self.is_active:
            return ""
        # With the database on the full disk, no worker could write down why it stopped.
        return self.outage or ("" if has_room() else DISK_FULL.words)

    @property
    def seconds_left(self) -> int | None:
        if self.state != self.State.RUNNING or self.ends_at is None:
            return None
        return max(0, round((self.ends_at - timezone.now()).total_seconds()))

    @property
    def time_left(self) -> str:
        """In words, and no finer than a guess deserves."""
        if (seconds := self.seconds_left) is None:
            return ""
        if seconds < 60:
            return "under a minute left"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


class Worker(models.Model):
    """A process that runs jobs, as it last described itself. No job depends on these rows."""

    # Four missed reports.
    SILENCE = timedelta(seconds=60)

    host = models.CharField(max_length=255)
    process = models.PositiveIntegerField()
    queues = models.JSONField()
    concurrency = models.PositiveIntegerField()
    version = models.CharField(max_length=40)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    # On the disk of its data folder.
    free_bytes = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("host", "process", name="one_row_per_worker")]

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at <= self.SILENCE


class Agreement(models.Model):
    """One row: what every process of the site must have been given. See `jobs.agreement`."""

    # An HMAC under the secret key.
    key = models.CharField(max_length=64)
    storage = models.TextField()
