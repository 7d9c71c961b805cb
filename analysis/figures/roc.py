"""The ROC figure of a stored analysis."""

from typing import TYPE_CHECKING, Any

import numpy as np

from analysis import report
from analysis.figures.canvas import MARKERS, Drawing, Theme
from analysis.sealed import Values
from readerstudy.stats import STANDALONE
from studies.scheduling import AIDED, UNAIDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INCHES = 5
READERS_LAYER = 2


def roc_figure(results: Values, curves: list[Values]) -> Drawing:
    curves = [curve for curve in curves if curve["endpoint"] == "auc"]

    def draw(figure: "Figure", theme: Theme) -> None:
        axes = figure.add_axes((0.115, 0.1, 0.85, 0.85))
        _frame(axes, results, theme)
        if curves:
            _draw(axes, results, curves, theme)
        else:
            text = "No ROC curve: it takes reads of cases\nwith cancer and of cases without."
            box = {"facecolor": theme.paper, "edgecolor": "none"}
            axes.text(0.5, 0.5, text, ha="center", va="center", bbox=box)

    return Drawing(draw, (INCHES, INCHES))


def _frame(axes: "Axes", results: Values, theme: Theme) -> None:
    limits = (-0.015, 1.015)
    axes.set(xlim=limits, ylim=limits, xlabel="1 − specificity", ylabel="Sensitivity")
    axes.grid(linewidth=0.6)
    axes.set_axisbelow(True)
    axes.plot([0, 1], [0, 1], color=theme.muted, linewidth=0.7, linestyle=(0, (2, 3)))
    # The figure travels without its page, so it carries these itself.
    labels = {
        "synthetic": "Synthetic study, simulated cases",
        "weighted": "Weighted",
        "interim": "Interim",
        "exploratory": "Exploratory",
    }
    caveats = " · ".join(text for name, text in labels.items() if results[name])
    axes.set_title(caveats, loc="right", fontsize=8, color=theme.muted, pad=4)


def _draw(axes: "Axes", results: Values, curves: list[Values], theme: Theme) -> None:
    summaries = {(one["modality"], one["reader"]): one for one in report.summaries(results)}
    readers = [curve for curve in curves if curve["modality"] != STANDALONE]
    aided = report.is_aided(results)
    crowded = aided or len(readers) > len(theme.readers)
    legend = []
    look: dict[str, Any]

    def series(name: str, own: Values, curve: Values | None, layer: int, **look: Any) -> None:
        if curve:
            axes.plot(curve["fpr"], curve["tpr"], zorder=layer, **{**look, "marker": ""})
        sensitivity, specificity = own["sensitivity"]["estimate"], own["specificity"]["estimate"]
        decided = sensitivity is not None and specificity is not None
        point = ([1 - specificity], [sensitivity]) if decided else ([], [])
        look |= {"markeredgecolor": theme.paper, "markeredgewidth": 0.6}
        look |= {} if decided else {"marker": ""}
        label = f"{name} ({report.cell(own['auc']).figure})"
        # An empty line has no extent, which an unclipped one must have.
        (handle,) = axes.plot(*point, zorder=layer + 10, clip_on=not decided, label=label, **look)
        if layer > READERS_LAYER or not crowded:
            legend.append(handle)

    def of_arm(arm: str) -> dict[str, Any]:
        if not aided:
            return {"color": theme.muted, "marker": "o"}
        index = (UNAIDED, AIDED).index(arm)
        dashes = (0, (4, 1.5)) if arm == UNAIDED else "-"
        return {"color": theme.readers[index], "marker": MARKERS[index], "linestyle": dashes}

    for curve in curves:
        if curve["modality"] == STANDALONE:
            own = summaries[STANDALONE, curve["reader"]]
            look = {"color": theme.ink, "linewidth": 1.3 if aided else 2, "marker": "*"}
            series("AI alone" if aided else curve["reader"], own, curve, 4, markersize=14, **look)
    for arm in report.arms(results):
        own_curves = [curve for curve in readers if curve["modality"] == arm]
        name = report.qualified("Mean reader", arm, results)
        mean = {
            endpoint: result["means"].get(arm, {"estimate": None})
            for endpoint, result in results["endpoints"].items()
        }
        if aided and own_curves:
            series(name, mean, _averaged(own_curves), 5, linewidth=2.2, markersize=8, **of_arm(arm))
        elif len(own_curves) > 1:
            series(name, mean, None, 3, color=theme.ink, linestyle="", marker="D", markersize=7)
    faint: dict[str, Any] = {"linewidth": 0.6, "markersize": 4.5, "alpha": 0.45 if aided else 1}
    for index, curve in enumerate(readers):
        arm = curve["modality"]
        if crowded:
            look = of_arm(arm) | faint | {"linestyle": "-"}
        else:
            look = {"color": theme.readers[index], "marker": MARKERS[index]}
            look |= {"markersize": 7, "linewidth": 1}
        series(curve["reader"], summaries[arm, curve["reader"]], curve, READERS_LAYER, **look)
    if crowded and readers:
        label = "Each reader" if aided else f"{len(readers)} readers"
        legend += axes.plot([], [], label=label, color=theme.muted, marker="o", **faint)
    axes.legend(
        handles=legend,
        title="Curve (AUC)",
        alignment="left",
        loc="lower right",
        fontsize=8.5,
        edgecolor=theme.grid,
        framealpha=0.92,
        fancybox=False,
        borderpad=0.7,
    )


def _averaged(curves: list[Values]) -> Values:
    """The mean sensitivity at each specificity, so that its area is the mean of theirs."""
    fpr = np.linspace(0, 1, 1001)
    tpr = np.mean([np.interp(fpr, curve["fpr"], curve["tpr"]) for curve in curves], axis=0)
    return {"fpr": [0, *fpr], "tpr": [0, *tpr]}
