from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.permissions import require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.delivery import deliver
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job

State = Job.State

# Sent with `job` while its scope is held. A receiver refuses by raising RefusedError.
resuming = Signal()


@transaction.atomic
def start_job(*, kind: str, scope: Scope, subject_id: int, by: Actor) -> Job:
    """Queue a job. The action that calls this records the event."""
    require(by, kind_named(kind).permission_in(scope), scope)
    user = by if isinstance(by, User) else None
    job = Job.objects.create(
        kind=kind, scope=scope, subject_id=subject_id, user=user, username=by.username
    )
    deliver(job)
    return job


@transaction.atomic
def cancel_job(*, job: Job, by: Actor) -> None:
    _move(job, Job.ACTIVE, by, state=State.CANCELLED, error="", finished_at=timezone.now())
    trail.record(job.scope, f"{job.kind} cancelled", by=by, subject=f"job {job.pk}")


@transaction.atomic
def resume_job(*, job: Job, by: Actor) -> None:
    fresh = {"error": "", "outage": "", "stalls": 0, "finished_at": None}
    _move(job, Job.STOPPED, by, state=State.QUEUED, heartbeat=timezone.now(), **fresh)
    resuming.send(Job, job=job)
    trail.record(job.scope, f"{job.kind} resumed", by=by, subject=f"job {job.pk}")
    deliver(job)


def _move(job: Job, origins: tuple[Job.State, ...], by: Actor, **columns: object) -> None:
    require(by, kind_named(job.kind).permission_in(job.scope), job.scope)
    job.scope.hold()
    moved = Job.objects.filter(pk=job.pk, state__in=origins).update(**columns)
    job.refresh_from_db()
    if not moved:
        raise RefusedError(f"This {job.kind} is already {job.state}.")
