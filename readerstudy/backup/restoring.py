"""Restores a backup on a site that has no data."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, cast

from django.apps.registry import Apps
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import Invitation, Scope
from readerstudy.audit import trail, triggers
from readerstudy.backup import database, rows
from readerstudy.backup.container import DamagedBackupError, Reader, scratch_database
from readerstudy.backup.contents import KEYS, SECRET_KEY, kept_models
from readerstudy.commands import needs_migration, prepare_database
from readerstudy.errors import RefusedError
from readerstudy.home import KEY_SETTING, given_key
from readerstudy.jobs import agreement
from readerstudy.jobs.claim import SILENCE
from readerstudy.jobs.models import Job
from readerstudy.storage import DurableStorage, side_by_side

SMALL_BYTES = 2**24
WAY_OUT = "Restore with a new READERSTUDY_HOME and an empty database."


def restore_backup(*, path: Path, by: Console) -> dict[str, Any]:
    """Returns what the trail records of it."""
    try:
        with path.open("rb") as file, closing(Reader(file)) as backup:
            return _restore(backup, by)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise RefusedError(f"Nothing was restored: {error.strerror or error}{place}.") from None
    finally:
        connection.close()  # and with it the sole use


def _restore(backup: Reader, by: Console) -> dict[str, Any]:
    _require_no_data()
    fingerprint = backup.check()
    contents = backup.contents()
    migrations = [(app, name) for app, name in contents["migrations"]]
    database.require_known(migrations)
    facts = {
        "fingerprint": fingerprint,
        "made": contents["time"],
        "version": backup.label["software"],
    }

    _require_its_key(backup)
    database.require_sole_use()
    _require_no_data()  # checking a large backup takes long
    _require_no_other_files(backup)
    models = database.shape_like(migrations)
    is_older = needs_migration()
    # References are checked once all is in, so the order of tables and rows is free.
    with (
        _undone_on_failure() as undo,
        connection.constraint_checks_disabled(),
        transaction.atomic(),
    ):
        _load_tables(backup, models, contents["tables"])
        _save_files(backup, set(contents["withdrawn"]), undo)
        _save_keys(backup, undo)
        if not is_older:
            _put_into_service(facts, by)
    if is_older:
        prepare_database()
        _put_into_service(facts, by)
    return facts


@contextmanager
def _undone_on_failure() -> Iterator[ExitStack]:
    undo = ExitStack()
    try:
        yield undo
    except BaseException as error:
        # Ctrl+C can arrive during the commit, and the rows then need their files.
        if database.has_data():
            raise
        undo.close()
        if isinstance(error, DatabaseError):
            # PostgreSQL goes on to quote the row.
            raise RefusedError("Nothing was restored: " + str(error).partition("\n")[0]) from None
        raise


def _require_no_data() -> None:
    if database.has_data():
        raise RefusedError(f"This site has data, which a restore never replaces. {WAY_OUT}")
    if connection.vendor != "sqlite" and (settings.HOME / "site.sqlite3").exists():
        raise RefusedError(f"{settings.HOME} belongs to a site on SQLite. {WAY_OUT}")


def _require_its_key(backup: Reader) -> None:
    if given_key().encode() not in (b"", backup.open(f"keys/{SECRET_KEY}").read().strip()):
        raise RefusedError(
            f"{KEY_SETTING} is not the key of the site in this backup. Unset it, and the restore "
            "puts that key into the data folder."
        )


def _require_no_other_files(backup: Reader) -> None:
    """The backup's own files, and drafts, may be left from a restore that was killed."""
    for name in _stored_names(""):
        if f"files/{name}" not in backup and not name.endswith(".part"):
            raise RefusedError(f"This site has stored files, such as {name}. {WAY_OUT}")


def _stored_names(folder: str) -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (folder + name for name in files)
    for name in folders:
        yield from _stored_names(f"{folder}{name}/")


def _load_tables(backup: Reader, registry: Apps, tables: dict[str, rows.Table]) -> None:
    models = {model._meta.label_lower: model for model in kept_models(registry)}
    if unknown := tables.keys() - {m._meta.label_lower for m in registry.get_models(True)}:
        raise DamagedBackupError(f"its migrations make no table {min(unknown)!a}")
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size = -32000")  # KiB; indexes of hashes fill at random
        for left_by_setup in (Invitation, Scope):
            cursor.execute(f"DELETE FROM {left_by_setup._meta.db_table}")
        for label in sorted(tables.keys() & models.keys()):
            try:
                rows.load(models[label], tables[label], backup)
            except DatabaseError as error:
                raise DatabaseError(f"in {label}, {error}") from None
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _save_files(backup: Reader, withdrawn: set[str], undo: ExitStack) -> None:
    saved = scratch_database("CREATE TABLE saved (name)")

    @undo.callback
    def remove_saved() -> None:
        for (name,) in saved.execute("SELECT name FROM saved"):
            default_storage.delete(name)

    def small_files() -> Iterator[tuple[str, "File[bytes]"]]:
        """Only this thread may read the backup, so it saves those too large for memory itself."""
        was_empty = not cast(DurableStorage, default_storage).traces("")
        for member in backup.below("files"):
            if (name := member.removeprefix("files/")) in withdrawn:
                continue
            if was_empty or not default_storage.exists(name):
                saved.execute("INSERT INTO saved VALUES (?)", (name,))
            file = File(backup.open(member), name)
            if file.size > SMALL_BYTES:
                default_storage.save(name, file)
            else:
                yield name, ContentFile(file.read())

    for _ in side_by_side(lambda one: default_storage.save(*one), small_files()):
        pass


def _save_keys(backup: Reader, undo: ExitStack) -> None:
    """A file that is in the way is set aside, as it may be the only copy of another site's key."""
    home = DurableStorage(location=settings.HOME)
    for name in KEYS:
        if name != SECRET_KEY and f"keys/{name}" not in backup:
            continue
        path, content = settings.HOME / name, backup.open(f"keys/{name}").read()
        if not path.exists():
            undo.callback(path.unlink, missing_ok=True)
        elif path.read_bytes() != content:
            aside = home.save(f"{name}.before-restore", ContentFile(path.read_bytes()))
            undo.callback((settings.HOME / aside).replace, path)
        home.save(name, ContentFile(content))
    # Migrations and `verify` follow in this process.
    settings.SECRET_KEY = given_key() or (settings.HOME / SECRET_KEY).read_text()


@transaction.atomic
def _put_into_service(facts: dict[str, Any], by: Console) -> None:
    triggers.install()
    agreement.adopt()
    # No worker has them, so the first sweep may deliver them.
    silent = timezone.now() - SILENCE
    Job.objects.filter(state__in=Job.ACTIVE).update(state=Job.State.QUEUED, heartbeat=silent)
    trail.record(Scope.site(), "backup restored", by=by, new=facts)
