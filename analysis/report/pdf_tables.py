"""Fits a report's table to the width of a PDF page. Its cells are plain text, never markup."""

from typing import Any

from reportlab import platypus

from analysis.faces import BOLD, REGULAR
from analysis.figures.canvas import THEMES
from analysis.figures.sketch import length_of, wrapped
from analysis.report.parts import Cell, Table

SIZE, LEADING, GUTTER, INDENT = 7, 9, 4, 7
# A table of more lines may run on over pages.
MAX_WHOLE = 18
# A row must fit one page.
MAX_LINES = 60
THEME = THEMES["light"]


def _text(cell: Cell, *, stacked: bool) -> str:
    if not cell.detail:
        return " ".join(cell.text.split()) or "–"
    gap = "\n" if stacked else " "
    return f"{cell.text}{gap}({cell.detail})"


def _fitted(needs: list[float], room: float) -> list[float]:
    """The widest columns give way, until all fit."""
    for number, need in enumerate(sorted(needs)):
        if need > (share := room / (len(needs) - number)):
            return [min(one, share) for one in needs]
        room -= need
    return needs


def table(part: Table, width: float) -> platypus.Table:
    rows = [row for row in part.rows if row.cells]
    indent = INDENT * (len(rows) < len(part.rows))
    columns = len(part.heads) or 1 + len(rows[0].cells)

    def needs(*, stacked: bool) -> list[float]:
        found = [max((length_of(x, SIZE) for x in head.split()), default=0) for head in part.heads]
        found = found or [0] * columns
        for row in rows:
            texts = [" ".join(row.head.split()), *(_text(x, stacked=stacked) for x in row.cells)]
            found = [
                max(need, length_of(text, SIZE, bold=row.strong))
                for need, text in zip(found, texts, strict=True)
            ]
        return [need + 2 * GUTTER + 1 + indent * (n == 0) for n, need in enumerate(found)]

    # Intervals go below their estimates only if a row is too long without that.
    stacked = sum(needs(stacked=False)) > width
    widths = _fitted(needs(stacked=stacked), width)
    spare = width - sum(widths)
    widths = [one + min(spare / columns, 60) for one in widths]

    def set_in(text: str, room: float, *, bold: bool = False) -> str:
        pieces = text.split("\n")
        room -= 2 * GUTTER
        lines = (x for one in pieces for x in wrapped(one, room, SIZE, bold=bold, most=MAX_LINES))
        return "\n".join(lines)

    style: list[Any] = [
        ("FONT", (0, 0), (-1, -1), REGULAR, SIZE, LEADING),
        ("TEXTCOLOR", (0, 0), (-1, -1), THEME.ink),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("ALIGN", (1, 0), (-1, -1), "LEFT" if part.wordy else "RIGHT"),
        *((side, (0, 0), (-1, -1), GUTTER) for side in ("LEFTPADDING", "RIGHTPADDING")),
        *((side, (0, 0), (-1, -1), 2) for side in ("TOPPADDING", "BOTTOMPADDING")),
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, THEME.grid),
    ]
    cells = []
    if part.heads:
        cells.append([set_in(head, room) for head, room in zip(part.heads, widths, strict=True)])
        style += [
            ("TEXTCOLOR", (0, 0), (-1, 0), THEME.muted),
            ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            *((line, (0, 0), (-1, 0), 0.6, THEME.muted) for line in ("LINEABOVE", "LINEBELOW")),
        ]
    for at, row in enumerate(part.rows, len(cells)):
        head = " ".join(row.head.split())
        if row.strong or not row.cells:
            style.append(("FONT", (0, at), (-1, at), BOLD, SIZE, LEADING))
        if not row.cells:
            cells.append([set_in(head, sum(widths), bold=True), *[""] * (columns - 1)])
            style.append(("NOSPLIT", (0, at), (-1, min(at + 1, len(part.rows)))))
            continue
        inset = indent * any(not one.cells for one in part.rows[: at - 1])
        style.append(("LEFTPADDING", (0, at), (0, at), GUTTER + inset))
        texts = [head, *(_text(one, stacked=stacked) for one in row.cells)]
        rooms = [widths[0] - inset, *widths[1:]]
        cells.append([set_in(*pair, bold=row.strong) for pair in zip(texts, rooms, strict=True)])
    long = sum(max(text.count("\n") + 1 for text in row) for row in cells) > MAX_WHOLE
    return platypus.Table(
        cells, widths, style=style, repeatRows=int(bool(part.heads)), splitByRow=long, hAlign="LEFT"
    )
