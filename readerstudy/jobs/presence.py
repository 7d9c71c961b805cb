"""Workers say that they are there, for the status page and for health checks."""

import os
import shutil
import socket
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from readerstudy.jobs.models import Worker
from readerstudy.version import VERSION

REPORT_SECONDS = 15
FORGOTTEN_AFTER = timedelta(days=1)


class Presence:
    def __init__(self, queues: Sequence[str], concurrency: int) -> None:
        self.queues = queues
        self._name: dict[str, Any] = {"host": socket.gethostname(), "process": os.getpid()}
        self._facts = {
            "queues": list(queues),
            "concurrency": concurrency,
            "version": VERSION,
            "started_at": timezone.now(),
        }
        self._due = 0.0

    def report(self) -> None:
        """Writes only when a report is due."""
        if time.monotonic() < self._due:
            return
        now = timezone.now()
        latest = {"seen_at": now, "free_bytes": shutil.disk_usage(settings.HOME).free}
        Worker.objects.update_or_create(self._facts | latest, **self._name)
        Worker.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()
        self._due = time.monotonic() + REPORT_SECONDS

    def leave(self) -> None:
        Worker.objects.filter(**self._name).delete()


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - Worker.SILENCE)
