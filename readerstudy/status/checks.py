"""Each check gives None if its part works, or else the fault and the way out."""

import shutil
import socket
from collections.abc import Callable
from contextlib import suppress

import redis
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import Error, connection

from readerstudy.jobs.models import Job
from readerstudy.jobs.presence import living_workers
from readerstudy.jobs.worker import QUEUES

Check = Callable[[], str | None]

BROKER_SECONDS = 2
# A day of reading needs a few megabytes, and an import many gigabytes.
LOW_DISK_BYTES = 10**9


def database() -> str | None:
    try:
        Job.objects.exists()
    except Error:
        connection.close()
        return "The database does not answer. Check its server, and run “readerstudy setup”."
    return None


def storage() -> str | None:
    try:
        # An absent folder is an answer too, and costs nothing to list.
        with suppress(FileNotFoundError):
            default_storage.listdir("health")
    except OSError:
        return "The store of images does not answer, so nobody can read."
    return None


def broker() -> str | None:
    if not settings.REDIS_URL:
        return None
    limits = {"socket_connect_timeout": BROKER_SECONDS, "socket_timeout": BROKER_SECONDS}
    try:
        with redis.Redis.from_url(settings.REDIS_URL, **limits) as server:
            server.ping()
    except redis.RedisError:
        return "Redis does not answer. Reading goes on, and jobs wait until it is back."
    return None


def workers() -> str | None:
    served = {queue for worker in living_workers() for queue in worker.queues}
    if unserved := [queue for queue in QUEUES if queue not in served]:
        names = " or the ".join(unserved)
        return f"No worker serves the {names} queue, so its jobs wait. Start “readerstudy worker”."
    return None


def worker_here() -> str | None:
    here = living_workers().filter(host=socket.gethostname())
    return None if here.exists() else "No worker on this host has reported in the last minute."


def disk() -> str | None:
    of_workers = living_workers().values_list("free_bytes", flat=True)
    if min([shutil.disk_usage(settings.HOME).free, *of_workers]) < LOW_DISK_BYTES:
        return "A data folder has under 1 GB free. A full disk stops reading and jobs."
    return None


# What a reader needs. A load balancer must not take the site away for less.
FOR_READING = (database, storage)
EVERYTHING = (*FOR_READING, broker, workers, disk)
_NEED_DATABASE = (workers, worker_here, disk)


def run(checks: tuple[Check, ...]) -> dict[str, str | None]:
    """By the check's name. Those that need the database are left out while it is away."""
    found: dict[str, str | None] = {}
    for check in checks:
        if not (found.get("database") and check in _NEED_DATABASE):
            found[check.__name__] = check()
    return found
