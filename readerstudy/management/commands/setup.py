from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from readerstudy.accounts.invitations import founding_notice
from readerstudy.audit.actions import restore_protection
from readerstudy.audit.roles import restrict_site_role
from readerstudy.backup.database import has_data
from readerstudy.commands import SiteCommand
from readerstudy.jobs.agreement import settle


class Command(SiteCommand):
    help = "Create or upgrade the database. On an empty site, print the first administrator's link."
    settles = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--adopt",
            action="store_true",
            help="make this secret key and storage the site's: after a lost key or moved files",
        )

    def handle(self, *args: Any, adopt: bool, **options: Any) -> None:
        settle(anew=adopt or not has_data())
        restore_protection()
        restrict_site_role()
        self.stdout.write("The database is up to date.")
        self.stdout.write(founding_notice(settings.SITE_URL), ending="")
