"""Reads the tables that a command wrote.

A fault that puts the whole table in doubt raises; a fault in one case's answer fails that case.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import ceil, floor
from pathlib import Path
from typing import cast

from cases.imaging.facts import Box, Side
from cases.imaging.hanging import box_to_stored
from readerstudy.tables import BLANKS, Table, TableError, read_table
from scoring.contract import (
    CaseFailure,
    CaseScore,
    Mark,
    Result,
)
from scoring.external.handover import Batch

MAX_MARKS_PER_IMAGE = 1000
_SIDES: dict[str, Side] = {"L": "L", "left": "L", "R": "R", "right": "R"}


def read_results(folder: Path, batch: Batch) -> Iterator[Result]:
    faults: dict[str, str] = {}
    scores = _read_cases(folder / "cases.csv", batch, faults)
    breasts = _read_breasts(folder / "breasts.csv", batch, faults)
    marks = _read_marks(folder / "marks.csv", batch, faults)
    for name, case in batch.cases.items():
        if name in faults:
            yield CaseFailure(case.id, faults[name])
        elif name not in scores:
            yield CaseFailure(case.id, "The command wrote no row for this case in cases.csv.")
        else:
            yield CaseScore(case.id, scores[name], breasts.get(name, {}), (*marks.get(name, ()),))


def _read(path: Path, *columns: str) -> Table:
    # A link could lead out of a container to the site's files, and a pipe would never end.
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise TableError(f"{path.name} is not a plain file.")
    table = read_table(path, known=columns)
    if absent := [column for column in columns if column not in table]:
        raise TableError(f"{table.name} has no column {absent[0]}. It needs {', '.join(columns)}.")
    return table


def _names(table: Table, column: str, sent: Collection[str]) -> list[str]:
    names = [name.lower() for name in table.text(column, required=True)]
    for index, name in enumerate(names):
        if name not in sent:
            raise table.error(index, column, f"{name[:40]!r} is not in the manifest.")
    return names


def _refuse_repeats(table: Table, keys: Sequence[object]) -> None:
    first: dict[object, int] = {}
    for index, key in enumerate(keys):
        if first.setdefault(key, index) != index:
            row = table.row_numbers[first[key]]
            raise table.error(index, "case", f"it repeats row {row}. Write one score for each.")


def _no_score(table: Table) -> str:
    return f"The command's score in {table.name} is empty or not a number."


def _read_cases(path: Path, batch: Batch, faults: dict[str, str]) -> dict[str, float]:
    table = _read(path, "case", "score")
    names, scores = _names(table, "case", batch.cases), {}
    _refuse_repeats(table, names)
    for name, score, error in zip(names, table.number("score"), table.text("error"), strict=True):
        if error.casefold() not in BLANKS:
            faults[name] = f"The command reported: {error}"
        elif score is None:
            faults[name] = _no_score(table)
        else:
            scores[name] = score
    return scores


def _read_breasts(path: Path, batch: Batch, faults: dict[str, str]) -> dict[str, dict[Side, float]]:
    if not path.exists():
        return {}
    table = _read(path, "case", "side", "score")
    sides = cast(list[Side], table.choice("side", _SIDES, required=True))
    keys = list(zip(_names(table, "case", batch.cases), sides, strict=True))
    _refuse_repeats(table, keys)
    breasts: dict[str, dict[Side, float]] = defaultdict(dict)
    for (name, side), score in zip(keys, table.number("score"), strict=True):
        if all(image.side != side for image in batch.cases[name].images):
            if score is not None:
                faults.setdefault(name, f"The command scored side {side}, which has no image.")
        elif score is None:
            faults.setdefault(name, _no_score(table))
        else:
            breasts[name][side] = score
    return breasts


def _read_marks(path: Path, batch: Batch, faults: dict[str, str]) -> dict[str, list[Mark]]:
    if not path.exists():
        return {}
    geometry = ("x", "y", "width", "height")
    table = _read(path, "image", *geometry, "score")
    names = _names(table, "image", batch.images)
    numbers = (cast(list[float], table.number(column, required=True)) for column in geometry)
    marks: dict[str, list[Mark]] = defaultdict(list)
    counts = Counter(names)
    for name, score, x, y, w, h in zip(names, table.number("score"), *numbers, strict=True):
        image = batch.images[name]
        rows, columns = (image.rows, image.columns)[:: -1 if image.turned.transpose else 1]
        if counts[name] > MAX_MARKS_PER_IMAGE:
            fault = f"The command put more than {MAX_MARKS_PER_IMAGE} marks on one image."
        elif not (0 <= x < x + w <= columns and 0 <= y < y + h <= rows):
            fault = (
                f"The command's mark at x {x:g}, y {y:g}, width {w:g}, height {h:g} is empty or "
                f"leaves its image of {columns} columns and {rows} rows."
            )
        elif score is None:
            fault = _no_score(table)
        else:
            box = Box(floor(x), floor(y), ceil(x + w) - floor(x), ceil(y + h) - floor(y))
            box = box_to_stored(box, image.turned, rows=image.rows, columns=image.columns)
            marks[image.case].append(Mark(image.id, box, score))
            continue
        faults.setdefault(image.case, fault)
    return marks
