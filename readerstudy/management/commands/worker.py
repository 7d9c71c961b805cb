from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from readerstudy.commands import SiteCommand
from readerstudy.errors import RefusedError
from readerstudy.jobs.agreement import require_site_key, require_usable_storage
from readerstudy.jobs.worker import CONCURRENCY, QUEUES, run_worker


class Command(SiteCommand):
    help = "Run a Celery worker on REDIS_URL, with the sweep that requeues stalled jobs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", action="append", choices=QUEUES, help="default: all")
        parser.add_argument("--concurrency", type=int, default=CONCURRENCY, help="jobs at once")

    def handle(self, *args: Any, queue: list[str] | None, concurrency: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise RefusedError("Set REDIS_URL. Without Redis, `serve` runs the jobs itself.")
        require_site_key()
        require_usable_storage()
        run_worker(queues=queue or QUEUES, concurrency=concurrency)
