"""Uploading a table, analysing it and deleting it. Only its owner ever reaches it."""

import hashlib
from dataclasses import asdict

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone
from isal import isal_zlib

from analysis.models import TableAnalysis, UploadedTable
from analysis.table_analysis import Options
from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.permissions import require_manager
from readerstudy.audit import trail
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.delivery import deliver
from readerstudy.jobs.models import Job

JOB = "table analysis"
MB = 2**20
MAX_BYTES = 50 * MB
# For one account.
MAX_TABLES = 100
MAX_TOTAL_BYTES = 500 * MB
MAX_WAITING = 10
# For one table.
MAX_ANALYSES = 100


def tables_of(user: User) -> QuerySet[UploadedTable]:
    require_manager(user)
    return UploadedTable.objects.filter(owner=user).defer("content")


def analyses_of(user: User) -> QuerySet[TableAnalysis]:
    require_manager(user)
    own = TableAnalysis.objects.filter(table__owner=user)
    return own.select_related("table", "job").defer("table__content", "findings")


def upload_table(*, file: UploadedFile, options: Options, by: User) -> TableAnalysis:
    """Keep the file, unless this account has it already, and start an analysis of it."""
    require_manager(by)
    if (file.size or 0) > MAX_BYTES:
        raise RefusedError(
            f"The file is larger than {MAX_BYTES // MB} MB. Leave out the columns that the "
            "analysis does not need, or use the command `readerstudy analyze`."
        )
    data, name = file.read(), str(file.name)[-200:]
    # Before the transaction, so that nobody waits for it.
    sha256, content = hashlib.sha256(data).hexdigest(), isal_zlib.compress(data)
    with transaction.atomic():
        site = _held_site()
        table = tables_of(by).filter(sha256=sha256, name=name).first()
        if table is None:
            _require_room(by, len(data))
            table = UploadedTable.objects.create(
                owner=by, name=name, sha256=sha256, size=len(data), content=content
            )
            # The site's trail is the administrators' to read, so it has neither name nor hash.
            trail.record(site, "table uploaded", by=by, subject=f"table {table.pk}")
        return start_table_analysis(table=table, options=options, by=by)


def _require_room(user: User, size: int) -> None:
    kept = tables_of(user).aggregate(count=Count("pk"), size=Sum("size", default=0))
    if kept["count"] >= MAX_TABLES or kept["size"] + size > MAX_TOTAL_BYTES:
        raise RefusedError(
            f"An account may keep {MAX_TABLES} files, and {MAX_TOTAL_BYTES // MB} MB in all. "
            "Delete one of yours first."
        )


@transaction.atomic
def start_table_analysis(*, table: UploadedTable, options: Options, by: User) -> TableAnalysis:
    """A double click starts one job."""
    site = _held_site()
    _require_own(table, by)
    waiting = analyses_of(by).filter(job__state__in=Job.ACTIVE)
    for one in waiting.filter(table=table):
        if Options(**one.options) == options:
            return one
    if waiting.count() >= MAX_WAITING:
        raise RefusedError(f"{MAX_WAITING} of your analyses are waiting. Let one finish first.")
    if table.analyses.count() >= MAX_ANALYSES:
        raise RefusedError(f"A file may have {MAX_ANALYSES} analyses. Delete one first.")
    # Not `start_job`, which asks for a permission in the scope. Here it is enough to be the owner.
    job = Job.objects.create(
        kind=JOB, scope=site, subject_id=table.pk, user=by, username=by.username
    )
    analysis = TableAnalysis.objects.create(table=table, job=job, options=asdict(options))
    trail.record(site, f"{JOB} started", by=by, subject=f"job {job.pk}")
    deliver(job)
    return analysis


@transaction.atomic
def delete_table(*, table: UploadedTable, by: User) -> None:
    site = _held_site()
    _require_own(table, by)
    _discard(table.analyses.all())
    trail.record(site, "table deleted", by=by, subject=f"table {table.pk}")
    UploadedTable.objects.filter(pk=table.pk).only("pk").delete()


@transaction.atomic
def delete_table_analysis(*, analysis: TableAnalysis, by: User) -> None:
    """With its last analysis the file goes too."""
    site, table = _held_site(), analysis.table
    _require_own(table, by)
    if not table.analyses.exclude(pk=analysis.pk).exists():
        return delete_table(table=table, by=by)
    _discard(table.analyses.filter(pk=analysis.pk))
    trail.record(site, f"{JOB} deleted", by=by, subject=f"job {analysis.job_id}")
    return None


def _held_site() -> Scope:
    site = Scope.site()
    site.hold()
    return site


def _require_own(table: UploadedTable, by: User) -> None:
    if not tables_of(by).filter(pk=table.pk).exists():
        raise NotAllowedError


def _discard(analyses: QuerySet[TableAnalysis]) -> None:
    active = Job.objects.filter(pk__in=analyses.values("job"), state__in=Job.ACTIVE)
    active.update(state=Job.State.CANCELLED, finished_at=timezone.now())
    analyses.delete()
