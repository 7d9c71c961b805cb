"""Compares each cell of the workbook with the records.

Not its bytes, which depend on the library that wrote it.
"""

import io
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from analysis.archive import reading
from analysis.archive.checks import Check, mismatch
from analysis.archive.checks.comparing import SEALED
from analysis.archive.reading import Archive
from analysis.archive.workbook import WORKBOOK, Row, shown, worksheets
from analysis.sealed import SealedStudy
from readerstudy import zips
from readerstudy.workbooks import Workbook, WorkbookError, open_workbook

_UNREADABLE = f"{WORKBOOK} was altered: it can no longer be read as a workbook."
# A formula can show another value than the one stored with it. And the parser holds a sheet's
# whole rectangle, so one far-off cell could exhaust memory: our columns end before Z.
_FOREIGN = {
    re.compile(rb"<(\w+:)?f[\s>]"): "a formula",
    re.compile(rb'<(c(?! r="[A-Z](\d{1,6}|10\d{5})")|\w+:c)[\s>]'): "a cell outside its table",
}


def workbook(archive: Archive, study: SealedStudy) -> Check:
    if WORKBOOK not in archive.hashes:
        return "no workbook"
    data = archive.read(WORKBOOK)
    try:
        problem = next(_foreign(data), None)
    except zips.DAMAGE:
        problem = _UNREADABLE
    try:
        if not problem:
            with open_workbook(data) as book:
                return (yield from _sheets(book, study))
    except WorkbookError:
        problem = _UNREADABLE
    yield problem
    return "no workbook"


def _sheets(book: Workbook, study: SealedStudy) -> Check:
    cells, left = 0, list(book.sheet_names)
    for name, header, rows in worksheets(study):
        if name not in left:
            yield f"{WORKBOOK}: the sheet {name} is missing."
            return "no workbook"
        left.remove(name)
        sheet = [row or [""] * len(header) for row in book.rows(name)]
        cells += sum(map(len, sheet))
        # The first of each sheet, though all its rows must be used up before the next.
        if first := next(_differences(header, sheet, chain([header], rows)), None):
            yield f"{WORKBOOK}, sheet {name}, {first}"
            deque(rows, 0)
    yield from (f"{WORKBOOK}: the sheet {name} was added." for name in left)
    return f"the {cells:,} cells of {WORKBOOK} against the records"


def _foreign(data: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        members = parts.infolist()
        plain = all(one.compress_type in zips.BOUNDED_METHODS for one in members)
        if not plain or sum(one.file_size for one in members) > reading.MAX_BYTES:
            yield f"{WORKBOOK} was altered: it is packed in another way, or past the size limit."
        for member in members:
            with parts.open(member) as part:
                tail = b""
                while piece := part.read(2**20):
                    # Whole tags only, so that none is cut in two.
                    whole, _, tail = (tail + piece).rpartition(b">")
                    if len(tail) > 2**20:
                        yield f"{WORKBOOK} was altered: {member.filename} is no part of one."
                    for pattern, what in _FOREIGN.items():
                        if pattern.search(whole + b">"):
                            yield f"{WORKBOOK} was altered: {member.filename} holds {what}."


def _differences(header: list[str], found: Iterable[Row], due: Iterable[Row]) -> Iterator[str]:
    for number, (row, values) in enumerate(zip_longest(found, due, fillvalue=()), 1):
        expected = ["" if value is None else value for value in values]
        if row == expected:
            continue
        for column, cell, value in zip_longest(header, row, map(_stored, expected)):
            if cell != value:
                yield mismatch(f"row {number}, column {column}", cell, value, SEALED)


def _stored(value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.16G}")
    return shown(value) if isinstance(value, str) else value
