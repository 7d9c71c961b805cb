"""Putting an import of results together, previewing it, and confirming it."""

import secrets
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from cases.importing import staging
from cases.importing.actions import path_link
from cases.importing.uploads import DISK_FULL, RESERVE_BYTES, checked_name
from cases.models import Collection
from readerstudy import handover, tables
from readerstudy.accounts.actors import SYSTEM, Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from scoring import registry
from scoring.imported.columns import FIELDS
from scoring.imported.options import Label, Reading
from scoring.models import ResultFile, ResultImport

PREVIEW_JOB, STORING_JOB = "result preview", "result import"
MAX_TABLES = 20
MAX_UPLOAD_BYTES = 2 * 10**9
ABANDONED_AFTER = timedelta(days=7)
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
State = ResultImport.State


def _record(batch: ResultImport, action: str, by: Actor, **details: object) -> None:
    scope = batch.collection.scope
    trail.record(scope, action, by=by, subject=f"result import {batch.pk}", new=details)


def _hold(batch: ResultImport, by: Actor, *states: str) -> None:
    require(by, Permission.MANAGE_COLLECTION, batch.collection.scope)
    batch.collection.scope.hold()
    batch.refresh_from_db()
    if batch.state not in states:
        raise RefusedError(f"This import is already {batch.state}. Start a new one.")
    if batch.is_busy:
        raise RefusedError("This import is at work. Wait for it, or cancel it.")


def _forget_preview(batch: ResultImport) -> None:
    batch.lists.all().delete()
    batch.job, batch.summary, batch.problem = None, None, ""
    batch.save()


def open_results(*, collection: Collection, by: Actor) -> ResultImport:
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    long_ago = timezone.now() - ABANDONED_AFTER
    for old in ResultImport.objects.filter(state=State.OPEN, created_at__lt=long_ago):
        if not old.is_busy:
            discard_results(batch=old, by=SYSTEM)
    with transaction.atomic():
        batch = ResultImport.objects.create(collection=collection, reading=asdict(Reading()))
        _record(batch, "result import opened", by)
    return batch


def add_upload(
    *, batch: ResultImport, name: str, size: int, pieces: Iterable[bytes], by: Actor
) -> ResultFile:
    """Keep a table, a report or a zip of reports, under a neutral name.

    A table takes the place of one of the same name. The preview is what the trail records.
    """
    with transaction.atomic():
        _hold(batch, by, State.OPEN)
    name = checked_name(name)
    limit = tables.MAX_BYTES if _is_table(name) else MAX_UPLOAD_BYTES
    if size > limit:
        raise RefusedError(f"It is over the limit of {limit // 10**6:,} MB.")
    batch.staging.mkdir(mode=0o700, parents=True, exist_ok=True)
    if shutil.disk_usage(batch.staging).free < size + RESERVE_BYTES:
        raise RefusedError(DISK_FULL)
    path = batch.staging / secrets.token_hex(16)
    try:
        with path.open("wb") as file:
            for piece in pieces:
                if file.write(piece) and file.tell() > size:
                    break
        # Half a table would read as a whole one.
        if path.stat().st_size != size:
            raise RefusedError("The upload broke off. Choose the file again.")
        handover.send(path)
        added = _add(batch, name, path, size, by)
    except BaseException:
        handover.remove(path)
        raise
    handover.forget_copy(path)
    return added


def add_path(*, batch: ResultImport, path: Path, by: Actor) -> ResultFile:
    """Add any file or folder on the server. Only commands and programs may call this."""
    whole = Path(path_link(path).path)
    name = whole.name
    if batch.files.filter(name=name).exclude(path=str(whole)).exists():
        name = str(whole).lstrip("/")
    return _add(batch, name, whole, 0 if whole.is_dir() else whole.stat().st_size, by)


def _is_table(name: str) -> bool:
    return name.lower().endswith(_TABLES)


@transaction.atomic
def _add(batch: ResultImport, name: str, path: Path, size: int, by: Actor) -> ResultFile:
    _hold(batch, by, State.OPEN)
    file = ResultFile(batch=batch, name=name, path=str(path), size=size)
    file.is_table = _is_table(name) and not path.is_dir()
    if file.is_table:
        for old in batch.files.filter(name=name, is_table=True):
            file.chosen = old.chosen
            _remove(old)
        if batch.files.filter(is_table=True).count() >= MAX_TABLES:
            raise RefusedError(f"An import takes {MAX_TABLES} tables at most. Join some of them.")
    file.save()
    _forget_preview(batch)
    return file


def _remove(file: ResultFile) -> None:
    if file.is_upload:
        place = file.place
        transaction.on_commit(lambda: handover.remove(place), robust=True)
    file.delete()


@transaction.atomic
def remove_files(*, batch: ResultImport, table: int | None, by: Actor) -> None:
    """Take out one table, by its id, or else all the reports."""
    _hold(batch, by, State.OPEN)
    for file in batch.files.filter(pk=table) if table else batch.files.filter(is_table=False):
        _remove(file)
    _forget_preview(batch)


@transaction.atomic
def preview_results(
    *,
    batch: ResultImport,
    reading: Reading,
    columns: Mapping[int, Mapping[str, str]] | None = None,
    by: Actor,
) -> ResultImport:
    """Queue the job that reads and joins the files. `columns` gives, by a table's id, the field
    of each column that is not to be left to its header; "" leaves a column out."""
    _hold(batch, by, State.OPEN)
    if not batch.files.exists():
        raise RefusedError("Choose the vendor's files first.")
    for pk, chosen in (columns or {}).items():
        if not set(chosen.values()) <= {"", *FIELDS}:
            raise RefusedError(f"A column's field is one of {', '.join(FIELDS)}.")
        by_key = {tables.column_key(header): field for header, field in chosen.items()}
        if not batch.files.filter(pk=pk, is_table=True).update(chosen=by_key):
            raise RefusedError(f"This import has no table {pk}.")
    _forget_preview(batch)
    batch.reading = asdict(reading)
    scope = batch.collection.scope
    batch.job = start_job(kind=PREVIEW_JOB, scope=scope, subject_id=batch.pk, by=by)
    batch.save()
    _record(batch, "results previewed", by, files=batch.files.count(), **batch.reading)
    return batch


def require_free_name(name: str, batch: ResultImport | None = None) -> None:
    waiting = ResultImport.objects.filter(state=State.CONFIRMED, label__name=name)
    if name in registry.offers() or waiting.exclude(pk=batch.pk if batch else 0).exists():
        raise RefusedError(f"A scorer is already called {name}. Choose another name.")


@transaction.atomic
def confirm_results(*, batch: ResultImport, seen: str, label: Label, by: Actor) -> ResultImport:
    """Queue the job that stores the preview whose `sha256` was `seen`, and starts its run."""
    _hold(batch, by, State.OPEN)
    if batch.problem or not batch.summary:
        raise RefusedError("Only a preview with no fault, and with scores, can be confirmed.")
    if seen != batch.summary["sha256"]:
        raise RefusedError("The preview has changed since you saw it. Look at it again.")
    require_free_name(label.name)
    batch.state, batch.label = State.CONFIRMED, asdict(label)
    scope = batch.collection.scope
    batch.job = start_job(kind=STORING_JOB, scope=scope, subject_id=batch.pk, by=by)
    batch.save()
    _record(batch, "result import confirmed", by, name=label.name, sha256=seen)
    return batch


@transaction.atomic
def discard_results(*, batch: ResultImport, by: Actor) -> None:
    """Give it up with its uploads. Scores that it had stored are never offered."""
    _hold(batch, by, State.OPEN, State.CONFIRMED)
    batch.files.all().delete()
    batch.state = State.DISCARDED
    _forget_preview(batch)
    _record(batch, "result import discarded", by)
    staging.remove_after_commit(batch.staging)
