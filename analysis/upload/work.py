"""One analysis of an uploaded table. It needs no Django, so it can run in a child process."""

from typing import Any, NamedTuple

import numpy as np

from analysis.power.pilots import pilots
from analysis.table_analysis import Options, Outcome, analyze_table
from analysis.text_report import printable
from readerstudy import stats
from readerstudy.tables import TableError

# Cells along an axis: too fine to see. Many curves share a coarser one, since they hide each other.
GRID, ALL_GRIDS = 1000, 40_000


class Task(NamedTuple):
    data: bytes
    name: str
    options: Options


class Findings(NamedTuple):
    # What `analyze --json` prints.
    result: dict[str, Any]
    # How the file was understood, in words.
    source: list[str]
    curves: list[dict[str, Any]]
    # The result whose areas are those of the curves: of the whole curve, and on its scale.
    areas: dict[str, Any] | None
    pilots: list[dict[str, Any]]


def analyse(task: Task) -> Findings | str:
    """The findings, or why there are none."""
    try:
        outcome = analyze_table(task.data, task.options, name=task.name)
        return Findings(
            outcome.as_dict(),
            outcome.source.lines(),
            *_curves(outcome),
            pilots([(outcome.reads, outcome.result)]),
        )
    except (TableError, stats.StatsError) as error:
        return printable(str(error))


def _curves(outcome: Outcome) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
    result, localized = outcome.result, stats.METRICS[outcome.result.metric].localized
    how: dict[str, Any] = {"scale": result.scale, "weighted": result.weighted}
    try:
        drawn = stats.roc_curves(outcome.reads, localized=localized, **how)
        if result.metric != (whole := "lroc" if localized else "auc"):
            result = stats.analyze(outcome.reads, metric=whole, threshold=result.threshold, **how)
    except stats.StatsError:
        # Decisions alone give a sensitivity, but no curve.
        return [], None
    grid = min(GRID, ALL_GRIDS // len(outcome.reads.series))
    curves = [
        {"modality": modality, "reader": reader, **_thinned(curve, grid)}
        for modality, readers in drawn.items()
        for reader, curve in readers.items()
    ]
    return curves, result.as_dict()


def _thinned(curve: stats.RocCurve, grid: int) -> dict[str, list[float]]:
    """The points at which the curve enters or leaves a cell of the grid."""
    points = np.array([curve.fpr, curve.tpr])
    crosses = np.diff(np.floor(points * grid)).any(axis=0)
    kept = np.r_[True, crosses] | np.r_[crosses, True]
    fpr, tpr = points[:, kept].round(5).tolist()
    return {"fpr": fpr, "tpr": tpr}
