"""What backup and restore need of the database, beyond its rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.apps import apps
from django.apps.registry import Apps
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from readerstudy.accounts.models import Invitation, Scope
from readerstudy.backup.contents import PASSING_APPS
from readerstudy.errors import RefusedError
from readerstudy.jobs.models import Agreement, Worker

Migration = tuple[str, str]


@contextmanager
def snapshot() -> Iterator[None]:
    """All queries within see the database as the first one did, and no writer waits."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    # Not `atomic`: on SQLite it takes the one write lock.
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
    try:
        yield
    finally:
        connection.connection.rollback()


def applied_migrations() -> list[Migration]:
    loader = MigrationLoader(connection)
    known = loader.applied_migrations.keys() & loader.graph.nodes.keys()
    return sorted(key for key in known if key[0] not in PASSING_APPS)


def require_known(migrations: list[Migration]) -> None:
    if unknown := sorted(set(migrations) - MigrationLoader(None).graph.nodes.keys()):
        raise RefusedError(
            f"The backup was made by a later version: this one lacks the migration "
            f"{'.'.join(unknown[0])!a}. Upgrade readerstudy."
        )


def has_data() -> bool:
    """Whether it has more than `setup` leaves. In plain SQL, as it may be of any version."""
    passing = _tables_of(apps, only=PASSING_APPS) | {MigrationRecorder.Migration._meta.db_table}
    beyond_setup = {
        Scope._meta.db_table: f"WHERE kind != '{Scope.Kind.SITE}'",
        Invitation._meta.db_table: "WHERE user_id IS NOT NULL",
        Worker._meta.db_table: "WHERE false",
        Agreement._meta.db_table: "WHERE false",
    }
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - passing:
            quoted = connection.ops.quote_name(table)
            cursor.execute(f"SELECT 1 FROM {quoted} {beyond_setup.get(table, '')} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def require_sole_use() -> None:
    """A process that is running would go on with the key that a restore replaces."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
                "AND usename IS NOT NULL AND pid != pg_backend_pid()"
            )
            if not cursor.fetchone():
                return
        else:
            # The lock is held until the connection closes.
            with suppress(OperationalError):
                cursor.execute("PRAGMA busy_timeout = 500")
                cursor.execute("PRAGMA locking_mode = EXCLUSIVE")
                cursor.execute("BEGIN EXCLUSIVE")
                cursor.execute("COMMIT")
                return
    raise RefusedError("Another process is using the database. Stop the server and its workers.")


def shape_like(migrations: list[Migration]) -> Apps:
    """Give a database that has no data the tables of those migrations. Returns their models."""
    applied = applied_migrations()
    if not set(applied) <= set(migrations):
        # `setup` has taken it further, and a migration need not be reversible.
        _drop(_tables_of(_models_under(applied)) | _tables_of(apps, only=PASSING_APPS))
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    passing = [key for key in graph.leaf_nodes() if key[0] in PASSING_APPS]
    wanted = [key for key in migrations + passing if key not in executor.loader.applied_migrations]
    # Naming one that is applied already, or that another target applies, would undo those after it.
    implied = {before for key in wanted for before in graph.forwards_plan(key) if before != key}
    if targets := [key for key in wanted if key not in implied]:
        executor.migrate(targets)
    return _models_under(migrations)


def _models_under(migrations: list[Migration]) -> Apps:
    return MigrationLoader(None).project_state(migrations).apps


def _tables_of(registry: Apps, only: frozenset[str] | None = None) -> set[str]:
    options = (model._meta for model in registry.get_models(include_auto_created=True))
    return {meta.db_table for meta in options if only is None or meta.app_label in only}


def _drop(tables: set[str]) -> None:
    present = tables.intersection(connection.introspection.table_names())
    with connection.schema_editor() as editor:
        for table in present:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
        MigrationRecorder(connection).flush()
