"""The part of `readerstudy score` that imports a vendor's results."""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from cases.models import Collection
from readerstudy.accounts.actors import Actor
from readerstudy.errors import RefusedError
from readerstudy.jobs.terminal import harmless, run_in_terminal
from readerstudy.tables import column_key
from scoring.imported import actions
from scoring.imported.lists import Kind, Lines
from scoring.imported.options import DATE_ORDERS, MEASURES, RULES, Label, Reading
from scoring.models import ResultImport, ScoringRun

PRINTED_LINES = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a vendor's results, with --collection").add_argument
    add(
        "--import",
        dest="results",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="tables; or CAD SR files, folders and zips",
    )
    add("--vendor", default="", help="by default, as the reports say")
    add("--product-version", default="", help="by default, as the reports say")
    add("--trained-on", action="append", default=[], metavar="SET", help="a public set; repeatable")
    add(
        "--column",
        action="append",
        default=[],
        metavar="HEADER=FIELD",
        help="what a column means; no field leaves it out; repeatable",
    )
    add("--combine", choices=list(RULES), default="max", help="how a case's scores combine")
    add("--scale", nargs=2, type=float, metavar=("LOWEST", "HIGHEST"), help="checked if given")
    add("--lower-is-suspicious", action="store_true", help="negate every score")
    add("--dates", choices=[*filter(None, DATE_ORDERS)], default="", help="which comes first")
    add("--measure", choices=[*filter(None, MEASURES)], default="", help="a report's score")
    add("--optional-marks", action="store_true", help="keep a report's optional marks")
    add("--dry-run", action="store_true", help="show the preview, and store nothing")


def import_results(
    collection: Collection, options: Mapping[str, Any], *, name: str = "", by: Actor
) -> tuple[dict[str, Any], ScoringRun | None]:
    """The report, and the collection's queued run unless this is a dry run."""
    if name and not options["dry_run"]:
        actions.require_free_name(name)
    batch = actions.open_results(collection=collection, by=by)
    try:
        report = _preview(batch, options, by)
        if options["dry_run"]:
            return report, None
        if batch.problem:
            raise RefusedError(f"{describe(report)}\n{batch.problem}")
        label = Label.of(
            name=name,
            vendor=options["vendor"] or report["vendor"],
            version=options["product_version"] or report["version"],
            trained_on=options["trained_on"],
        )
        actions.confirm_results(batch=batch, seen=report["sha256"], label=label, by=by)
        _work(batch, "Importing")
    finally:
        # Left open, it would keep the link table from being erased. One that was confirmed and
        # then stopped can be resumed from its page.
        with suppress(RefusedError):
            if ResultImport.objects.get(pk=batch.pk).state == ResultImport.State.OPEN:
                actions.discard_results(batch=batch, by=by)
    if not batch.run:
        raise RefusedError(f"{label.name} is imported, but has no run yet. {batch.problem}")
    return report, batch.run


def _work(batch: ResultImport, title: str) -> None:
    assert batch.job
    run_in_terminal(batch.job, title)
    batch.refresh_from_db()


def _preview(batch: ResultImport, options: Mapping[str, Any], by: Actor) -> dict[str, Any]:
    if any("=" not in choice for choice in options["column"]):
        raise RefusedError("Give --column as HEADER=FIELD, such as Risk=score.")
    chosen = {column_key(h): f for h, _, f in (c.rpartition("=") for c in options["column"])}
    ends = dict(zip(("lowest", "highest"), options["scale"] or (None, None), strict=True))
    reading = Reading(**{one.name: {**options, **ends}[one.name] for one in fields(Reading)})
    for path in options["results"]:
        actions.add_path(batch=batch, path=path, by=by)
    tables = batch.files.filter(is_table=True)
    columns = dict.fromkeys(tables.values_list("pk", flat=True), chosen)
    actions.preview_results(batch=batch, reading=reading, columns=columns, by=by)
    _work(batch, "Reading")
    known = {key for headers in tables.values_list("headers", flat=True) for key, _, _ in headers}
    if (known or batch.summary) and (absent := chosen.keys() - known):
        raise RefusedError(f"No table has a column {min(absent)}.")
    if not batch.summary:
        raise RefusedError(batch.problem)
    lists = {kind: [line._asdict() for line in Lines(batch, kind)] for kind in Kind.values}
    return {**batch.summary, "lists": lists}


def describe(report: Mapping[str, Any]) -> str:
    return "\n".join(_sentences(report))


def _sentences(report: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"Rows and reports: {report['matched']:,} matched, {report['unmatched']:,} unmatched. "
        f"Cases: {report['scored']:,} scored, {report['unscored']:,} unscored. "
        f"Marks: {report['marks']:,}."
    )
    if report["ignored"]:
        yield f"Ignored, as neither a table that was named nor a CAD report: {report['ignored']:,}."
    for kind, title in Kind.choices:
        if lines := report["lists"][kind]:
            yield f"{title}:"
        for line in lines[:PRINTED_LINES]:
            row = line["row"] and f"row {line['row']}"
            where = filter(None, (line["source"], row, line["identifiers"], line["case"]))
            yield harmless(f"  {', '.join(where)}: {line['cause']}")
        if lines[PRINTED_LINES:]:
            yield f"  and {len(lines) - PRINTED_LINES:,} more; --json lists them all."
