"""A figure as plain shapes and words, which an image file and a PDF page both paint.

Lengths are in points, from the top left corner. A sketch grows downwards as it is filled.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from analysis.faces import BOLD, REGULAR, ruler
from analysis.figures.canvas import Drawing, Theme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Journals' columns: 89 mm and 183 mm.
SINGLE, DOUBLE = 252, 519
MARGIN = 4
TYPE, SMALL = 7.0, 6.0
LEADING = 1.3

Point = tuple[float, float]
# A field of `Theme`, or a place among its readers' colours.
Colour = Literal["paper", "ink", "muted", "grid", "warning"] | int
Align = Literal["left", "center", "right"]


class Stroke(NamedTuple):
    colour: Colour = "ink"
    width: float = 0.6
    dashes: tuple[float, ...] = ()
    alpha: float = 1


class Shape(NamedTuple):
    points: Sequence[Point]
    stroke: Stroke | None
    # With a fill the shape is closed.
    fill: Colour | None = None
    alpha: float = 1


class Words(NamedTuple):
    """One line. `x` is its left end and `y` its baseline; if `upright`, it reads upwards."""

    x: float
    y: float
    text: str
    size: float
    colour: Colour
    bold: bool
    upright: bool = False

    @property
    def length(self) -> float:
        return length_of(self.text, self.size, bold=self.bold)


def _ring(corners: int, turn: float = 0, radii: Sequence[float] = (1,)) -> list[Point]:
    angles = (2 * math.pi * (n / corners + turn) for n in range(corners))
    return [
        (radii[n % len(radii)] * math.sin(angle), -radii[n % len(radii)] * math.cos(angle))
        for n, angle in enumerate(angles)
    ]


MARKERS = {
    "circle": _ring(24),
    "square": _ring(4, 1 / 8, (1.25,)),
    "up": _ring(3, 0, (1.4,)),
    "down": _ring(3, 1 / 2, (1.4,)),
    "left": _ring(3, 3 / 4, (1.4,)),
    "right": _ring(3, 1 / 4, (1.4,)),
    "cross": _ring(8, 1 / 8, (1.6, 0.65)),
    "pentagon": _ring(5, 0, (1.15,)),
    "diamond": _ring(4, 0, (1.35,)),
    "star": _ring(10, 0, (1.7, 0.75)),
}


def colour_in(theme: Theme, colour: Colour) -> str:
    if isinstance(colour, int):
        return theme.readers[colour % len(theme.readers)]
    return str(getattr(theme, colour))


def length_of(text: str, size: float = TYPE, *, bold: bool = False) -> float:
    face = ruler(BOLD if bold else REGULAR)
    return max(map(face.width, face.printable(text).split("\n"))) * size / 1000


def wrapped(
    text: str, room: float, size: float = TYPE, *, bold: bool = False, most: int | None = None
) -> list[str]:
    """What goes beyond the `most` lines is cut, with an ellipsis."""
    lines = ruler(BOLD if bold else REGULAR).wrap(" ".join(text.split()), room * 1000 / size)
    if most and len(lines) > most:
        return [*lines[: most - 1], f"{lines[most - 1][:-2]}…"]
    return lines


@dataclass
class Sketch:
    width: float
    height: float = MARGIN
    shapes: list[Shape] = field(default_factory=list)
    # Painted over the shapes.
    words: list[Words] = field(default_factory=list)

    def line(self, points: Iterable[Point], stroke: Stroke) -> None:
        self.shapes.append(Shape(list(points), stroke, alpha=stroke.alpha))

    def box(
        self, corner: Point, size: Point, stroke: Stroke | None, fill: Colour, alpha: float = 1
    ) -> None:
        (x, y), (width, height) = corner, size
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        self.shapes.append(Shape(corners, stroke, fill, alpha))

    def mark(
        self, at: Point, marker: str, radius: float, colour: Colour, *, hollow: bool = False
    ) -> None:
        points = [(at[0] + radius * x, at[1] + radius * y) for x, y in MARKERS[marker]]
        edge = Stroke(colour, 0.7) if hollow else Stroke("paper", 0.4)
        self.shapes.append(Shape(points, edge, "paper" if hollow else colour))

    def write(
        self,
        at: Point,
        lines: str | Sequence[str],
        align: Align = "left",
        size: float = TYPE,
        colour: Colour = "ink",
        *,
        bold: bool = False,
        upright: bool = False,
    ) -> float:
        """`at` is level with the middle of the first line. Returns the height of all of them.

        Text that a person typed must come from `wrapped`.
        """
        lines = [lines] if isinstance(lines, str) else lines
        for number, text in enumerate(lines):
            back = length_of(text, size, bold=bold) * {"left": 0, "center": 0.5, "right": 1}[align]
            down = size * (0.36 + LEADING * number)
            x, y = (at[0] + down, at[1] + back) if upright else (at[0] - back, at[1] + down)
            if text:
                self.words.append(Words(x, y, text, size, colour, bold, upright))
        return len(lines) * size * LEADING

    def paragraph(self, text: str, colour: Colour = "muted") -> None:
        lines = wrapped(text, self.width - 2 * MARGIN, SMALL)
        self.height += self.write((MARGIN, self.height + 4), lines, "left", SMALL, colour) + 1

    def finish(self, caveats: Iterable[str]) -> "Sketch":
        """A figure travels without its page, so it carries the caveats itself."""
        self.height += 2
        for caveat in caveats:
            self.paragraph(caveat, "warning")
        self.height = math.ceil(self.height + MARGIN)
        return self

    @property
    def drawing(self) -> Drawing:
        return Drawing(self._paint, (self.width / 72, self.height / 72))

    def _paint(self, figure: "Figure", theme: Theme) -> None:
        from matplotlib.patches import Polygon
        from matplotlib.transforms import Affine2D

        scale = Affine2D().scale(1 / self.width, -1 / self.height).translate(0, 1)
        place = scale + figure.transFigure
        for points, stroke, fill, alpha in self.shapes:
            edge = stroke or Stroke(width=0)
            dashes = [length / edge.width for length in edge.dashes]
            polygon = Polygon(
                points,
                closed=fill is not None,
                facecolor="none" if fill is None else colour_in(theme, fill),
                edgecolor=colour_in(theme, edge.colour),
                linewidth=edge.width,
                linestyle=(0, dashes) if dashes else "-",
                joinstyle="round",
                alpha=alpha,
                transform=place,
                snap=False,
            )
            figure.add_artist(polygon)
        for one in self.words:
            figure.text(
                *(one.x, one.y, one.text),
                size=one.size,
                color=colour_in(theme, one.colour),
                weight="bold" if one.bold else "normal",
                rotation=90 * one.upright,
                rotation_mode="anchor",
                transform=place,
            )
