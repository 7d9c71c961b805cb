from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from readerstudy.accounts.actors import Console
from readerstudy.audit.roles import require_owner, restrict_site_role
from readerstudy.backup.command import BackupCommand
from readerstudy.backup.restoring import restore_backup


class Command(BackupCommand):
    help = "Restore a backup on a site that has no data, and verify it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a file that backup wrote")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        require_owner("restore a backup. Give DATABASE_URL the owner's role")
        facts = restore_backup(path=file, by=Console.current())
        restrict_site_role()
        self.stdout.write(
            f"Restored the site as of {facts['made'][:19].replace('T', ' ')} UTC.\n"
            f"Fingerprint {facts['fingerprint']}\nVerifying it:"
        )
        self.stdout.flush()
        call_command("verify", stdout=self.stdout)
