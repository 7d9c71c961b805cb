import re
from argparse import ArgumentTypeError
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection

from analysis.archive.checking import check_archive
from analysis.archive.reading import ArchiveError, read_archive
from analysis.text_report import printable
from readerstudy.accounts.models import Scope
from readerstudy.audit import trail
from readerstudy.audit.verify import verify_site
from readerstudy.commands import has_tables, needs_migration
from readerstudy.errors import RefusedError
from readerstudy.jobs.agreement import require_site_storage

MAX_SHOWN = 50


def event_hash(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", head := text.strip().lower()):
        raise ArgumentTypeError(
            f"{text!r} is not an event's hash. Give all 64 characters, each 0 to 9 or a to f."
        )
    return head


# Not a SiteCommand: creating or migrating a database would repair what it is meant to find.
class Command(BaseCommand):
    help = "Check the site, or an archive, for anything altered, removed or inserted."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "archive", nargs="?", type=Path, metavar="ARCHIVE", help="a zip that export wrote"
        )
        parser.add_argument(
            "--head",
            action="append",
            default=[],
            type=event_hash,
            metavar="HASH",
            help="an event's hash that was kept elsewhere, to show a truncation or a rewrite; "
            "may be repeated",
        )

    def handle(self, *args: Any, archive: Path | None, head: list[str], **options: Any) -> None:
        try:
            summary = self._check_archive(archive, head) if archive else self._check_site(head)
        except (ArchiveError, RefusedError) as error:
            raise CommandError(printable(str(error))) from None
        except DatabaseError as error:
            raise CommandError(f"The site's database cannot be read: {error}") from None
        if not head:
            summary.append("Only --head, with a hash kept elsewhere, shows a rewritten trail.")
        summary += [f"The trail holds {one}, and is unchanged up to it." for one in head]
        self.stdout.write("\n".join(map(printable, summary)))

    def _check_archive(self, path: Path, heads: list[str]) -> list[str]:
        archive = read_archive(path)
        checked: list[str] = []
        self._report(check_archive(archive, heads, checked), str(path))
        stated = archive.manifest
        labels = "".join(f", {label}" for label in ("synthetic", "interim") if stated[label])
        chain = _chain(f"study {stated['study']}{labels}", stated["events"], stated["head"])
        return [chain, *(f"Checked {one}." for one in checked), "The archive is intact."]

    def _check_site(self, heads: list[str]) -> list[str]:
        _require_site()
        # Taken first, so that no head is printed that the check did not reach.
        chains = [_chain(str(scope), *trail.head(scope)) for scope in Scope.objects.order_by("pk")]
        self._report(verify_site(heads), "The site")
        return [*chains, "The site is intact." if chains else "The site is empty."]

    def _report(self, problems: Iterable[str], subject: str) -> None:
        count = 0
        for count, problem in enumerate(problems, 1):
            if count <= MAX_SHOWN:
                self.stdout.write(printable(problem))
        if count:
            shown = f", of which the first {MAX_SHOWN} are shown" if count > MAX_SHOWN else ""
            raise CommandError(f"{subject} is not intact: {count:,} problem(s){shown}.")


def _chain(name: str, length: int, head: str) -> str:
    return f"{name}: {length:,} event{'s' * (length != 1)}, head {head}"


def _require_site() -> None:
    if not has_tables():
        place = settings.HOME if connection.vendor == "sqlite" else "the database of DATABASE_URL"
        raise CommandError(
            f"There is no site in {place}. Set READERSTUDY_HOME or DATABASE_URL to reach it."
        )
    if needs_migration():
        raise CommandError("The database is from an older version. Run `readerstudy setup` first.")
    require_site_storage()
