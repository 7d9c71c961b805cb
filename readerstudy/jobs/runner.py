"""Runs one job to its end."""

import logging
import threading
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

from django.db import Error, connection
from django.db.models import F
from django.utils import timezone

from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import HEARTBEAT_SECONDS, Claim, ClaimLostError, UnfitError
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job
from readerstudy.outages import DATABASE_AWAY, DISK_FULL, Outage, has_room, outage_of

logger = logging.getLogger(__name__)


def run_job(job_id: int, *, patient: bool = False) -> None:
    """Do nothing unless the job is queued, so a second delivery is harmless."""
    if claim := Claim.take(job_id):
        run_claim(claim, alone=True, patient=patient)


def run_claim(claim: Claim, *, alone: bool, patient: bool = False) -> bool:
    """False if this process proved unfit for the job, which then fails if it is `alone`.

    In an outage a worker is `patient`, and the job waits. A command's job fails, since a person
    or a script is waiting for the answer.
    """
    ended = threading.Event()
    threading.Thread(target=_beat, args=(claim, ended), daemon=True).start()
    try:
        with suppress(ClaimLostError):
            _work(claim, patient)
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


def _work(claim: Claim, patient: bool) -> None:
    job = claim.job
    try:
        kind_named(job.kind).work(claim)
        claim.update(state=Job.State.DONE, finished_at=timezone.now())
    except ClaimLostError:
        raise
    except KeyboardInterrupt:
        _stop(claim, Job.State.CANCELLED)
        raise
    except Exception as error:
        # On a full disk a program that the job ran may fail in any way.
        outage = outage_of(error) or (None if has_room() else DISK_FULL)
        if outage is DATABASE_AWAY:
            connection.close()
        if outage and patient:
            _wait(claim, outage)
        elif outage:
            _stop(claim, Job.State.FAILED, f"{outage.words} Then resume.")
        elif isinstance(error, UnfitError):
            raise
        else:
            _stop(claim, Job.State.FAILED, _explain(error, job))


def _wait(claim: Claim, outage: Outage) -> None:
    """The sweep delivers the job again, also if it cannot be told now: it finds it silent."""
    logger.warning("Job %s waits. %s", claim.job.pk, outage.words)
    # A job may itself crash the database, or need more than is free. It must not do so for ever.
    suspect = outage is DATABASE_AWAY or (outage is DISK_FULL and has_room())
    with suppress(Error):
        if claim.joined:
            claim.update(outage=outage.words)
        else:
            claim.update(
                state=Job.State.QUEUED, outage=outage.words, stalls=F("stalls") + int(suspect)
            )


def _stop(claim: Claim, state: str, error: str = "") -> None:
    job = claim.job
    with claim.batch():
        claim.update(state=state, error=error, finished_at=timezone.now())
        trail.record(job.scope, f"{job.kind} {state}", by=job.actor, subject=f"job {job.pk}")


def _explain(error: Exception, job: Job) -> str:
    if isinstance(error, RefusedError):
        return str(error)
    if isinstance(error, BrokenProcessPool):
        return "One of its processes died, perhaps for lack of memory. Resume it."
    logger.error("Job %s failed.", job.pk, exc_info=error)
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
            except Error:
                connection.close()  # the next beat connects again
    connection.close()
