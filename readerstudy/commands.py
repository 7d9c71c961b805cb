"""The base of commands that use the site's database."""

from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from readerstudy.audit.roles import require_owner
from readerstudy.errors import RefusedError
from readerstudy.jobs.agreement import require_site_storage
from readerstudy.jobs.delivery import run_by_caller


def has_tables() -> bool:
    # Merely connecting would create an SQLite file.
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return False
    return bool(connection.introspection.table_names())


def needs_migration() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def prepare_database() -> None:
    """Create the database, or bring it up to this version."""
    if needs_migration():
        require_owner("bring it up to this version. Run `readerstudy setup` as the owner first")
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


class SiteCommand(BaseCommand):
    """Prepares the database, keeps its jobs to itself and prints a refusal as one line."""

    requires_system_checks = []
    # Whether the command itself sees to `jobs.agreement`.
    settles = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            prepare_database()
            if not self.settles:
                require_site_storage()
            with run_by_caller():
                return super().execute(*args, **options)
        except RefusedError as refusal:
            raise CommandError(refusal) from None
