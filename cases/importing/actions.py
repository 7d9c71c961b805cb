"""Putting an import together, starting it, and erasing what it knew of its sources."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from cases.importing import staging
from cases.importing.files import printable
from cases.importing.leftovers import remove_leftovers
from cases.importing.table import RowError, check_tables
from cases.mapping.choosing import choose, open_table
from cases.mapping.reading import read_rows
from cases.models import Collection, Import, Link
from cases.truth.outcomes import refresh_outcomes
from readerstudy.accounts.actors import SYSTEM, Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason
from readerstudy.jobs.actions import resume_job, start_job
from readerstudy.tables import MAX_BYTES, TableError, sheet_names

MAX_TABLES = 20
ABANDONED_AFTER = timedelta(days=7)
Kind = Link.Kind

# Sent within the transaction, with `collection` and `by`, for those who hold source names too.
erasing_links = Signal()

staging.keep_tidy(Import, Import.State.FINISHED, Import.State.DISCARDED)


@transaction.atomic
def start_import(
    *, collection: Collection, sources: Sequence[Path], tables: Sequence[Path] = (), by: Actor
) -> Import:
    """Queue an import of any paths on the server. Pages must use `add_folder` instead.

    The result's `job` does the work.
    """
    run = _create(collection, by)
    for link in [*map(path_link, sources), *map(table_link, tables)]:
        save_link(run, link)
    return launch_import(run=run, by=by)


def _key(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:32]


def path_link(path: Path, kind: str = Kind.PATH) -> Link:
    if not path.exists():
        raise RefusedError(f"{printable(str(path))} does not exist.")
    # A link's own name is the one that a table knows.
    whole = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    if printable(str(whole)) != str(whole):
        raise RefusedError(f"{printable(str(path))} has a name that is not UTF-8. Rename it.")
    return Link(kind=kind, key=_key(str(whole)), name=str(whole), path=str(whole))


def table_link(path: Path) -> Link:
    link = path_link(path, Kind.TABLE)
    try:
        with path.open("rb") as file:
            link.data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RefusedError(f"{path} cannot be opened: {error.strerror}.") from None
    link.name, link.size = path.name, len(link.data)
    return link


def save_link(run: Import, link: Link) -> None:
    """It takes the place of one with the same key."""
    run.links.filter(kind=link.kind, key=link.key).delete()
    link.run = run
    link.save()
    forget_dry_run(run)


def forget_dry_run(run: Import) -> None:
    """Its report no longer holds once the import is changed."""
    if Import.objects.filter(pk=run.pk, dry_run=True).update(
        dry_run=False, forecast=None, job=None
    ):
        run.links.filter(kind=Kind.TRIAL).delete()
        run.dry_run, run.forecast, run.job = False, None, None


@contextmanager
def refusing_bad_tables() -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise RefusedError(str(error)) from None


def check_tables_of(run: Import, *, fix_mappings: bool = False) -> list[Link]:
    """Note each table's fault, or else its remarks. Returns the faulty ones."""
    links = {link.key: link for link in run.links.filter(kind=Kind.TABLE).order_by("pk")}
    if len(links) > MAX_TABLES:
        raise RefusedError(f"An import takes {MAX_TABLES} tables at most. Join some of them.")
    tables = []
    for link in links.values():
        try:
            cells, mapping = choose(run.collection, link)
            tables.append(read_rows(cells, mapping, link))
        except TableError as error:
            link.fate, link.reason = Link.Fate.REFUSED, str(error)
        else:
            link.fate, link.reason = "", tables[-1].remarks()
            if fix_mappings:
                link.mapping = mapping.as_json()
    try:
        check_tables(tables)
    except RowError as error:
        link = links[error.table.key]
        link.fate, link.reason = Link.Fate.REFUSED, str(error)
    for link in links.values():
        link.save(update_fields=["fate", "reason", "mapping"])
    return [link for link in links.values() if link.fate]


def _record(run: Import, action: str, by: Actor, **details: object) -> None:
    trail.record(run.collection.scope, action, by=by, subject=f"import {run.pk}", new=details)


def _create(collection: Collection, by: Actor) -> Import:
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    run = Import.objects.create(collection=collection)
    _record(run, "import opened", by)
    return run


def open_import(*, collection: Collection, by: Actor) -> Import:
    """The collection's import that is not yet started, or a new one."""
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    drafts = Import.objects.filter(Q(job=None) | Q(dry_run=True), state=Import.State.OPEN)
    for run in drafts.filter(created_at__lt=timezone.now() - ABANDONED_AFTER):
        if run.is_editable:
            discard_import(run=run, by=SYSTEM)
    with transaction.atomic():
        collection.scope.hold()
        return drafts.filter(collection=collection).first() or _create(collection, by)


def require_editable(run: Import, by: Actor) -> None:
    require(by, Permission.MANAGE_COLLECTION, run.collection.scope)
    if connection.in_atomic_block:
        run.collection.scope.hold()
    if not Import.objects.get(pk=run.pk).is_editable:
        raise RefusedError("This import has begun, or was discarded. Start a new one.")


@transaction.atomic
def add_folder(*, run: Import, folder: str, by: Actor) -> None:
    """Add a folder or zip that lies within one of the site's import folders."""
    require_editable(run, by)
    allowed = [Path(root).resolve() for root in settings.IMPORT_FOLDERS]
    found = (Path(os.path.realpath(root / folder)) for root in allowed)
    # One answer for both causes, so that nothing is learnt of what lies outside.
    inside = [p for p in found if any(map(p.is_relative_to, allowed)) and os.path.exists(p)]  # noqa: PTH110 (it takes any name)
    if not inside:
        raise RefusedError("There is no such folder within the site's import folders.")
    link = path_link(inside[0], Kind.FOLDER)
    save_link(run, link)
    _record(run, "import folder added", by, link=link.pk)


@transaction.atomic
def add_table(*, run: Import, name: str, data: bytes, by: Actor) -> None:
    """Add a table, in place of one of the same name.

    What is no table at all is refused. One with a fault is kept, since a mapping may mend it.
    """
    require_editable(run, by)
    link = Link(kind=Kind.TABLE, key=_key(name), name=name, data=data, size=len(data))
    save_link(run, link)
    if link in check_tables_of(run):
        with refusing_bad_tables():
            if not sheet_names(data, name=name)[1:]:
                open_table(link)
    _record(run, "import table added", by, link=link.pk)


@transaction.atomic
def remove_link(*, link: Link, by: Actor) -> None:
    """Take a table or a server folder out again."""
    require_editable(link.run, by)
    _record(link.run, "import source removed", by, link=link.pk)
    link.delete()
    forget_dry_run(link.run)
    if link.kind == Kind.TABLE:
        check_tables_of(link.run)


def has_input(run: Import) -> bool:
    kinds = [*Link.SOURCES, Kind.TABLE] if run.collection.patients.exists() else Link.SOURCES
    return run.links.filter(kind__in=kinds).exists()


@transaction.atomic
def launch_import(*, run: Import, dry_run: bool = False, by: Actor) -> Import:
    require_editable(run, by)
    forget_dry_run(run)
    run.refresh_from_db()
    sources = run.links.filter(kind__in=Link.SOURCES).count()
    tables = list(run.links.filter(kind=Kind.TABLE).values_list("pk", flat=True))
    if not has_input(run):
        raise RefusedError("Choose the images first. A table alone only adds to stored women.")
    # A mapping that is saved later must not change an import that is half done.
    if faulty := check_tables_of(run, fix_mappings=not dry_run):
        raise RefusedError(faulty[0].reason)
    _record(
        run, "dry run started" if dry_run else "import started", by, sources=sources, tables=tables
    )
    if run.job:
        resume_job(job=run.job, by=by)
    else:
        run.job = start_job(kind="import", scope=run.collection.scope, subject_id=run.pk, by=by)
    run.dry_run = dry_run
    run.save(update_fields=["job", "dry_run"])
    if not dry_run:
        transaction.on_commit(lambda: staging.remove_unfinished(run.staging))
    return run


@transaction.atomic
def discard_import(*, run: Import, by: Actor) -> None:
    """Give up an unfinished import and its uploads. The exams that it stored are kept."""
    require(by, Permission.MANAGE_COLLECTION, run.collection.scope)
    run.collection.scope.hold()
    run.refresh_from_db()
    if run.state != Import.State.OPEN or (run.job and run.job.is_active):
        raise RefusedError("Only an import that is neither running nor finished can be discarded.")
    forget_dry_run(run)
    run.state = Import.State.DISCARDED
    run.save(update_fields=["state"])
    run.links.exclude(kind=Kind.FILE).delete()
    _record(run, "import discarded", by)
    remove_leftovers(run)
    if run.changes:
        refresh_outcomes(run.collection, by)
    staging.remove_after_commit(run.staging)


@transaction.atomic
def erase_links(*, collection: Collection, reason: str, by: Actor) -> None:
    """Forget every source name and identifier. Each file's fate is kept."""
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    collection.scope.hold()
    if collection.imports.filter(state=Import.State.OPEN).exists():
        raise RefusedError("An import is unfinished. Finish or discard it first.")
    erasing_links.send(Link, collection=collection, by=by)
    links = Link.objects.filter(run__collection=collection)
    links.exclude(kind=Kind.FILE).delete()
    count = links.exclude(name="").update(name="", patient="", exam="")
    reason = require_reason(reason)
    trail.record(collection.scope, "links erased", by=by, new={"links": count}, reason=reason)
    transaction.on_commit(_empty_the_log)


def _empty_the_log() -> None:
    """SQLite's write-ahead log still holds the pages as they were."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
