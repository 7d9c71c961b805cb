"""Headings, paragraphs and tables, flowed onto pages of PDF operators. Lengths are in points."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from analysis.faces import BOLD, REGULAR, Face

# As high as A4 is wide, and as wide as US Letter is long: it prints whole on either.
PAGE = (792, 595)
LEFT, WIDTH, TOP, BOTTOM = 36, 720, 545, 42
# A table's line, and the space above and below a row and beside a cell.
LEADING, PADDING, GUTTER = 9, 2, 4
# A heading or a table does not begin in less room.
ORPHAN = 90
# A row of more lines than this may be split between pages.
MAX_WHOLE = 24

# A line's indent, and the operators that show it.
Line = tuple[int, str]
_BLANK: Line = (0, "")


class Style(NamedTuple):
    face: str
    size: float
    leading: int
    colour: str = "0.1 g"


_BLUE, _GREY = "0.09 0.24 0.4 rg", "0.38 g"
TITLE = Style(BOLD, 24, 32, _BLUE)
HEADINGS = (Style(BOLD, 15, 20, _BLUE), Style(BOLD, 10, 14, _BLUE))
BODY = Style(REGULAR, 8.5, 12)
CAVEAT = Style(BOLD, 10, 15, "0.62 0.18 0.05 rg")
QUIET = Style(REGULAR, 7, LEADING, _GREY)
CELL = Style(REGULAR, 7, LEADING)
HEAD = Style(BOLD, 7, LEADING, _BLUE)


class Column(NamedTuple):
    head: str
    # 0 takes what the others leave.
    width: int = 0
    right: bool = False


class Bookmark(NamedTuple):
    title: str
    level: int
    # Counted from 0.
    page: int
    y: int


class Pages:
    def __init__(self, faces: Mapping[str, Face]) -> None:
        self._faces = faces
        self._done: list[tuple[str, str]] = []
        self._page: list[str] = []
        self._y = TOP
        # Those on the current page.
        self._sections: list[str] = []
        self.bookmarks: list[Bookmark] = []
        # Most cells repeat others.
        self._cell = lru_cache(maxsize=20_000)(self._set)

    def turn(self) -> None:
        if self._page:
            self._done.append((" · ".join(self._sections), "\n".join(self._page)))
        self._page, self._y, self._sections = [], TOP, self._sections[-1:]

    def __len__(self) -> int:
        return len(self._done) + bool(self._page)

    def heading(self, title: str, level: int = 0, *, new_page: bool = False) -> None:
        if new_page or self._y - BOTTOM < ORPHAN + 50:
            self.turn()
        if self._page:
            self._y -= 8 if level else 16
        if level == 0:
            self._sections = [*self._sections, title] if self._page else [title]
        self.bookmarks.append(Bookmark(title, level, len(self._done), self._y))
        self.paragraph(title, HEADINGS[level])

    def paragraph(self, text: str, style: Style = BODY, width: int = WIDTH) -> None:
        for _, line in self._set(text, Column("", width), style):
            if self._y - style.leading < BOTTOM:
                self.turn()
            self._y -= style.leading
            self._page.append(f"{style.colour} BT {LEFT} {self._y + 3} Td {line} ET")
        self._y -= 5

    def space(self, height: int) -> None:
        self._y -= height

    def table(
        self,
        columns: Sequence[Column],
        rows: Iterable[Sequence[object]],
        caption: str = "",
        *,
        notes: bool = False,
    ) -> None:
        """The caption and the heads are repeated on each page. None is an empty cell.

        With `notes`, each row has one more value, which goes below its cells from the second on.
        """
        spare = WIDTH - sum(column.width for column in columns)
        widths = [column.width or spare for column in columns]
        edges = list(accumulate(widths, initial=LEFT + GUTTER))
        inner = [c._replace(width=w - 2 * GUTTER) for c, w in zip(columns, widths, strict=True)]
        heads = [self._set(column.head, column, HEAD) for column in inner]
        rule = sum(widths)
        if notes:
            edges[-1] = edges[1]
            inner.append(Column("", rule - widths[0] - 2 * GUTTER))

        def begin() -> None:
            if caption:
                self.paragraph(caption, QUIET)
            height = max(map(len, heads)) * LEADING + 2 * PADDING
            band = f"0.9 0.93 0.96 rg {LEFT} {self._y - height} {rule} {height} re f"
            self._page.append(f"{band} {HEAD.colour}")
            self._row(edges, heads, rule)
            self._page.append(CELL.colour)

        begun = False
        for row in rows:
            cells = [
                [] if value is None or value == "" else self._cell(str(value), column, CELL)
                for value, column in zip(row, inner, strict=True)
            ]
            if notes and cells[-1]:
                note = [(0, f"{_BLUE} {line} {CELL.colour}") for _, line in cells.pop()]
                cells.append([_BLANK] * max(map(len, cells)) + note)
            count = max(map(len, cells))
            needed = (count if count <= MAX_WHOLE else 3) * LEADING + 2 * PADDING
            if self._y - needed - (0 if begun else ORPHAN // 2) < BOTTOM:
                self.turn()
                begun = False
            if not begun:
                begin()
            begun = True
            while count > (fit := max(1, (self._y - BOTTOM - 2 * PADDING) // LEADING)):
                self._row(edges, [cell[:fit] for cell in cells], rule)
                # The first cell says whose row runs on.
                cells = [cells[0][fit:] or cells[0][:1], *(cell[fit:] for cell in cells[1:])]
                count -= fit
                self.turn()
                begin()
            self._row(edges, cells, rule)
        if begun:
            self._y -= 8
        else:
            self.paragraph("None.")

    def _row(self, edges: list[int], cells: Sequence[Sequence[Line]], rule: int) -> None:
        top, add = self._y - PADDING - LEADING + 2, self._page.append
        for edge, lines in zip(edges, cells, strict=False):
            y = top
            for indent, line in lines:
                if line:
                    add(f"BT {edge + indent} {y} Td {line} ET")
                y -= LEADING
        self._y -= max(map(len, cells)) * LEADING + 2 * PADDING
        add(f"{LEFT} {self._y} m {LEFT + rule} {self._y} l S")

    def _set(self, text: str, column: Column, style: Style) -> list[Line]:
        face, size = self._faces[style.face], style.size
        return [
            (
                round(column.width - face.width(line) * size / 1000) if column.right else 0,
                face.show(line, size),
            )
            for line in face.wrap(text, column.width * 1000 / size)
        ]

    def finished(self, title: str, footer: str, first: int, total: int) -> list[str]:
        """Every page, with its margins filled in. `first` is the first one's number."""
        self.turn()
        pages = []
        self._done.reverse()
        for number in range(first, first + len(self._done)):
            section, content = self._done.pop()  # so that no page is held twice
            margins = (
                self._margin(title, TOP + 14, 480, right=False),
                self._margin(section, TOP + 14, WIDTH, right=True),
                self._margin(footer, BOTTOM - 20, 620, right=False),
                self._margin(f"Page {number:,} of {total:,}", BOTTOM - 20, WIDTH, right=True),
            )
            pages.append("\n".join(["0.82 G 0.4 w", content, QUIET.colour, *margins]))
        return pages

    def _margin(self, text: str, y: int, width: int, *, right: bool) -> str:
        """More lines than one grow upwards."""
        lines = self._cell(text, Column("", width, right), QUIET)
        top = y + (len(lines) - 1) * (LEADING - 1)
        return "\n".join(
            f"BT {LEFT + indent} {top - n * (LEADING - 1)} Td {line} ET"
            for n, (indent, line) in enumerate(lines)
        )
