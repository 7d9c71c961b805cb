"""The flow of cases from the collection to the analysis, in the manner of STARD."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.figures.sketch import DOUBLE, LEADING, MARGIN, TYPE, Sketch, Stroke, wrapped

# The centre and width of the main column, and the left edge of the boxes beside it.
CENTRE, WIDE, ASIDE = 150, 220, 290
PADDING, GAP = 5, 14
# A box lists no more; the report's table has them all.
MAX_ITEMS = 8
EDGE = Stroke("ink", 0.6)


class Box(NamedTuple):
    title: str
    # Each is a reason or a kind, and how many it covers.
    items: Sequence[tuple[str, int]] = ()
    # Of a box beside the flow: whether its cases join, not leave.
    joins: bool = False


class Stage(NamedTuple):
    box: Box
    # What leaves or joins on the way to this stage.
    before: Sequence[Box] = ()


def flow_figure(
    stages: Sequence[Stage], ends: Sequence[Box], caveats: Sequence[str] = ()
) -> Sketch:
    """The last stage divides into the `ends`."""
    sketch = Sketch(DOUBLE)
    for number, (box, before) in enumerate(stages):
        start = sketch.height
        for aside in before:
            top = sketch.height + GAP / 2
            sketch.height = _box(sketch, aside, ASIDE, top, DOUBLE - MARGIN - ASIDE)
            y = (top + sketch.height) / 2
            origin, tip = (ASIDE, CENTRE) if aside.joins else (CENTRE, ASIDE)
            sketch.line([(origin, y), (tip, y)], EDGE)
            sketch.mark(
                (tip + (3 if aside.joins else -3), y),
                "left" if aside.joins else "right",
                2.2,
                "ink",
            )
        if number:
            sketch.height += GAP / 2 if before else GAP
            _down(sketch, CENTRE, start, sketch.height)
        sketch.height = _box(sketch, box, CENTRE - WIDE / 2, sketch.height, WIDE)
    if ends:
        fork, pitch = sketch.height + GAP / 2, min(146, (DOUBLE - 2 * MARGIN) / len(ends))
        first = max(MARGIN + pitch / 2, CENTRE - pitch * (len(ends) - 1) / 2)
        centres = [first + pitch * n for n in range(len(ends))]
        sketch.line([(CENTRE, sketch.height), (CENTRE, fork)], EDGE)
        sketch.line([(min(CENTRE, first), fork), (max(CENTRE, centres[-1]), fork)], EDGE)
        for x, box in zip(centres, ends, strict=True):
            _down(sketch, x, fork, fork + GAP)
            foot = _box(sketch, box, x - pitch / 2 + 4, fork + GAP, pitch - 8)
            sketch.height = max(sketch.height, foot)
    sketch.height += 2
    return sketch.finish(caveats)


def _down(sketch: Sketch, x: float, top: float, foot: float) -> None:
    sketch.line([(x, top), (x, foot - 2)], EDGE)
    sketch.mark((x, foot - 3), "down", 2.2, "ink")


def _box(sketch: Sketch, box: Box, x: float, top: float, width: float) -> float:
    """Returns where it ends."""
    items, room = list(box.items), width - 2 * PADDING
    if len(items) > MAX_ITEMS:
        rest = items[MAX_ITEMS - 1 :]
        items[MAX_ITEMS - 1 :] = [(f"{len(rest)} others", sum(count for _, count in rest))]
    y = top + PADDING + TYPE * LEADING / 2
    y += sketch.write((x + PADDING, y), wrapped(box.title, room, bold=True), bold=True)
    for text, count in items:
        sketch.write((x + width - PADDING, y), f"{count:,}", "right")
        y += sketch.write((x + PADDING, y), wrapped(text, room - 38, most=2))
    foot = y - TYPE * LEADING / 2 + PADDING
    sketch.box((x, top), (width, foot - top), EDGE, "paper")
    return foot
