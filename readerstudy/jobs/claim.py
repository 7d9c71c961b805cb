"""One attempt's hold on a job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Job
from readerstudy.outages import DISK_FULL, OutageError, has_room

PROGRESS_SECONDS = 0.4
HEARTBEAT_SECONDS = 5
# Six missed heartbeats, and longer than a wait for SQLite's lock.
SILENCE = timedelta(seconds=30)
# A stage must have run for so long before its pace tells its end.
PACE_SECONDS = 2


class ClaimLostError(Exception):
    """The job was cancelled, or handed to a later attempt."""


class UnfitError(RefusedError):
    """This worker cannot help with a shared job. Another may be able to."""


class Claim:
    def __init__(self, job: Job, *, joined: bool = False) -> None:
        self.job = job
        # Another process took the job, and this one shares its attempt.
        self.joined = joined
        # A joiner gives no heartbeat before its first write, so that a worker that dies while
        # getting ready, again and again, counts as stalling. Unless the job is waiting for it.
        self.is_quiet = joined and not job.error
        # Set from another thread, to make the work stop as if it had lost the job.
        self.dropped = False
        self._reported = ("", 0.0)
        # The count and the time at which this claim first saw the stage.
        self._began = (0, 0.0)

    @classmethod
    def take(cls, job_id: int) -> "Claim | None":
        """Of all who try at once, one gets the job."""
        with transaction.atomic():
            taken = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
                state=Job.State.RUNNING,
                attempt=F("attempt") + 1,
                heartbeat=timezone.now(),
                ends_at=None,
            )
            return cls(Job.objects.select_related("scope").get(pk=job_id)) if taken else None

    def update(self, **columns: Any) -> None:
        """Write to the job's row if this attempt still holds it, or else raise."""
        alive = {"heartbeat": timezone.now(), "error": "", "outage": ""}
        if not self._held().update(**alive | columns):
            raise ClaimLostError
        self.is_quiet = False

    def require_held(self) -> None:
        """Raise if the job was cancelled or handed on. It writes nothing."""
        if not self._held().exists():
            raise ClaimLostError

    def _held(self) -> QuerySet[Job]:
        if self.dropped:
            raise ClaimLostError
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    @contextmanager
    def batch(self, *, advances: bool = True) -> Iterator[None]:
        """A transaction that only the live attempt can open. Keep it short: readers wait on it.

        One that every attempt repeats `advances` nothing, and must not hide that they all die.
        """
        with transaction.atomic():
            # Always the scope before the job, as in every action, so that none can deadlock.
            self.job.scope.hold()
            self.update(stalls=0 if advances else F("stalls"))
            yield

    def progress(self, stage: str, done: int = 0, total: int = 0, *, now: bool = False) -> None:
        """Cheap enough to call for every item, unless `now`.

        Raises once the job is cancelled, and before it takes the readers' last room on the disk.
        """
        last_stage, last_time = self._reported
        due = time.monotonic() - last_time > PROGRESS_SECONDS
        if stage != last_stage or done < self._began[0]:
            self._began = (done, time.monotonic())
        if now or due or stage != last_stage or done == total > 0:
            if not has_room():
                raise OutageError(DISK_FULL)
            gained, spent = done - self._began[0], time.monotonic() - self._began[1]
            ends_at = None
            if gained and done < total and spent > PACE_SECONDS:
                ends_at = timezone.now() + timedelta(seconds=spent * (total - done) / gained)
            self.update(stage=stage, done=done, total=total, ends_at=ends_at)
            self._reported = (stage, time.monotonic())
