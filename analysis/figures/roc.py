"""ROC and localization ROC curves, with the point at which each reader recalls."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from analysis.figures.sketch import (
    MARGIN,
    MARKERS,
    SINGLE,
    SMALL,
    Colour,
    Point,
    Sketch,
    Stroke,
    length_of,
    wrapped,
)
from analysis.rounding import Plain, naturally, rounded
from readerstudy.stats import STANDALONE
from readerstudy.stats.roc import PARTIAL_FPR

LEFT, TOP, SIDE = 31, 8, 210
# More readers than this share one look, and one line of the legend.
MAX_NAMED = 8
# Series differ by dashes and markers as well as by colour, so that grey print works.
DASHES = (
    *((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2)),
    *((2, 2), (8, 1.5), (4, 1, 1, 1, 1, 1), (1, 2.5)),
)
SHAPES = tuple(MARKERS)[:MAX_NAMED]


class Series(NamedTuple):
    # Empty for one that has no line in the legend.
    name: str
    area: float | None
    curve: Plain | None
    point: Point | None
    stroke: Stroke
    marker: str
    radius: float
    hollow: bool = False


def roc_figure(
    result: Plain | None,
    curves: Sequence[Plain],
    caveats: Sequence[str] = (),
    *,
    localized: bool = False,
    each_reader: bool = True,
) -> Sketch:
    """`result` is a `Result.as_dict()` on the curves' scale; for `localized` ones, of `lroc`."""
    sketch = Sketch(SINGLE)
    _frame(sketch, localized, weighted=bool(result and result["weighted"]))
    if not (result and curves):
        text = ["No curve: it takes reads of cases", "with cancer and of cases without."]
        sketch.write(_place((0.62, 0.2)), text, "center")
        return sketch.finish(caveats)
    series = list(_Plot(result, curves, localized).series(each_reader))
    layers = sorted(series, key=lambda one: one.radius)
    for one in layers:
        if one.curve:
            points = zip(one.curve["fpr"], one.curve["tpr"], strict=True)
            sketch.line(map(_place, points), one.stroke)
    for one in layers:
        if one.point:
            _mark(sketch, _place(one.point), one)
    scale = {"score": "", "birads_forced": "forced BI-RADS"}.get(result["scale"], result["scale"])
    title = f"In brackets, the {'localization ' * localized}AUC"
    _legend(
        sketch, [one for one in series if one.name], title + f"; readers by {scale}" * bool(scale)
    )
    return sketch.finish(caveats)


def _place(point: Point) -> Point:
    return LEFT + SIDE * point[0], TOP + SIDE * (1 - point[1])


def _mark(sketch: Sketch, at: Point, one: Series) -> None:
    sketch.mark(at, one.marker, one.radius, one.stroke.colour, hollow=one.hollow)


def _frame(sketch: Sketch, localized: bool, *, weighted: bool) -> None:
    axis, foot = Stroke("muted"), TOP + SIDE
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        x, y = _place((tick, tick))
        sketch.line([(x, TOP), (x, foot)], Stroke("grid", 0.4))
        sketch.line([(LEFT, y), (LEFT + SIDE, y)], Stroke("grid", 0.4))
        sketch.line([(x, foot), (x, foot + 2.5)], axis)
        sketch.line([(LEFT - 2.5, y), (LEFT, y)], axis)
        sketch.write((x, foot + 8), f"{tick:.1f}", "center", colour="muted")
        sketch.write((LEFT - 5, y), f"{tick:.1f}", "right", colour="muted")
    sketch.line(map(_place, [(0, 1), (0, 0), (1, 0)]), axis)
    # Guessing finds no lesion, so a localization curve has no diagonal to beat.
    guide = [(PARTIAL_FPR, 0), (PARTIAL_FPR, 1)] if localized else [(0, 0), (1, 1)]
    sketch.line(map(_place, guide), Stroke("muted", 0.5, (1.5, 2)))
    suffix = ", weighted" * weighted
    upwards = "Cancers found and correctly marked" if localized else "Sensitivity"
    sketch.write((LEFT + SIDE / 2, foot + 19), f"1 − specificity{suffix}", "center")
    sketch.write((MARGIN + 3, TOP + SIDE / 2), upwards + suffix, "center", upright=True)
    sketch.height = foot + 28


class _Plot:
    def __init__(self, result: Plain, curves: Sequence[Plain], localized: bool) -> None:
        self.result, self.localized = result, localized
        self.summaries = {(one["modality"], one["reader"]): one for one in result["readers"]}
        self.arms: dict[str, list[Plain]] = {}
        for curve in curves:
            self.arms.setdefault(curve["modality"], []).append(curve)
        self.models = self.arms.pop(STANDALONE, [])

    def series(self, each_reader: bool) -> Iterator[Series]:
        """In the order of the legend."""
        several = len(self.arms) > 1
        for index, curve in enumerate(self.models):
            colour: Colour = len(self.arms) + index - 1 if index else "ink"
            stroke = Stroke(colour, 1 if several else 1.4, DASHES[index % len(DASHES)])
            marker = SHAPES[(len(self.arms) + index) % len(SHAPES)] if index else "star"
            name = "AI alone" if several and curve["reader"] == "AI" else curve["reader"]
            yield self._own(name, curve, stroke, marker, 2.8 if index else 3.4)
        # The arm without AI is the one that others are measured against.
        for index, arm in enumerate(sorted(self.arms, key=lambda arm: arm != "unaided")):
            own = sorted(self.arms[arm], key=lambda curve: naturally(curve["reader"]))
            if several:
                yield from self._of_one_arm_of_several(index, arm, own, each_reader)
            else:
                yield from self._of_the_only_arm(arm, own, each_reader)

    def _of_one_arm_of_several(
        self, index: int, arm: str, own: list[Plain], each_reader: bool
    ) -> Iterator[Series]:
        dashes = DASHES[(1 - index if index < 2 else index) % len(DASHES)]
        marker, hollow = SHAPES[index % len(SHAPES)], index == 0
        mean = self._mean(f"Mean reader, {arm}", arm, own, Stroke(index, 1.6, dashes))
        yield mean._replace(marker=marker, hollow=hollow)
        for curve in own if each_reader else ():
            faint = Stroke(index, 0.4, dashes, 0.5)
            yield self._own("", curve, faint, marker, 1.5)._replace(hollow=hollow)

    def _of_the_only_arm(self, arm: str, own: list[Plain], each_reader: bool) -> Iterator[Series]:
        named = each_reader and len(own) <= MAX_NAMED and len(self.models) <= 1
        if len(own) > 1 or not named:
            others = {modality for modality, _ in self.summaries} - {arm, STANDALONE}
            name = f"Mean reader, {arm}" if others else "Mean reader"
            mean = self._mean(name, arm, own, Stroke("ink" if named else "muted", 1.4))
            stroke = mean.stroke._replace(dashes=(3, 1.2))
            yield mean._replace(stroke=stroke, hollow=True)
        for index, curve in enumerate(own if each_reader else ()):
            if named:
                stroke = Stroke(index, 0.7, DASHES[index])
                yield self._own(curve["reader"], curve, stroke, SHAPES[index], 2.3)
            else:
                name = "" if index else f"Each of {len(own)} readers"
                one = self._own(name, curve, Stroke("muted", 0.4, (), 0.5), "circle", 1.6)
                yield one._replace(area=None)

    def _own(self, name: str, curve: Plain, stroke: Stroke, marker: str, radius: float) -> Series:
        return Series(name, self._area(curve), curve, self._point(curve), stroke, marker, radius)

    def _mean(self, name: str, arm: str, own: list[Plain], stroke: Stroke) -> Series:
        whole = self.result["metric"] == ("lroc" if self.localized else "auc")
        area = self.result["means"].get(arm, {}).get("estimate") if whole else None
        points = [point for curve in own if (point := self._point(curve))]
        centre = (fmean(x for x, _ in points), fmean(y for _, y in points)) if points else None
        return Series(name, area, _averaged(own), centre, stroke, "diamond", 3)

    def _area(self, curve: Plain) -> float | None:
        modality, reader = curve["modality"], curve["reader"]
        if not self.localized:
            found = self.summaries.get((modality, reader), {}).get("auc", {}).get("estimate")
        elif modality == STANDALONE:
            means = self.result["means"]
            found = means.get(f"{STANDALONE}:{reader}", means.get(STANDALONE, {})).get("estimate")
        else:
            found = self.result["per_reader"].get(modality, {}).get(reader)
        return None if found is None else float(found)

    def _point(self, curve: Plain) -> Point | None:
        own = self.summaries.get((curve["modality"], curve["reader"]))
        if self.localized or not own:
            return None
        sensitivity, specificity = own["sensitivity"]["estimate"], own["specificity"]["estimate"]
        return None if None in (sensitivity, specificity) else (1 - specificity, sensitivity)


def _averaged(curves: list[Plain]) -> Plain:
    """The mean sensitivity at each specificity, so that its area is the mean of theirs."""
    fpr = np.linspace(0, 1, 501)
    tpr = np.mean([np.interp(fpr, curve["fpr"], curve["tpr"]) for curve in curves], axis=0)
    return {"fpr": [0, *fpr.tolist()], "tpr": [0, *tpr.tolist()]}


def _legend(sketch: Sketch, series: list[Series], title: str) -> None:
    """Below the axes, where it can hide no curve."""
    room, key = SINGLE - 2 * MARGIN, 21
    areas = ["" if one.area is None else f" ({rounded(one.area)})" for one in series]
    labels = [
        wrapped(one.name, room - key - 40, most=1)[0] + area
        for one, area in zip(series, areas, strict=True)
    ]
    columns = max(1, min(3, int(room // (key + max(map(length_of, labels)) + 3))))
    rows = -(-len(series) // columns)
    for index, (one, label) in enumerate(zip(series, labels, strict=True)):
        x, y = MARGIN + room / columns * (index // rows), sketch.height + 5 + 10.5 * (index % rows)
        sketch.line([(x, y), (x + key - 3, y)], one.stroke)
        if one.point:
            _mark(sketch, (x + key / 2 - 1.5, y), one)
        sketch.write((x + key, y), label)
    sketch.height += 10.5 * rows + 2
    lines = wrapped(f"{title}.", room, SMALL, most=2)
    sketch.height += sketch.write((MARGIN, sketch.height + 4), lines, "left", SMALL, "muted")
