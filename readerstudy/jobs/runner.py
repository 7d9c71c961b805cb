"""Runs one job to its end."""

import errno
import logging
import threading
import traceback
from contextlib import suppress

from django.db import DatabaseError, connection
from django.utils import timezone

from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import HEARTBEAT_SECONDS, Claim, ClaimLostError, UnfitError
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job

logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    """Do nothing unless the job is queued, so a second delivery is harmless."""
    if claim := Claim.take(job_id):
        run_claim(claim, alone=True)


def run_claim(claim: Claim, *, alone: bool) -> bool:
    """False if this process proved unfit for the job, which then fails if it is `alone`."""
    ended = threading.Event()
    threading.Thread(target=_beat, args=(claim, ended), daemon=True).start()
    try:
        with suppress(ClaimLostError):
            _work(claim)
    except UnfitError as error:
        ended.set()
        with suppress(ClaimLostError):
            _decline(claim, str(error), alone)
        return False
    finally:
        ended.set()
    return True


def _decline(claim: Claim, why: str, alone: bool) -> None:
    if claim.joined:
        return
    if alone:
        _stop(claim, Job.State.FAILED, why)
    else:
        # A worker that fits clears it. If none comes, the sweep fails the job with it.
        claim.update(error=why)


def _work(claim: Claim) -> None:
    job = claim.job
    try:
        kind_named(job.kind).work(claim)
    except (ClaimLostError, UnfitError):
        raise
    except KeyboardInterrupt:
        _stop(claim, Job.State.CANCELLED)
        raise
    except Exception as error:
        _stop(claim, Job.State.FAILED, _explain(error, job))
    else:
        claim.update(state=Job.State.DONE, finished_at=timezone.now())


def _stop(claim: Claim, state: str, error: str = "") -> None:
    job = claim.job
    with claim.batch():
        claim.update(state=state, error=error, finished_at=timezone.now())
        trail.record(job.scope, f"{job.kind} {state}", by=job.actor, subject=f"job {job.pk}")


def _explain(error: Exception, job: Job) -> str:
    if isinstance(error, RefusedError):
        return str(error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The server's disk is full. Free some space, then resume."
    # The error's own text may quote a source file's name, so only its place is logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Job %s raised %s at:\n%s", job.pk, type(error).__name__, place)
    return (
        f"It stopped on an unexpected {type(error).__name__}. What was finished is kept. Resume "
        f"it; if it fails again, the server's log has the details under job {job.pk}."
    )


def _beat(claim: Claim, ended: threading.Event) -> None:
    with suppress(ClaimLostError):
        while not ended.wait(HEARTBEAT_SECONDS):
            try:
                if not claim.is_quiet:
                    claim.update()
            except DatabaseError:
                connection.close()  # the next beat connects again
    connection.close()
