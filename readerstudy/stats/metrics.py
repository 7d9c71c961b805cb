"""Figures of merit for each row of a grid, and their covariances over cases."""

from dataclasses import dataclass, replace

import numpy as np

from readerstudy.stats.cases import Cases, Floats
from readerstudy.stats.pairs import SHARING_NO_CASE, pair_sums
from readerstudy.stats.roc import PARTIAL_FPR, Roc


@dataclass(frozen=True)
class Metric:
    label: str
    #: The values of truth that it cannot be measured without.
    classes: tuple[bool, ...]
    maximum: float = 1.0
    minimum: float = 0.0
    #: Whether it scores decisions, not ratings.
    binary: bool = False
    #: Whether it is an area up to `PARTIAL_FPR`.
    partial: bool = False
    #: Whether a cancer counts only where its lesion was hit.
    localized: bool = False


AUC = Metric("AUC", (True, False))
PARTIAL_AUC = Metric("partial AUC", (True, False), PARTIAL_FPR, partial=True)
LROC = replace(AUC, label="localization AUC", localized=True)
PARTIAL_LROC = replace(PARTIAL_AUC, label="partial localization AUC", localized=True)
SENSITIVITY = Metric("sensitivity", (True,), binary=True)
SPECIFICITY = Metric("specificity", (False,), binary=True)
METRICS = {
    "auc": AUC,
    "pauc": PARTIAL_AUC,
    "lroc": LROC,
    "lroc_pauc": PARTIAL_LROC,
    "sensitivity": SENSITIVITY,
    "specificity": SPECIFICITY,
}


def measure(metric: Metric, grid: Floats, cases: Cases, method: str) -> tuple[Floats, Floats]:
    """Each row's figure, and their covariance matrix by the jackknife or by DeLong's method."""
    if metric.binary:
        return ratio_of_totals(*_decisions(metric, grid, cases))
    roc = Roc(grid, cases)
    if metric.partial:
        return roc.partial_auc(), jackknife(roc.partial_auc_without_each_patient())
    if method == "jackknife":
        return roc.auc(), jackknife(roc.auc_without_each_patient())
    return roc.auc(), delong(roc)


def _decisions(metric: Metric, recall: Floats, cases: Cases) -> tuple[Floats, Floats]:
    """The weight of right decisions, and of all, for each woman in the metric's class."""
    (kind,) = metric.classes
    keep = cases.truth == kind
    recall, cases = recall[:, keep], cases[keep]
    right, total = (recall == kind) * cases.weight, ~np.isnan(recall) * cases.weight
    return cases.per_patient(right), cases.per_patient(total)


def ratio_of_totals(parts: Floats, wholes: Floats) -> tuple[Floats, Floats]:
    """Each row's ratio, from each woman's share of both totals, and the jackknife covariance."""
    part, whole = parts.sum(axis=1, keepdims=True), wholes.sum(axis=1, keepdims=True)
    return (part / whole)[:, 0], jackknife((part - parts) / (whole - wholes))


def jackknife(left_out: Floats) -> Floats:
    """From each row's figure without each woman. A reader who did not read her keeps the whole."""
    size = left_out.shape[1]
    centred = left_out - left_out.mean(axis=1, keepdims=True)
    return np.asarray((size - 1) / size * (centred @ centred.T))


def delong(roc: Roc) -> Floats:
    """From centred placement values. Two rows covary through the cases that both read."""
    truth = roc.cases.truth
    own = np.where(truth, roc.total_diseased, roc.total_healthy)
    other = np.where(truth, roc.total_healthy, roc.total_diseased)
    centred = (roc.wins / other - roc.auc()[:, None]) * roc.read / np.sqrt(own * (own - 1))
    return np.asarray(centred @ centred.T)


def unbiased(grid: Floats, cases: Cases) -> tuple[Floats, Floats]:
    """As `measure`, for a grid of modalities by readers by cases.

    A covariance is the product of two AUCs, less the mean kernel product over terms that share no
    case. Only its means over readers hold, which is all that Obuchowski-Rockette uses.
    """
    roc = Roc(grid.reshape(-1, grid.shape[2]), cases)
    # With missing reads each two rows have their own number of terms, so they cannot be pooled.
    pairs = pair_sums(roc, len(grid) if roc.read.all() else None)
    apart, terms = (
        np.einsum("k,kab->ab", SHARING_NO_CASE, one) for one in (pairs.sums, pairs.terms)
    )
    areas = roc.auc()
    return areas, areas[:, None] * areas - apart / terms
