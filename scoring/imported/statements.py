"""What tables and reports have in common: statements about a case, a breast, an image or a mark."""

from enum import IntEnum
from math import ceil
from typing import NamedTuple

from cases.importing.table import Corners
from readerstudy.tables import QuotingError


class Level(IntEnum):
    CASE = 0
    BREAST = 1
    IMAGE = 2
    MARK = 3


class Subject(NamedTuple):
    """What a score is of, within an exam. The marks of one image are one subject."""

    level: Level
    side: str = ""
    # An image's id; or else a name for it, where the library cannot tell which one it is.
    image: int | str = 0


WHOLE_CASE = Subject(Level.CASE)


class Picture(NamedTuple):
    """An image in the library."""

    id: int
    exam: int
    side: str
    view: str
    rows: int
    columns: int
    is_aside: bool
    # A person changed its side or view, so the vendor knew it by another.
    relabelled: bool


class Line(NamedTuple):
    """An entry of a list. Only `source` and `identifiers` may quote the vendor's files."""

    source: str
    row: int | None
    identifiers: str
    # The exam's code.
    case: str
    cause: str


class ResultsError(QuotingError):
    """The files cannot be imported as they are. The message may quote them: never log it."""


class UnmatchedError(Exception):
    """Nothing in the library fits. The message quotes nothing."""


class AmbiguousError(Exception):
    """It could mean several things, or contradicts the library. The message quotes nothing."""


# A mark that is only a point is drawn as a square of this share of its image's longer side.
POINT_SHARE = 1 / 40


def box_on(picture: Picture, corners: Corners) -> list[int] | None:
    """x, y, width and height, clipped to the image; None if its centre lies outside.

    Stored pixels lie as the source's do, so nothing is turned or mirrored.
    """
    left, top, right, bottom = corners
    x, y = (left + right) / 2, (top + bottom) / 2
    if not (0 <= x <= picture.columns and 0 <= y <= picture.rows):
        return None
    if left == right and top == bottom:
        reach = POINT_SHARE * max(picture.rows, picture.columns) / 2
        left, top, right, bottom = x - reach, y - reach, x + reach, y + reach
    first_column, width = _span(left, right, picture.columns)
    first_row, height = _span(top, bottom, picture.rows)
    return [first_column, first_row, width, height]


def _span(start: float, end: float, size: int) -> tuple[int, int]:
    first = min(int(max(start, 0)), size - 1)
    return first, max(1, ceil(min(end, size)) - first)
