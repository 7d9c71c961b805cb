"""The figures of an uploaded table's analysis."""

from collections.abc import Mapping
from typing import Any

from analysis.figures.forest import forest_figure
from analysis.figures.roc import roc_figure
from analysis.figures.sketch import Sketch
from readerstudy import stats


def figures_of(found: Mapping[str, Any]) -> dict[str, Sketch]:
    """By name, those that these findings have anything to show in."""
    result, figures = found["result"], {}
    metric = stats.METRICS[result["metric"]]
    if found["curves"]:
        figures["roc"] = roc_figure(found["areas"], found["curves"], localized=metric.localized)
    if lines := _lines(result):
        figures["forest"] = forest_figure(
            lines,
            measure=f"{'weighted ' * result['weighted']}{metric.label}",
            sides=("first", "second"),
            margin=result["margin"],
            digits=4 if metric.partial else 3,
        )
    return figures


def _lines(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each difference, or each mean where nothing is compared."""
    cases = {"n_pos": result["n_pos"], "n_neg": result["n_neg"]}
    differences = [
        {"label": f"{_name(one['a'])} − {_name(one['b'])}", "difference": one, **cases}
        for one in result["differences"]
    ]
    means = ({"label": _name(arm), "mean": one, **cases} for arm, one in result["means"].items())
    return differences or list(means)


def _name(modality: str) -> str:
    return "AI" if modality == stats.STANDALONE else modality.removeprefix(f"{stats.STANDALONE}:")
