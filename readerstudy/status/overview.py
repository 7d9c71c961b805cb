"""All that the status page and its endpoint show."""

import json
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit.models import Event
from readerstudy.jobs.models import Job, Worker
from readerstudy.status import checks
from readerstudy.version import VERSION

JOBS_SHOWN = 50
# A nightly backup, with time for it to run.
UNSAVED_LIMIT = timedelta(hours=36)


@dataclass(frozen=True)
class Backup:
    time: datetime
    by: str
    complete: bool
    fingerprint: str


@dataclass(frozen=True)
class Overview:
    version: str
    problems: list[str]
    workers: list[Worker]
    active_jobs: list[Job]
    # The newest, whatever their end.
    ended_jobs: list[Job]
    database: str
    database_bytes: int
    storage: str
    free_bytes: int
    disk_bytes: int
    last_backup: Backup | None
    # Events of collections and studies since the last backup began.
    unsaved_changes: int


def overview(*, by: Actor) -> Overview:
    site = Scope.site()
    require(by, Permission.MANAGE_ACCOUNTS, site)
    backup, begun = _last_backup(site)
    unsaved = Event.objects.filter(pk__gt=begun).exclude(scope=site)
    oldest = unsaved.order_by("pk").values_list("time", flat=True).first()
    workers = list(Worker.objects.order_by("host", "-started_at"))
    problems = [*checks.run(checks.EVERYTHING).values(), _of_backup(backup, oldest)]
    if any(worker.is_alive and worker.version != VERSION for worker in workers):
        problems.append("A worker runs another version than the web server. Upgrade both.")
    jobs = Job.objects.select_related("scope").order_by("-pk")
    disk = shutil.disk_usage(settings.HOME)
    return Overview(
        version=VERSION,
        problems=[problem for problem in problems if problem],
        workers=workers,
        active_jobs=list(jobs.filter(state__in=Job.ACTIVE)),
        ended_jobs=list(jobs.exclude(state__in=Job.ACTIVE)[:JOBS_SHOWN]),
        database=connection.display_name,
        database_bytes=_database_bytes(),
        storage="S3" if settings.S3 else "data folder",
        free_bytes=disk.free,
        disk_bytes=disk.total,
        last_backup=backup,
        unsaved_changes=unsaved.count(),
    )


def _last_backup(site: Scope) -> tuple[Backup | None, int]:
    """With the id of the event that began it: all that came before is in it."""
    events = site.events.order_by("-number")
    made = events.filter(action__in=("backup made", "incomplete backup made")).first()
    if made is None:
        return None, 0
    begun = events.filter(action="backup begun", number__lt=made.number)[0]
    fingerprint = json.loads(made.new)["fingerprint"]
    return Backup(begun.time, made.actor, made.action == "backup made", fingerprint), begun.pk


def _of_backup(backup: Backup | None, oldest_unsaved: datetime | None) -> str | None:
    if backup and not backup.complete:
        return "The last backup lacks stored files. “readerstudy verify” names them."
    if oldest_unsaved and timezone.now() - oldest_unsaved > UNSAVED_LIMIT:
        return (
            f"Work since {oldest_unsaved:%Y-%m-%d} is in no backup. "
            "Run “readerstudy backup” every night."
        )
    return None


def _database_bytes() -> int:
    if connection.vendor == "sqlite":
        return Path(connection.settings_dict["NAME"]).stat().st_size
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])
