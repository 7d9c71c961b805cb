from typing import Any

from django.conf import settings

from readerstudy.accounts.invitations import founding_notice
from readerstudy.audit.actions import restore_protection
from readerstudy.audit.roles import restrict_site_role
from readerstudy.commands import SiteCommand


class Command(SiteCommand):
    help = "Create or upgrade the database. On an empty site, print the first administrator's link."

    def handle(self, *args: Any, **options: Any) -> None:
        restore_protection()
        restrict_site_role()
        self.stdout.write("The database is up to date.")
        self.stdout.write(founding_notice(settings.SITE_URL), ending="")
