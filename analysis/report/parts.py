"""What a report is made of. `kind` tells a template which one it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from analysis.figures.sketch import SINGLE, Sketch
from analysis.rounding import Plain, interval, rounded

# How large a figure is shown on a screen.
PIXELS_PER_POINT = 1.85


class Cell(NamedTuple):
    """Both are empty where the data give no value."""

    text: str = ""
    # Shown in brackets: an interval, as a rule.
    detail: str = ""


def cell(estimate: Plain | None, digits: int = 3) -> Cell:
    if not estimate or estimate["estimate"] is None:
        return Cell()
    return Cell(rounded(estimate["estimate"], digits), interval(estimate, digits))


def count(number: int) -> Cell:
    return Cell(f"{number:,}")


class Row(NamedTuple):
    head: str
    # With none, the row is the heading of those below it.
    cells: Sequence[Cell] = ()
    strong: bool = False


@dataclass
class Table:
    kind: ClassVar = "table"
    title: str
    # The first is above the rows' own heads.
    heads: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    # The cells are words, which wrap and keep left.
    wordy: bool = False
    # Supplementary: a page shows it on request, and paper at the end.
    folded: bool = False
    # Of a folded table: too long for paper, where a figure stands for it.
    page_only: bool = False
    number: str = ""

    def without_empty_columns(self) -> "Table":
        filled = [row.cells for row in self.rows if row.cells]
        kept = [n for n, cells in enumerate(zip(*filled, strict=True)) if any(map(any, cells))]
        self.heads = [self.heads[0], *(self.heads[n + 1] for n in kept)]
        self.rows = [
            row._replace(cells=[row.cells[n] for n in kept]) if row.cells else row
            for row in self.rows
        ]
        return self


@dataclass
class Figure:
    # Of its file, and so unique in the report.
    name: str
    title: str
    caption: str
    sketch: Sketch
    number: int | None = None

    @property
    def narrow(self) -> bool:
        return self.sketch.width <= SINGLE

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = self.sketch.width, self.sketch.height
        return round(width * PIXELS_PER_POINT), round(height * PIXELS_PER_POINT)


@dataclass
class Figures:
    """One, or two narrow ones side by side."""

    kind: ClassVar = "figures"
    figures: Sequence[Figure]


def side_by_side(figures: Sequence[Figure]) -> Iterator[Figures]:
    step = 2 if all(one.narrow for one in figures) else 1
    return (Figures(figures[n : n + step]) for n in range(0, len(figures), step))


@dataclass
class Text:
    kind: ClassVar = "text"
    text: str


@dataclass
class Notes:
    kind: ClassVar = "notes"
    notes: Sequence[str]


def notes(texts: Sequence[str]) -> list[Notes]:
    return [Notes(list(dict.fromkeys(texts)))] if texts else []


@dataclass
class Link:
    """To another page of the study. Paper leaves it out."""

    kind: ClassVar = "link"
    text: str
    view: str
    query: str = ""


Part = Text | Notes | Table | Figures | Link


@dataclass
class Section:
    anchor: str
    title: str
    # The standing of its results, such as "Exploratory".
    tag: str
    parts: Sequence[Part]


@dataclass
class Report:
    title: str
    caveats: Sequence[str]
    answer: str
    # Empty unless the study has changed since.
    stale: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    # Enough to tell which analysis a loose page is from.
    imprint: str = ""

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def figures(self) -> dict[str, Figure]:
        rows = (part for part in self.parts if isinstance(part, Figures))
        return {one.name: one for row in rows for one in row.figures}
