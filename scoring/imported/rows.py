"""A table of results as typed rows."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from cases.imaging.views import VIEWS
from cases.importing.table import Corners
from readerstudy.tables import Table
from scoring.imported.columns import IDENTIFIERS, SCORES
from scoring.imported.options import Reading
from scoring.imported.statements import ResultsError

_SIDES = {"L": "L", "R": "R", "left": "L", "right": "R", "left breast": "L", "right breast": "R"}
_WHOLE_CASE = {"B": "", "both": "", "bilateral": ""}
# Such as LCC, R-MLO and "L CC".
_SIDED_VIEWS = {
    f"{side}{gap}{view}": (side, view) for side in "LR" for view in VIEWS for gap in ("", *" -_")
}
_THOUSANDS = re.compile(r"[1-9]\.\d{3}")


class Row(NamedTuple):
    number: int
    patient: str
    exam: str
    accession: str
    study_uid: str
    file: str
    sop_uid: str
    date: dt.date | None
    side: str | None
    view: str | None
    box: Corners | None
    image_width: float | None
    image_height: float | None
    score: float | None
    case_score: float | None
    breast_score: float | None
    left_score: float | None
    right_score: float | None
    mark_score: float | None

    @property
    def identifiers(self) -> str:
        names = (*IDENTIFIERS, "date", "side", "view")
        return ", ".join(str(value)[:200] for name in names if (value := getattr(self, name)))


def read_rows(table: Table, columns: Mapping[str, str], reading: Reading) -> Iterator[Row]:
    """`columns` gives the column of each field. Scores come with higher as more suspicious."""

    def numbers(field: str, sign: int = 1) -> Any:
        if field not in columns:
            return repeat(None)
        values = table.number(columns[field])
        return values if sign == 1 else [None if value is None else -value for value in values]

    sides, views = _slots(table, columns)
    cells = (
        table.row_numbers,
        *(table.text(columns[name]) if name in columns else repeat("") for name in IDENTIFIERS),
        table.date(columns["date"], first=reading.dates) if "date" in columns else repeat(None),
        sides,
        views,
        _boxes(table, columns),
        numbers("image_width"),
        numbers("image_height"),
        *(numbers(field, reading.sign) for field in SCORES),
    )
    return map(Row, *cells)


def _slots(table: Table, columns: Mapping[str, str]) -> tuple[list[str | None], list[str | None]]:
    none: list[str | None] = [None] * len(table)
    sides = table.choice(columns["side"], _SIDES | _WHOLE_CASE) if "side" in columns else [*none]
    if "view" not in columns:
        return sides, none
    views, known = [*none], {view: ("", view) for view in VIEWS} | _SIDED_VIEWS
    for index, slot in enumerate(table.choice(columns["view"], {**known, "AT": ("", "")})):
        if slot:
            side, views[index] = slot
            if side and sides[index] and sides[index] != side:
                raise table.error(index, columns["view"], "it contradicts the row's side.")
            sides[index] = sides[index] or side
    return sides, views


def _boxes(table: Table, columns: Mapping[str, str]) -> Sequence[Corners | None]:
    boxes: list[Corners | None] = [None] * len(table)
    if "xmin" not in columns and "centre_x" not in columns:
        return boxes
    # A corner with no size is a point, and so says less than a centre.
    has_size = "xmax" in columns or "box_width" in columns
    centred = "centre_x" in columns and not ("xmin" in columns and has_size)
    fields = ["centre_x", "centre_y"] if centred else ["xmin", "ymin"]
    if has_size:
        fields += ["xmax", "ymax"] if "xmax" in columns else ["box_width", "box_height"]
    for field in fields:
        _refuse_thousands(table, columns[field])
    numbers: Any = zip(*(table.number(columns[field]) for field in fields), strict=True)
    for index, values in enumerate(numbers):
        if None in values:
            if any(value is not None for value in values):
                column = columns[fields[values.index(None)]]
                raise table.error(index, column, "the cell is empty, so the mark is not whole.")
        # Some programs write zeros where there is no mark.
        elif any(values):
            x, y, *size = values
            width, height = size or (0, 0)
            if "xmax" in fields:
                width, height = width - x, height - y
            elif centred:
                x, y = x - width / 2, y - height / 2
            if width < 0 or height < 0:
                column = columns[fields[2 if width < 0 else 3]]
                raise table.error(index, column, "the box ends before it begins.")
            boxes[index] = (x, y, *size) if "xmax" in fields else (x, y, x + width, y + height)
    if 0 < max((max(box) for box in boxes if box), default=0) < 2:
        raise ResultsError(
            f"{table.name}: its marks seem to be fractions of the image. Give them in pixels."
        )
    return boxes


def _refuse_thousands(table: Table, column: str) -> None:
    """Where the comma is decimal, 1.500 is a pixel far from 1.5."""
    cells = table.columns[column]
    dotted = [cell for cell in cells if "." in cell]
    if dotted and all(map(_THOUSANDS.fullmatch, dotted)):
        problem = f"{dotted[0]} could hold a thousands separator. Write whole pixels without one."
        raise table.error(cells.index(dotted[0]), column, problem)
