"""The Celery worker, alone or inside the web server's process."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection

from readerstudy.celery import app
from readerstudy.jobs import sharing
from readerstudy.jobs.presence import Presence
from readerstudy.jobs.sweep import sweep
from readerstudy.outages import outage_of

QUEUES = ("default", "gpu")
CONCURRENCY = 4
SWEEP_SECONDS = 5
logger = logging.getLogger(__name__)

# Threads, because heavy work runs in child processes, which the prefork pool forbids.
OPTIONS: dict[str, Any] = {"pool_cls": "threads", "without_gossip": True, "without_mingle": True}


def run_worker(*, queues: Sequence[str], concurrency: int) -> None:
    presence = Presence(queues, concurrency)
    stopped = _start_sweep(presence)
    try:
        app.Worker(
            queues=list(queues), concurrency=concurrency, prefetch_multiplier=1, **OPTIONS
        ).start()
    finally:
        stopped.set()
        sharing.leave()
        with suppress(DatabaseError):
            presence.leave()


def start_embedded_worker() -> None:
    _start_sweep(Presence(QUEUES, CONCURRENCY))
    # With a prefetch limit, the in-memory transport waits seconds between messages.
    worker = app.WorkController(
        queues=list(QUEUES), concurrency=CONCURRENCY, prefetch_multiplier=0, **OPTIONS
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()


def _start_sweep(presence: Presence) -> threading.Event:
    stopped = threading.Event()
    threading.Thread(target=_sweep_until, args=(stopped, presence), daemon=True).start()
    return stopped


def _sweep_until(stopped: threading.Event, presence: Presence) -> None:
    while not stopped.is_set():
        try:
            presence.report()
            sweep()
            sharing.join_running(presence.queues)
        except Exception as error:
            # Whatever it is: without the sweep, no job would ever be requeued.
            if outage := outage_of(error):
                logger.warning("The sweep will try again. %s", outage.words)
            else:
                logger.exception("The sweep failed, and will try again.")
            connection.close()
        stopped.wait(SWEEP_SECONDS)
