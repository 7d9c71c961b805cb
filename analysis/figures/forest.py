"""Differences and their intervals, one a line."""

import math
from collections.abc import Callable, Sequence

from analysis.figures.sketch import (
    DOUBLE,
    LEADING,
    MARGIN,
    SMALL,
    TYPE,
    Sketch,
    Stroke,
    wrapped,
)
from analysis.rounding import Plain, capital, interval, p_value, rounded

# Where the columns lie: the right edges of those with numbers.
LABELS, CANCERS, OTHERS, PLOT, ESTIMATE, P = 122, 160, 192, (208, 350), 472, DOUBLE - MARGIN


def forest_figure(
    lines: Sequence[Plain],
    caveats: Sequence[str] = (),
    *,
    measure: str,
    sides: tuple[str, str],
    margin: float | None = None,
    digits: int = 3,
    holm: bool = False,
) -> Sketch:
    """`lines` are those of `Question.line`, and `sides` their two sides in words.

    A line may also have its own `digits`, or `strong`; one with only a `heading` starts a group.
    If no line has a difference, their means are drawn.
    """
    compared = any(line.get("difference") for line in lines)
    estimates = [line.get("difference" if compared else "mean") for line in lines]
    guides = [0.0, *([-margin] if margin else [])] if compared else []
    ends = [
        end
        for one in estimates
        if one and one["estimate"] is not None
        for end in (one["estimate"], *(one["ci"] or ()))
    ]
    ticks = _ticks([*ends, *guides] or [0, 1])

    def place(value: float) -> float:
        return PLOT[0] + (PLOT[1] - PLOT[0]) * (value - ticks[0]) / (ticks[-1] - ticks[0])

    sketch = Sketch(DOUBLE)
    heads = {CANCERS: "Cancers", OTHERS: "Others"}
    heads[ESTIMATE] = f"{'Difference' if compared else 'Estimate'} (95% CI)"
    for x, head in (heads | ({P: "p (Holm)" if holm else "p"} if compared else {})).items():
        sketch.write((x, 9), head, "right", colour="muted")
    sketch.line([(MARGIN, 16), (P, 16)], Stroke("muted"))
    sketch.height = 18
    indent = 7 * any("heading" in line for line in lines)
    for line, estimate in zip(lines, estimates, strict=True):
        if "heading" in line:
            text = wrapped(line["heading"], OTHERS - MARGIN, bold=True, most=2)
            sketch.height += sketch.write((MARGIN, sketch.height + 8), text, bold=True) + 4
        else:
            _row(sketch, {"digits": digits, **line}, estimate, place, indent, holm)
    _axis(sketch, ticks, guides, place)
    first, second = (wrapped(side, 110, most=1)[0] for side in sides)
    label = f"{capital(measure)}: {first} minus {second}" if compared else capital(measure)
    middle = sum(PLOT) / 2
    sketch.height += sketch.write((middle, sketch.height), wrapped(label, 440, most=2), "center")
    if len(guides) > 1:
        note = f"Dashed: the margin of non-inferiority, {rounded(guides[1], digits)}"
        sketch.height += sketch.write((middle, sketch.height), note, "center", SMALL, "muted")
    sketch.height -= 4
    return sketch.finish(caveats)


def _row(
    sketch: Sketch,
    line: Plain,
    estimate: Plain | None,
    place: Callable[[float], float],
    indent: int,
    holm: bool,
) -> None:
    strong, y, digits = bool(line.get("strong")), sketch.height + 6.5, line["digits"]
    label = wrapped(line["label"], LABELS - indent, bold=strong, most=3)
    sketch.write((MARGIN + indent, y), label, bold=strong)
    sketch.height += 12.5 + (len(label) - 1) * TYPE * LEADING
    sketch.write((CANCERS, y), f"{line['n_pos']:,}", "right")
    sketch.write((OTHERS, y), f"{line['n_neg']:,}", "right")
    if not estimate or estimate["estimate"] is None:
        sketch.write((ESTIMATE, y), "not estimable", "right", colour="muted")
        return
    if estimate["ci"]:
        sketch.line([(place(end), y) for end in estimate["ci"]], Stroke("ink", 0.9))
    at = place(estimate["estimate"]), y
    marker, radius = ("diamond", 3.2) if strong else ("square", 2.2)
    sketch.mark(at, marker, radius, "ink" if strong else 0, hollow=not estimate["ci"])
    text = (
        f"{rounded(estimate['estimate'], digits)} ({interval(estimate, digits) or 'no interval'})"
    )
    sketch.write((ESTIMATE, y), text, "right")
    sketch.write((P, y), p_value(estimate.get("p_holm" if holm else "p")), "right")


def _axis(
    sketch: Sketch, ticks: list[float], guides: list[float], place: Callable[[float], float]
) -> None:
    foot, marks, sketch.shapes = sketch.height + 2, sketch.shapes, []
    digits = max(0, -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-9))
    for tick in ticks:
        x = place(tick)
        sketch.line([(x, 16), (x, foot)], Stroke("grid", 0.4))
        sketch.line([(x, foot), (x, foot + 2.5)], Stroke("muted"))
        sketch.write((x, foot + 8), rounded(tick, digits), "center", SMALL, "muted")
    for guide in guides:
        stroke = Stroke("ink", 0.6, (2.5, 2)) if guide else Stroke("muted")
        sketch.line([(place(guide), 16), (place(guide), foot)], stroke)
    sketch.line([(MARGIN, foot), (P, foot)], Stroke("muted"))
    sketch.shapes += marks
    sketch.height = foot + 19


def _ticks(values: Sequence[float]) -> list[float]:
    """From two to six round numbers that span the values."""
    low, high = min(values), max(values)
    if high - low < 1e-3:
        low, high = low - 0.01, high + 0.01
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(
        step
        for step in (unit * factor for factor in (1, 2, 5, 10, 20))
        if math.ceil(high / step) - math.floor(low / step) <= 5
    )
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
