"""Requeues jobs whose worker died, whose message was lost, or that wait for an outage to end."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from readerstudy.audit import trail
from readerstudy.jobs.claim import SILENCE
from readerstudy.jobs.delivery import deliver
from readerstudy.jobs.models import Job

MAX_STALLS = 5

# Sent by every worker after each sweep, for the periodic work of the packages above.
swept = Signal()

GIVEN_UP = (
    f"Its worker died, or lost the database, {MAX_STALLS} times without progress, perhaps for lack "
    "of memory. Look at the worker's log, then resume."
)


def sweep() -> None:
    now = timezone.now()
    silent = Job.objects.filter(heartbeat__lt=now - SILENCE)
    for job in list(silent.filter(state__in=Job.ACTIVE)):
        # Each update is conditional, so any number of workers may sweep at once.
        unchanged = silent.filter(pk=job.pk, state=job.state)
        stalled = job.state == Job.State.RUNNING
        if stalled and (job.error or job.stalls + 1 >= MAX_STALLS):
            _give_up(job, unchanged, job.error or GIVEN_UP)
        elif job.stalls >= MAX_STALLS:
            why = f"It stopped {MAX_STALLS} times without progress. {job.outage} Then resume."
            _give_up(job, unchanged, why)
        elif unchanged.update(
            state=Job.State.QUEUED, heartbeat=now, stalls=F("stalls") + int(stalled)
        ):
            deliver(job)
    # A receiver's error is logged, and must not end the sweeping.
    swept.send_robust(Job)


@transaction.atomic
def _give_up(job: Job, unchanged: QuerySet[Job], why: str) -> None:
    job.scope.hold()
    if unchanged.update(state=Job.State.FAILED, error=why, finished_at=timezone.now()):
        trail.record(job.scope, f"{job.kind} failed", by=job.actor, subject=f"job {job.pk}")
