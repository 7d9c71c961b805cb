"""Applies a mapping to a table, which gives typed rows or an error that names row and column."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from cases.context import MAX_CONTEXT, preamble
from cases.imaging.prepare import MAX_AGE
from cases.importing.files import split_path
from cases.importing.table import (
    MAX_ATTRIBUTE,
    ONLY_EXAM,
    CaseTable,
    Corners,
    Row,
    identifier,
    worst,
)
from cases.mapping.choosing import choose
from cases.mapping.description import PLACEHOLDER, Rule, TableMapping
from cases.mapping.fields import ATTRIBUTE, FIELDS
from cases.models import Collection, Link
from cases.truth.pathology import normalised
from readerstudy.tables import BLANKS, Table, TableError, value_key

MAX_PATHOLOGY = 500
MAX_LESION = 100
MAX_ATTRIBUTE_NAME = 60
# De-identified sets shift their dates by up to a few centuries.
YEARS = range(1900, 2500)

_BOX = ("xmin", "ymin", "xmax", "ymax", "box_width", "box_height")
_UID = re.compile(r"\d+(?:\.\d+){3,}")
_NO_LESION = {"no finding", "no findings", "none", "no", "normal", "-"}


def table_of(collection: Collection, link: Link) -> CaseTable:
    return read_rows(*choose(collection, link), link)


def read_rows(cells: Table, mapping: TableMapping, link: Link) -> CaseTable:
    _check_mapping(cells, mapping)
    table = CaseTable(
        link.key,
        link.name,
        split_path(link.path)[:-1],
        layout=mapping.title,
        headers={r.field: cells.headers[column] for column, r in mapping.rules.items()},
        unused_columns=[cells.headers[c] for c in cells.columns if c not in mapping.columns],
    )
    values = _fields(cells, mapping)
    edges = [values.pop(name, repeat(None)) for name in _BOX]
    names = ["number", *values]
    for *cells_of_row, box in zip(
        cells.row_numbers, *values.values(), zip(*edges, strict=False), strict=False
    ):
        row = Row(table, **dict(zip(names, cells_of_row, strict=True)))
        row.box = _box(row, *box)
        if row.exam == ONLY_EXAM:
            if not row.patient:
                raise row.error("patient", "the row does not say whose exam it is. Fill that in.")
            row.exam = ONLY_EXAM if row.has_file else ""
        if not (row.patient or row.exam or row.series or split_path(row.file)):
            key = next((name for name in FIELDS if name in table.headers), "file")
            raise row.error(key, "the row names no file, patient or exam. Fill one in.")
        table.rows.append(row)
    table.fields = set(values) | ({"box"} if "xmin" in table.headers else set())
    return table


def _check_mapping(cells: Table, mapping: TableMapping) -> None:
    if not mapping.has_key:
        raise TableError(
            f"{cells.name} needs a column file, patient or exam, to say what a row is about. "
            "Rename one, or map one on the import's page."
        )
    if not len(cells):
        raise TableError(f"{cells.name} has a header but no rows.")
    cells.require(*sorted(mapping.columns))
    if mapping.pattern and not mapping.pattern_columns:
        raise TableError("The file-name pattern names no column. Write one as {image_id}.")
    sources = dict.fromkeys(mapping.constants, "a value for all rows")
    if mapping.pattern:
        sources["file"] = "the file-name pattern"
    for column, rule in mapping.rules.items():
        source = f"column {cells.headers[column]}"
        if rule.field == ATTRIBUTE and not 0 < len(rule.name) <= MAX_ATTRIBUTE_NAME:
            raise TableError(f"Give {source} a name of 1 to {MAX_ATTRIBUTE_NAME} characters.")
        target = f"the attribute {rule.name}" if rule.name else rule.field
        if sources.setdefault(target, source) != source and target != "breast_outcome":
            raise TableError(f"Both {sources[target]} and {source} give {target}. Keep one.")


def _fields(cells: Table, mapping: TableMapping) -> dict[str, Iterable[Any]]:
    """A value for each row, by the name that it has in `Row`."""
    values: dict[str, Iterable[Any]] = {}
    outcomes, attributes = [], {}
    for column, rule in mapping.rules.items():
        parsed = _parsed(cells, column, rule, mapping)
        if tidy := _TIDY.get(rule.field):
            parsed = _tidied(cells, column, parsed, tidy)
        if rule.field == ATTRIBUTE:
            attributes[rule.name] = parsed
        elif rule.field == "breast_outcome":
            outcomes.append(parsed)
        else:
            values[rule.field] = parsed
    if outcomes:
        values["breast_outcome"] = map(cache(_combined), zip(*outcomes, strict=True))
    if attributes:
        # Cached, so that rows with the same attributes share them.
        named = cache(lambda row: tuple(p for p in zip(attributes, row, strict=True) if p[1]))
        values["attributes"] = map(named, zip(*attributes.values(), strict=True))
    if mapping.pattern:
        values["file"] = _paths(cells, mapping)
    return values | {name: repeat(value) for name, value in mapping.constants.items()}


def _parsed(cells: Table, column: str, rule: Rule, mapping: TableMapping) -> Sequence[Any]:
    field = FIELDS.get(rule.field)
    if spellings := (field.spellings if field else {}) | rule.values:
        return [value or "" for value in cells.choice(column, spellings)]
    if field and field.kind == "date":
        return cells.date(column, first=mapping.first)
    if field and field.kind == "number":
        return cells.number(column)
    return _text(cells, column)


def _text(cells: Table, column: str) -> list[str]:
    return ["" if cell.casefold() in BLANKS else cell for cell in cells.text(column)]


def _tidied(
    cells: Table, column: str, parsed: Sequence[Any], tidy: Callable[[Any], Any]
) -> list[Any]:
    tidied = {}
    for value in dict.fromkeys(parsed):
        try:
            tidied[value] = value if value in ("", None) else tidy(value)
        except ValueError as problem:
            raise cells.error(parsed.index(value), column, str(problem)) from None
    return [tidied[value] for value in parsed]


def _combined(outcomes: tuple[str, ...]) -> str:
    """An empty cell could hide a worse outcome than its neighbours show."""
    return worst(filter(None, outcomes)) if all(outcomes) or "cancer" in outcomes else ""


def _paths(cells: Table, mapping: TableMapping) -> list[str]:
    between = PLACEHOLDER.split(mapping.pattern)[::2]
    template = "{}".join(text.replace("{", "{{").replace("}", "}}") for text in between)
    parts = zip(*(_text(cells, column) for column in mapping.pattern_columns), strict=True)
    return [template.format(*row) if all(row) else "" for row in parts]


def _box(row: Row, *edges: float | None) -> Corners | None:
    left, top, right, bottom, width, height = edges
    if edges.count(None) == len(edges):
        return None
    if right is None and left is not None and width is not None:
        right = left + width
    if bottom is None and top is not None and height is not None:
        bottom = top + height
    if left is None or top is None or right is None or bottom is None:
        missing = _BOX[[left, top, right, bottom].index(None)]
        raise row.error(missing, "the box lacks this edge. Give all four, or none.")
    if right <= left or bottom <= top:
        column = "xmax" if right <= left else "ymax"
        raise row.error(column, "the box ends before it begins. Check which column is which.")
    return left, top, right, bottom


def _within(limit: int, text: str) -> str:
    if len(text) > limit:
        raise ValueError(f"it is longer than {limit:,} characters. Shorten it.")
    return text


def _age(age: float) -> int:
    # Some tables number their age bands 1, 2 and so on.
    if not 10 <= age <= 130:
        raise ValueError(f"{age:g} is not an age. Give years, or leave it empty.")
    return min(int(age), MAX_AGE)


def _date(date: dt.date) -> dt.date:
    """Databases write 9999-12-31 for "open", which as follow-up would make every exam normal."""
    if date.year not in YEARS:
        raise ValueError(f"{date} stands for no real date. Correct it, or leave it empty.")
    return date


def _lesion(text: str) -> str:
    """Also a list as Python prints it: ['Mass', 'Asymmetry']."""
    kind = value_key(re.sub(r"[\[\]'\"]", "", text))
    return "" if kind in _NO_LESION else kind[:MAX_LESION]


def _name(text: str) -> str:
    return text if identifier(text) else ""


_TIDY: dict[str, Callable[[Any], Any]] = {
    "series": lambda text: [text, *_UID.findall(text)][-1],
    "age": _age,
    **dict.fromkeys(("date", "biopsy_date", "followed_until"), _date),
    "context": lambda text: _within(MAX_CONTEXT, preamble(text)),
    "pathology": lambda text: _within(MAX_PATHOLOGY, normalised(text)),
    "lesion": _lesion,
    ATTRIBUTE: lambda text: _within(MAX_ATTRIBUTE, " ".join(text.split())),
    **dict.fromkeys(("patient", "exam", "first_reader", "second_reader", "us_reader"), _name),
}
