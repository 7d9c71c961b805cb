import json
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from cases.actions import create_collection
from cases.importing import actions
from cases.importing.intake import Intake
from cases.importing.job import already_planned, source_of
from cases.importing.plan import Plan
from cases.importing.rehearsal import rehearse
from cases.importing.report import changes_in_words, make_report, report_of
from cases.importing.resuming import start_or_resume
from cases.mapping.reading import table_of
from cases.models import Collection, Link
from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import slug_of
from readerstudy.commands import SiteCommand
from readerstudy.jobs.terminal import harmless, progress_bar, run_in_terminal

LISTED = 50


class Command(SiteCommand):
    help = "Import images into a collection. The exit status is 1 if any file was refused."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("sources", metavar="SOURCE", nargs="*", type=Path, help="a folder, file or zip")
        add("--collection", metavar="NAME", required=True, help="created if it does not exist")
        add("--table", metavar="FILE", action="append", type=Path, help="a case table; repeatable")
        add("--dry-run", action="store_true", help="report what would happen, and store nothing")
        add("--json", action="store_true", help="print the report as JSON")

    def handle(self, *_: Any, **options: Any) -> None:
        name, dry_run = options["collection"], options["dry_run"]
        sources = [Path(path) for path in options["sources"]]
        tables = [Path(path) for path in options["table"] or ()]
        stored = Collection.objects.filter(scope__slug=slug_of(name)).first()
        if not sources and not (tables and stored):
            raise CommandError("Give a SOURCE. A table alone only adds to an existing collection.")
        # A fault in a table must leave nothing behind, not even the collection.
        with Intake(stored or Collection(), lambda *_: None) as intake:
            stage = partial(_collection, intake.collection, name)
            with actions.refusing_bad_tables(), _showing_progress(intake):
                plan = intake.plan(
                    [source_of(actions.path_link(path)) for path in sources],
                    [table_of(intake.collection, actions.table_link(path)) for path in tables],
                )
                report = _rehearsed(intake, plan, stage) if dry_run else None
            if report is None:
                # With no source to know it by, an unfinished import may be somebody else's.
                start = start_or_resume if sources else actions.start_import
                with transaction.atomic():
                    run = start(
                        collection=stage(), sources=sources, tables=tables, by=Console.current()
                    )
                assert run.job
                with already_planned(run, intake, plan):
                    run_in_terminal(run.job, "Importing")
                run.refresh_from_db()
                report = report_of(run, with_exams=options["json"])
        if options["json"]:
            self.stdout.write(json.dumps({"dry_run": dry_run, **report}))
        else:
            self._print(report, dry_run)
        if report["refused"]:
            sys.exit(1)

    def _print(self, report: dict[str, Any], dry_run: bool) -> None:
        write = self.stdout.write
        for heading, key in (
            ("Refused", "refused"),
            ("Flagged", "flagged"),
            ("Set aside", "aside"),
        ):
            for file in report[key][:LISTED]:
                write(f"{heading}: {harmless(file['source'])}: {file['reason']}")
            if more := len(report[key][LISTED:]):
                write(f"{heading}: {more:,} more, which --json lists.")
        for note in report["notes"]:
            write(harmless(note))
        counts = [(Link.Fate(fate).label, count) for fate, count in report["files"].items()]
        if any(count for _, count in counts):
            write("Files: " + ", ".join(f"{_lower(label)} {n:,}" for label, n in counts if n) + ".")
        exams = sum(report["outcomes"].values())
        known = exams - report["outcomes"].get("", 0)
        write(f"Exams: {exams:,}, of which {known:,} with an outcome.")
        write(changes_in_words(report["changes"], would=dry_run))
        if dry_run:
            write("This was a dry run: nothing was stored.")


def _collection(planned: Collection, name: str) -> Collection:
    """The stored collection, or a new one under the key that the plan's codes were made with."""
    if planned.pk:
        return planned
    collection = create_collection(name=name, by=Console.current())
    collection.key = planned.key
    collection.save(update_fields=["key"])
    return collection


@contextmanager
def _showing_progress(intake: Intake) -> Iterator[None]:
    with progress_bar() as bar:
        task = bar.add_task("Checking", total=None)
        intake.progress = lambda stage, done, total: bar.update(
            task, description=f"Checking: {stage}", completed=done, total=total or None
        )
        yield
        bar.update(task, description="Checking", completed=1, total=1)


def _rehearsed(intake: Intake, plan: Plan, stage: Callable[[], Collection]) -> dict[str, Any]:
    tried = rehearse(intake, plan, stage)
    remarks = [(table.name, table.remarks()) for table in plan.tables]
    return make_report(
        tried.lines, tried.facts, tried.outcomes, tried.changes, plan.absent_rows, remarks
    )


def _lower(label: str) -> str:
    return label[0].lower() + label[1:]
