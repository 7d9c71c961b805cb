"""Cohen's kappa between each two readers, as the lower half of a matrix."""

from collections.abc import Sequence

from analysis.figures.sketch import DOUBLE, MARGIN, SINGLE, SMALL, TYPE, Sketch, Stroke, wrapped
from analysis.rounding import Plain, naturally, rounded

NAMES, LARGEST = 24, 44
# A smaller cell has no room for its number, and a smaller one still for its reader's name.
NUMBERED, NAMED = 20, 7.5
# The darkest shade, on which the ink still reads.
DEPTH = 0.7


def agreement_figure(agreement: Plain, caveats: Sequence[str] = (), *, title: str) -> Sketch:
    """`agreement` has the `readers`, and `pairs` of `a`, `b` and `estimate`."""
    readers = sorted(agreement["readers"], key=naturally)
    kappas = {frozenset((one["a"], one["b"])): one["estimate"] for one in agreement["pairs"]}
    count, left = len(readers) - 1, MARGIN + NAMES
    sketch = Sketch(SINGLE if count * NUMBERED <= SINGLE - left - MARGIN else DOUBLE)
    sketch.height += sketch.write((MARGIN, 9), wrapped(title, SINGLE - 2 * MARGIN, most=2)) + 6
    side, top = min(LARGEST, (sketch.width - left - MARGIN) / count), sketch.height
    size, every = TYPE if side > 26 else SMALL, int(NAMED // side) + 1
    for row, reader in enumerate(readers[1:]):
        y = top + side * row
        for column, other in enumerate(readers[: row + 1]):
            x, kappa = left + side * column, kappas.get(frozenset((reader, other)))
            if kappa is not None:
                _shade(sketch, x + 0.4, y + 0.4, side - 0.8, side - 0.8, kappa)
            if side >= NUMBERED:
                middle = x + side / 2, y + side / 2
                sketch.write(middle, rounded(kappa, 2) or "–", "center", size)
        if row % every == 0:
            beside, below = (
                wrapped(one, NAMES - 3, size, most=1) for one in (reader, readers[row])
            )
            sketch.write((left - 3, y + side / 2), beside, "right", size)
            x, foot = left + side * (row + 0.5), top + side * count
            if side >= NUMBERED:
                sketch.write((x, foot + 7), below, "center", size)
            else:
                sketch.write((x, foot + 3), below, "right", size, upright=True)
    sketch.height = top + side * count + (18 if side >= NUMBERED else NAMES + 4)
    for step in range(6):
        x = left + 34 * step
        _shade(sketch, x, sketch.height, 9, 7, step / 5)
        sketch.write(
            (x + 12, sketch.height + 3.5), f"{step / 5:.1f}" if step else "≤ 0", size=SMALL
        )
    sketch.height += 10
    return sketch.finish(caveats)


def _shade(sketch: Sketch, x: float, y: float, width: float, height: float, kappa: float) -> None:
    sketch.box((x, y), (width, height), Stroke("grid", 0.4), "paper")
    if kappa > 0:
        sketch.box((x, y), (width, height), None, 0, DEPTH * kappa)
