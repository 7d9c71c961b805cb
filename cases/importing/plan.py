"""What an import means to do: its files, sorted into women and exams, with their table rows."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cases.imaging.facts import Side, View
from cases.imaging.prepare import MAX_AGE, PreparedImage
from cases.imaging.views import WORK_UP
from cases.importing.files import SourceFile
from cases.importing.table import CaseTable, Row, agreed, identifier
from cases.importing.workers import Heading


@dataclass(eq=False, slots=True)
class Entry:
    """One file, on its way through an import."""

    file: SourceFile
    heading: Heading
    # The rows that name it or its folder, and those that name its study UID or accession number.
    rows: list[Row] = field(default_factory=list)
    exam_rows: list[Row] = field(default_factory=list)
    # What the tables say of its grouping.
    patient: str = ""
    exam: str = ""
    date: dt.date | None = None
    side: Side | None = None
    view: View | None = None
    source_key: str = ""
    uid_key: str = ""
    study_key: str = ""
    accession_key: str = ""
    raw_key: str = ""
    image: PreparedImage | None = None
    fate: str = ""
    reason: str = ""

    @property
    def patient_label(self) -> str:
        return self.patient or self.heading.patient

    @property
    def exam_label(self) -> str:
        return self.exam or self.heading.study

    @property
    def slot(self) -> tuple[str, str]:
        """Its side and view, as far as they are known."""
        header = self.heading.header
        assert header
        return self.side or header.side or "", self.view or header.view or ""

    @property
    def aside_reason(self) -> str:
        header = self.heading.header
        if header is None:
            return ""
        if header.set_aside:
            return header.set_aside
        if work_up := sorted(WORK_UP.intersection(header.modifiers)):
            return f"It is a work-up view ({work_up[0]}), which would give away a recall."
        return ""


@dataclass(eq=False, slots=True)
class PlannedExam:
    key: tuple[str, ...]
    entries: list[Entry]
    code: str = ""
    rows: list[Row] = field(default_factory=list)
    # The rows that name it, and a file that is missing.
    unseen: list[Row] = field(default_factory=list)
    # Of one that has no files in this import.
    was_readable: bool = False

    @property
    def labels(self) -> tuple[str, str]:
        """What the rows call its woman and it."""
        return next(((row.patient, row.exam) for row in self.rows), ("", ""))

    def is_named_by(self, row: Row) -> bool:
        if row.exam:
            return self.key == ("exam", identifier(row.exam))
        return bool(row.date) and row.date == self.date

    def side_of(self, row: Row) -> str:
        """The breast that a row is about: as it says, or else that of its files."""
        if row.side:
            return row.side
        sides = {entry.slot[0] for entry in self.entries if row in entry.rows}
        return sides.pop() if len(sides) == 1 else ""

    def row(self, column: str) -> Row | None:
        return agreed(self.rows, column, "exam")

    def stated(self, column: str) -> Any:
        """What the tables say, or None."""
        return getattr(self.row(column), column, None)

    @property
    def date(self) -> dt.date | None:
        dates = (entry.heading.header.date for entry in self.entries if entry.heading.header)
        return self.stated("date") or min(filter(None, dates), default=None)

    @property
    def age(self) -> int | None:
        ages = (entry.heading.header.age for entry in self.entries if entry.heading.header)
        age = self.stated("age") or min(filter(None, ages), default=None)
        return age and min(age, MAX_AGE)

    @property
    def is_readable(self) -> bool:
        return self.was_readable or not all(entry.aside_reason for entry in self.entries)


@dataclass(eq=False, slots=True)
class PlannedWoman:
    key: tuple[str, ...]
    exams: list[PlannedExam]
    code: str = ""
    rows: list[Row] = field(default_factory=list)
    # Her readable exams in the library that this import does not touch.
    other_exams: int = 0
    # The rows that name her but fit none of her exams. Their biopsies and follow-up still count.
    unplaced: list[Row] = field(default_factory=list)

    @property
    def all_rows(self) -> list[Row]:
        return self.rows + self.unplaced

    @property
    def split_row(self) -> Row | None:
        return agreed(self.rows, "split", "woman")

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for exam in self.exams for entry in exam.entries)


@dataclass(frozen=True)
class Plan:
    tables: Sequence[CaseTable]
    women: list[PlannedWoman]
    # Stored women who have rows but no files in this import.
    known: list[PlannedWoman]
    # Files with no header to go by.
    strays: list[Entry]

    @property
    def absent_rows(self) -> int:
        return sum(len(table.absent) for table in self.tables)
