"""The AI's ROC curve, with each benchmark's point and the AI's point that is set against it."""

import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.clinical.shown import area
from analysis.figures.canvas import MARKERS, Drawing, Theme
from cases.models import ClinicalRead

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Values = dict[str, Any]

# In inches; a journal's two columns are 7.2 wide.
WIDTH, PANEL, TOP, LEGEND, LINE = 7.2, 2.85, 0.3, 1.0, 0.14
CAVEAT_COLUMNS = 120


class Spot(NamedTuple):
    """In percent, with the 95% intervals that exist."""

    x: float
    y: float
    across: list[float]
    up: list[float]


class Pair(NamedTuple):
    label: str
    # Of the role, so that its look is the same in every figure.
    index_of_look: int
    clinic: Spot
    ai: Spot


def clinical_figure(results: Values, window: Values, caveats: list[str]) -> Drawing:
    """The figure travels without its page, so it carries the caveats itself."""
    lines = [line for text in caveats for line in textwrap.wrap(text, CAVEAT_COLUMNS)]
    foot = LINE * len(lines) + 0.08 * bool(lines)
    height = TOP + PANEL + LEGEND + foot
    pairs = _pairs(window)

    def draw(figure: "Figure", theme: Theme) -> None:
        whole, detail = (
            figure.add_axes((left / WIDTH, (LEGEND + foot) / height, PANEL / WIDTH, PANEL / height))
            for left in (0.6, 4.2)
        )
        figure.text(0.1 / WIDTH, 0.08 / height, "\n".join(lines), fontsize=7, va="bottom")
        basis = f"{window['label']}{', weighted' if results['weights'] else ''}"
        for axes, letter, title in ((whole, "a", basis), (detail, "b", "Detail")):
            _panel(axes, window, pairs, theme, intervals=axes is detail)
            axes.set_title(letter, loc="left", fontweight="bold", fontsize=10)
            axes.set_title(title, loc="right", fontsize=8, color=theme.muted)
        whole.set(xlim=(-1.5, 101.5), ylim=(-1.5, 101.5))
        whole.plot([0, 100], [0, 100], color=theme.muted, linewidth=0.7, linestyle=(0, (2, 3)))
        (left, right), (low, high) = _zoom(pairs)
        detail.set(xlim=(left, right), ylim=(low, high))
        box = ([left, right, right, left, left], [low, low, high, high, low])
        whole.plot(*box, color=theme.muted, linewidth=0.6)
        if window["curve"]:
            _legend(figure, whole, detail, (foot + 0.05) / height)

    return Drawing(draw, (WIDTH, height))


def _pairs(window: Values) -> list[Pair]:
    return [
        Pair(
            one["label"],
            ClinicalRead.Role.values.index(one["role"]),
            *(_spot(one["comparison"]["rates"], side) for side in ("clinic", "ai")),
        )
        for one in window["benchmarks"]
        if one["comparison"] and one["comparison"]["n_pos"] and one["comparison"]["n_neg"]
    ]


def _spot(rates: Values, side: str) -> Spot:
    found, cleared = rates["sensitivity"][side], rates["specificity"][side]
    across = [100 * (1 - bound) for bound in cleared["ci"] or ()]
    up = [100 * bound for bound in found["ci"] or ()]
    return Spot(100 * (1 - cleared["estimate"]), 100 * found["estimate"], across, up)


def _zoom(pairs: list[Pair]) -> tuple[tuple[float, float], tuple[float, float]]:
    spots = [spot for pair in pairs for spot in (pair.clinic, pair.ai)]
    if not spots:
        return (0, 20), (0, 101)
    xs = [x for spot in spots for x in (spot.x, *spot.across)]
    ys = [y for spot in spots for y in (spot.y, *spot.up)]
    right = min(max(1.25 * max(xs), 2), 101)
    return (-0.015 * right, right), (max(min(ys) - 6, -1), min(max(ys) + 6, 101))


def _panel(
    axes: "Axes", window: Values, pairs: list[Pair], theme: Theme, *, intervals: bool
) -> None:
    axes.set(xlabel="1 − specificity (%)", ylabel="Sensitivity (%)")
    axes.grid(linewidth=0.6)
    axes.set_axisbelow(True)
    if not (curve := window["curve"]):
        text = "No ROC curve: it takes cases\nwith cancer and cases without."
        box = {"facecolor": theme.paper, "edgecolor": "none"}
        axes.text(0.5, 0.5, text, ha="center", va="center", bbox=box, transform=axes.transAxes)
        return
    fpr, tpr = ([100 * rate for rate in curve[name]] for name in ("fpr", "tpr"))
    auc = area(window["auc"])
    label = f"AI, AUC {auc.figure}" + (f"\n({auc.interval})" if auc.interval else "")
    axes.plot(fpr, tpr, color=theme.ink, linewidth=1.3, label=label)
    for pair in pairs:
        colour, marker = theme.readers[pair.index_of_look], MARKERS[pair.index_of_look]
        for spot, face, name in (
            (pair.clinic, colour, pair.label),
            (pair.ai, "none", "AI set against it"),
        ):
            if intervals:
                bar: Values = {"color": colour, "linewidth": 0.7, "alpha": 0.55}
                axes.plot(spot.across, [spot.y] * len(spot.across), **bar)
                axes.plot([spot.x] * len(spot.up), spot.up, **bar)
            look: Values = {"marker": marker, "markersize": 7 if intervals else 4.5}
            look |= {"color": colour, "markerfacecolor": face, "markeredgewidth": 1.2}
            axes.plot(spot.x, spot.y, linestyle="", zorder=5, label=name, **look)


def _legend(figure: "Figure", whole: "Axes", detail: "Axes", bottom: float) -> None:
    curve, *marks = detail.get_legend_handles_labels()[0]
    whole.legend(handles=[curve], loc="lower right", fontsize=8, frameon=False)
    if marks:
        figure.legend(
            handles=marks,
            loc="lower center",
            bbox_to_anchor=(0.52, bottom),
            ncols=len(marks) // 2,
            fontsize=8,
            frameon=False,
        )
