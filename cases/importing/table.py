"""A case table's rows as typed values, and the rule that rows must not disagree."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cases.imaging.facts import Side, View
from readerstudy.tables import BLANKS, TableError

#: As `exam`, it says that the woman has no other.
ONLY_EXAM = "only"
READS = (
    *("first_read", "first_reader", "second_read", "second_reader", "consensus_read"),
    *("us_birads", "us_grounds", "us_reader"),
)
#: An exam has one value of each.
EXAM_FACTS = ("date", "age", "outcome", "context", "exam_type", *READS)
SEVERITY = ("normal", "negative", "benign", "cancer")
LISTED_ROWS = 10
MAX_ATTRIBUTE = 200

# What de-identification tools write for everyone. Taken as identifiers, they would merge women.
_NOBODY = BLANKS | {"anon", "anonymous", "anonymized", "anonymised", "removed", "unknown", "none"}

#: Left, top, right and bottom, in stored pixels.
Corners = tuple[float, float, float, float]


def identifier(text: str) -> str:
    """What the spellings of an identifier share; empty if it identifies nobody."""
    key = text.strip().casefold()
    return "" if key in _NOBODY or not any(map(str.isalnum, key)) else key


def worst(outcomes: Iterable[str]) -> str:
    return max(outcomes, key=SEVERITY.index)


@dataclass(eq=False)
class CaseTable:
    # Its link row's key, and the folder that its relative paths may start from.
    key: str
    name: str
    folder: tuple[str, ...]
    # Its mapping's title, and the header that each field has in the file.
    layout: str
    headers: dict[str, str]
    unused_columns: list[str]
    rows: list["Row"] = field(default_factory=list)
    # The attributes of `Row` that it fills.
    fields: set[str] = field(default_factory=set)
    # The numbers of the rows that fit nothing, and of those that settle no outcome.
    absent: list[int] = field(default_factory=list)
    unsettled: set[int] = field(default_factory=set)

    def remarks(self) -> str:
        """What was left unused, so that a misspelt header or path does not pass unnoticed."""
        remarks = [f"Read as {self.layout}."] if self.layout else []
        if self.unused_columns:
            remarks.append(f"Columns not used: {', '.join(self.unused_columns[:20])}.")
        if self.absent:
            verb = "match" if self.absent[1:] else "matches"
            remarks.append(
                f"{len(self.absent):,} of its {len(self.rows):,} rows {verb} no file or exam "
                f"({_listed(self.absent)})."
            )
        if self.unsettled:
            remarks.append(
                "An exam gets no outcome if it shows a breast that has no label, or lacks the "
                f"breast with the worst one ({_listed(sorted(self.unsettled))})."
            )
        return " ".join(remarks)


def _listed(numbers: Sequence[int]) -> str:
    shown, more = ", ".join(map(str, numbers[:LISTED_ROWS])), len(numbers[LISTED_ROWS:])
    return f"row{'s' if numbers[1:] else ''} {shown}{f' and {more:,} more' if more else ''}"


@dataclass(eq=False, slots=True)
class Row:
    """The fields of `mapping.fields`. One that the table leaves empty is false."""

    table: CaseTable
    number: int
    file: str = ""
    series: str = ""
    patient: str = ""
    exam: str = ""
    date: dt.date | None = None
    side: Side | None = None
    view: View | None = None
    age: int | None = None
    outcome: str = ""
    breast_outcome: str = ""
    split: str = ""
    exam_type: str = ""
    context: str = ""
    pathology: str = ""
    biopsy_date: dt.date | None = None
    biopsy_side: str = ""
    followed_until: dt.date | None = None
    lesion: str = ""
    box: Corners | None = None
    first_read: str = ""
    first_reader: str = ""
    second_read: str = ""
    second_reader: str = ""
    consensus_read: str = ""
    us_birads: str = ""
    us_grounds: str = ""
    us_reader: str = ""
    attributes: tuple[tuple[str, str], ...] = ()
    # The stored image that `file` names, where the import has no files of its own.
    image_id: int | None = None

    @property
    def has_file(self) -> bool:
        return bool(self.file or self.series)

    @property
    def is_about_a_woman(self) -> bool:
        return not (self.has_file or self.exam or self.date)

    @property
    def single_exam_field(self) -> str:
        """A field that it fills and that must not reach several of a woman's exams."""
        if self.pathology and not self.biopsy_date:
            return "pathology"
        fields = ("outcome", "breast_outcome", "context", "age", "lesion", "box", *READS)
        return next((name for name in fields if getattr(self, name)), "")

    def error(self, column: str, problem: str) -> "RowError":
        header = self.table.headers.get(column, column)
        return RowError(self, f"{self.table.name}, row {self.number}, column {header}: {problem}")


class RowError(TableError):
    """It may quote a cell, so it is shown to coordinators and kept in the link table alone."""

    def __init__(self, row: Row, message: str) -> None:
        super().__init__(message)
        self.table = row.table


def agreed(rows: Iterable[Row], column: str, subject: str) -> Row | None:
    """The first row that fills this column, provided that all the others agree with it."""
    first = None
    for row in rows:
        if not getattr(row, column):
            continue
        if first is None:
            first = row
        elif _meaning(row, column) != _meaning(first, column):
            place = f"row {first.number}"
            if first.table is not row.table:
                place += f" of {first.table.name}"
            theirs = "another text" if column == "context" else getattr(first, column)
            remedy = "Make them agree"
            if column == "outcome":
                remedy = (
                    "If each row is one breast's, make the column breast_outcome; "
                    "otherwise tell the exams apart"
                )
            raise row.error(column, f"{place} gives {theirs} for the same {subject}. {remedy}.")
    return first


def _meaning(row: Row, column: str) -> Any:
    value = getattr(row, column)
    return value.casefold() if isinstance(value, str) and column != "context" else value


def check_exam(rows: Sequence[Row]) -> None:
    """Insist that an exam's rows agree."""
    filled = {name for table in {row.table for row in rows} for name in table.fields}
    for column in filter(filled.__contains__, EXAM_FACTS):
        agreed(rows, column, "exam")


def check_tables(tables: Sequence[CaseTable]) -> None:
    """Find the conflicts that show without any image."""
    women, exams = defaultdict(list), defaultdict(list)
    for row in (row for table in tables for row in table.rows):
        patient, exam = identifier(row.patient), identifier(row.exam)
        if patient:
            women[patient].append(row)
        # Files of a woman with neither exam nor date may yet prove to be of several exams.
        if patient and (exam or row.date or not row.has_file):
            exams[patient, exam or row.date].append(row)
    for rows in women.values():
        agreed(rows, "split", "woman")
    for rows in exams.values():
        check_exam(rows)
