"""Reads an import's files and joins them to the library. It makes no record."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from cases.importing.files import MAX_FILES, Source, SourceFile, list_files
from cases.importing.staging import fetch_all
from readerstudy import handover
from readerstudy.audit.canonical import digest
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from readerstudy.tables import MAX_BYTES, Table, TableError, read_table
from scoring.chunks import exams_in
from scoring.imported.columns import KNOWN, columns_by_field, meanings
from scoring.imported.joining import TableJoin
from scoring.imported.ledger import NOT_SCORED, Ledger
from scoring.imported.library import Library
from scoring.imported.lists import Kind, stretches
from scoring.imported.options import MAX_TEXT, Reading
from scoring.imported.reports import ReportJoin
from scoring.imported.rows import read_rows
from scoring.imported.statements import Line, ResultsError
from scoring.models import ResultFile, ResultImport

MAX_COLUMNS = 200
EXAMPLES = 5
GONE = "Its uploads are no longer on the server. Discard it, and import the files again."
NOTHING_SCORED = "No case gets a score. The lists say why."


@dataclass
class Summary:
    """What an import gives. Nothing in it identifies a source."""

    # Rows and reports; and files that are neither.
    matched: int = 0
    unmatched: int = 0
    ignored: int = 0
    # Cases.
    scored: int = 0
    unscored: int = 0
    marks: int = 0
    remarks: int = 0
    # Of the scores as the site will hold them.
    lowest: float | None = None
    highest: float | None = None
    examples: list[dict[str, Any]] = field(default_factory=list)
    # The levels that the cases' scores are made from, and the reports' measure.
    levels: list[str] = field(default_factory=list)
    measure: str = ""
    files: list[dict[str, Any]] = field(default_factory=list)
    # As the reports state them.
    vendor: str = ""
    version: str = ""
    algorithms: dict[str, str] = field(default_factory=dict)
    # The SHA-256 of the results that wait to be stored, and one over all that decides them.
    results: str = ""
    sha256: str = ""


def results_path(batch: ResultImport, sha256: str) -> Path:
    return batch.staging / f"{sha256}.jsonl"


class Preview:
    def __init__(self, claim: Claim, batch: ResultImport) -> None:
        self.claim, self.batch = claim, batch
        self.reading, self.summary = Reading(**batch.reading), Summary()
        self.files = list(batch.files.order_by("name", "pk"))

    def work(self) -> None:
        batch = self.batch
        with self.claim.batch():
            batch.lists.all().delete()
        try:
            lists = self._join()
        except (ResultsError, TableError) as error:
            batch.summary, batch.problem = None, str(error)
        else:
            for kind, lines in lists.items():
                setattr(self.summary, kind, len(lines))
                for some in batched(stretches(batch, kind, lines), 20):
                    with self.claim.batch():
                        batch.lists.bulk_create(some)
            batch.summary = asdict(self.summary)
            batch.problem = "" if self.summary.scored else NOTHING_SCORED
        with self.claim.batch():
            ResultFile.objects.bulk_update([f for f in self.files if f.is_table], ["headers"])
            batch.save(update_fields=["summary", "problem"])

    def _join(self) -> dict[str, list[Line]]:
        fetch_all([file.place for file in self.files if file.is_upload], self.claim)
        if not all(file.place.exists() for file in self.files):
            raise RefusedError(GONE)
        self.claim.progress("reading the files")
        # All before any is judged, so that every table's columns can be chosen at once.
        tables = [(file, *self._open(file)) for file in self.files if file.is_table]
        columns = [columns_by_field(f.name, meanings(t.columns, f.chosen)) for f, t, _ in tables]
        self.claim.progress("reading the library")
        ledger = Ledger(Library(self.batch.collection), self.reading)
        seen = set()
        while tables:
            (file, table, sha256), fields = tables.pop(0), columns.pop(0)
            if sha256 not in seen:
                seen.add(sha256)
                self._add_table(ledger, file, table, fields)
                entry = {"kind": "table", "sha256": sha256, "fields": sorted(fields)}
                self.summary.files.append(entry | {"count": len(table)})
            del table
        if reports := [file for file in self.files if not file.is_table]:
            self._add_reports(ledger, reports)
        self.claim.progress("combining the scores")
        unscored = self._combine(ledger)
        return {
            Kind.UNMATCHED: ledger.unmatched,
            Kind.UNSCORED: unscored,
            Kind.REMARKS: ledger.remarks,
        }

    def _open(self, file: ResultFile) -> tuple[Table, str]:
        with file.place.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
        table = read_table(data, name=file.name, known=KNOWN, any_header=True)
        if len(table.columns) > MAX_COLUMNS:
            raise ResultsError(f"{file.name} has over {MAX_COLUMNS} columns. Delete unused ones.")
        file.headers = [
            [key, table.headers[key], [c[:60] for c in dict.fromkeys(cells[:200]) if c][:3]]
            for key, cells in table.columns.items()
        ]
        return table, hashlib.sha256(data).hexdigest()

    def _add_table(
        self, ledger: Ledger, file: ResultFile, table: Table, fields: dict[str, str]
    ) -> None:
        rows, count = read_rows(table, fields, self.reading), len(table)
        join = TableJoin(ledger, file.name, fields.keys())
        join.add(rows, lambda done: self.claim.progress("joining rows", done, count))

    def _add_reports(self, ledger: Ledger, given: list[ResultFile]) -> None:
        files = list(islice(_listed(given), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise ResultsError(f"There are more than {MAX_FILES:,} files. Keep only the reports.")
        join, summary = ReportJoin(ledger), self.summary
        join.add(files, lambda done: self.claim.progress("reading reports", done, len(files)))
        summary.ignored = join.ignored
        if not join.hashes:
            if not summary.files and not ledger.unmatched:
                raise ResultsError(
                    "No file is a Mammography CAD SR. A table is given by itself, not in a zip, "
                    "and its name ends in .csv, .tsv, .txt, .xlsx or .xls."
                )
            return
        if self.reading.lower_is_suspicious:
            raise ResultsError("In a CAD report, higher is more suspicious. Take that choice back.")
        sha256 = hashlib.sha256("".join(sorted(join.hashes)).encode()).hexdigest()
        summary.files.append({"kind": "reports", "sha256": sha256, "count": len(join.hashes)})
        summary.measure, summary.algorithms = join.measure, join.algorithms
        summary.vendor = ", ".join(sorted(join.vendors - {""}))[:MAX_TEXT]
        summary.version = ", ".join(sorted(set(join.algorithms.values())))[:MAX_TEXT]

    def _combine(self, ledger: Ledger) -> list[Line]:
        """Leave the results in staging. Returns the unscored cases."""
        batch, summary = self.batch, self.summary
        cases = exams_in(batch.collection, []).values_list("pk", flat=True)
        causes = {pk: NOT_SCORED for pk in cases if pk in ledger.library.exams}
        batch.staging.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft, content, scores = batch.staging / secrets.token_hex(), hashlib.sha256(), []
        with draft.open("wb") as file:
            for result in ledger.results():
                file.write(line := json.dumps(result).encode() + b"\n")
                content.update(line)
                if (exam := result["exam_id"]) not in causes:
                    continue
                if "failure" in result:
                    causes[exam] = result["failure"]
                    continue
                del causes[exam]
                scores.append(result["score"])
                summary.marks += (marks := len(result["marks"]))
                if len(summary.examples) < EXAMPLES:
                    example = {name: result[name] for name in ("score", "breasts")}
                    code = ledger.library.exams[exam].code
                    summary.examples.append(example | {"case": code, "marks": marks})
        summary.results = content.hexdigest()
        handover.send(draft.replace(results_path(batch, summary.results)))
        summary.matched, summary.scored = ledger.matched, len(scores)
        summary.lowest, summary.highest = min(scores, default=None), max(scores, default=None)
        summary.levels = [level.name.lower() for level in sorted(ledger.case_levels)]
        summary.files.sort(key=lambda entry: entry["sha256"])
        summary.sha256 = digest([summary.files, batch.reading, summary.results])
        codes = ledger.library.exams
        unscored = (Line("", None, "", codes[pk].code, cause) for pk, cause in causes.items())
        # Those with a cause of their own come first.
        return sorted(unscored, key=lambda line: (line.cause == NOT_SCORED, line.case))


def _listed(given: list[ResultFile]) -> Iterator[SourceFile]:
    for file in given:
        path = file.place
        yield from list_files(Source(str(file.pk), path, "" if path.is_dir() else file.name))
