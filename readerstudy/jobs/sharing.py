"""Shared jobs, which every worker of their queue helps with, and lengthy ones.

Each runs in a thread beside Celery's pool, so hours of scoring or training leave the pool free.
"""

import threading
from collections.abc import Collection

from django.conf import settings
from django.db import connection

from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_claim
from readerstudy.outages import has_room

LEAVING_SECONDS = 10

_lock = threading.Lock()
# By job id and attempt.
_working: dict[tuple[int, int], tuple[Claim, threading.Thread]] = {}
_declined: set[tuple[int, int]] = set()


def take(job: Job) -> None:
    """Start on a queued job. If this worker has no room for it, the sweep delivers it again."""
    with _lock:
        others = (claim.job for claim, _ in _working.values() if claim.job.pk != job.pk)
        if kind_named(job.kind).lengthy and any(kind_named(one.kind).lengthy for one in others):
            return
        if claim := Claim.take(job.pk):
            _start(claim)


def join_running(queues: Collection[str]) -> None:
    """Help with each shared job that another process has started."""
    if not has_room():
        return
    with _lock:
        running = list(Job.objects.filter(state=Job.State.RUNNING).select_related("scope"))
        _declined.intersection_update((job.pk, job.attempt) for job in running)
        for job in running:
            kind, key = kind_named(job.kind), (job.pk, job.attempt)
            if kind.shared and kind.queue in queues and key not in {*_working, *_declined}:
                _start(Claim(job, joined=True))


def leave() -> None:
    """As the worker stops: hand back what is in hand, for others to take at once."""
    with _lock:
        working = list(_working.values())
    for claim, _ in working:
        claim.dropped = True
    for _, thread in working:
        thread.join(LEAVING_SECONDS)


def _start(claim: Claim) -> None:
    thread = threading.Thread(target=_run, args=(claim,), daemon=True)
    _working[claim.job.pk, claim.job.attempt] = claim, thread
    thread.start()


def _run(claim: Claim) -> None:
    key, fits = (claim.job.pk, claim.job.attempt), True
    try:
        # Without Redis there is no other worker to wait for.
        fits = run_claim(claim, alone=not settings.REDIS_URL, patient=True)
    finally:
        connection.close()
        with _lock:
            del _working[key]
            if not fits:
                _declined.add(key)
