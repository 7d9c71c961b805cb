"""Each reader's own figures and intervals."""

import numpy as np

from readerstudy.stats import metrics, ratios
from readerstudy.stats.cases import Floats
from readerstudy.stats.estimates import Estimate, Uncertain, wilson
from readerstudy.stats.metrics import AUC, SENSITIVITY, SPECIFICITY, Metric
from readerstudy.stats.result import ReaderSummary
from readerstudy.stats.roc import Roc
from readerstudy.stats.selection import MIN_PER_CLASS, Selection


@np.errstate(divide="ignore", invalid="ignore")
def summarise_readers(data: Selection, metric: Metric) -> tuple[list[ReaderSummary], list[str]]:
    """A summary for each series, counting the reads that `metric` uses, and notes on odd ones."""
    roc = Roc(data.ratings, data.cases)
    if data.cases.plain:
        variances = metrics.delong(roc).diagonal()
    else:
        variances = metrics.jackknife(roc.auc_without_each_patient()).diagonal()
    aucs = _estimates(data, AUC, roc.auc(), variances)
    partial = roc.partial_auc()
    sensitivities, specificities = _proportions(data, SENSITIVITY), _proportions(data, SPECIFICITY)
    read = ~np.isnan(data.grid(metric))
    n_pos, n_neg = ((read & own).sum(axis=1) for own in (data.cases.truth, ~data.cases.truth))
    summaries = [
        ReaderSummary(
            modality=series.modality,
            reader=series.reader,
            n_pos=int(n_pos[row]),
            n_neg=int(n_neg[row]),
            auc=aucs[row],
            pauc=Uncertain(partial[row]).estimate().estimate,
            sensitivity=sensitivities[row],
            specificity=specificities[row],
        )
        for row, series in enumerate(data.series)
    ]

    enough = data.cases.fewest(roc.read, AUC.classes) >= MIN_PER_CLASS
    oddities = {
        "An AUC under 0.5 is reported as it is; check that a higher rating means more suspicion": (
            roc.auc() < 0.5 - 1e-12
        ),
        "An AUC has no interval where the ratings separate the classes perfectly or are all equal, "
        "since its variance is then estimated as zero": enough & [not auc.ci for auc in aucs],
        f"An AUC has no interval with fewer than {MIN_PER_CLASS} patients in a class": (
            ~enough & np.isfinite(roc.auc())
        ),
    }
    notes = [
        f"{text}: {data.names(np.flatnonzero(rows))}."
        for text, rows in oddities.items()
        if rows.any()
    ]
    return summaries, notes


def _estimates(data: Selection, metric: Metric, values: Floats, variance: Floats) -> list[Estimate]:
    enough = data.cases.fewest(~np.isnan(data.grid(metric)), metric.classes) >= MIN_PER_CLASS
    pairs = zip(values.tolist(), np.where(enough, variance, np.nan).tolist(), strict=True)
    return [Uncertain(*pair).estimate(metric.maximum) for pair in pairs]


def _proportions(data: Selection, metric: Metric) -> list[Estimate]:
    if np.isnan(data.recall).all():
        return [Estimate()] * len(data.series)
    cases, (kind,) = data.cases, metric.classes
    among = ~np.isnan(data.recall) & (cases.truth == kind)
    right = among & (data.recall == kind)
    if cases.plain:
        counts = zip(right.sum(axis=1).tolist(), among.sum(axis=1).tolist(), strict=True)
        return [wilson(k, n) if n else Estimate() for k, n in counts]
    shares, influence = ratios.ratio(right, among * cases.weight)
    influence = ratios.corrected(influence, cases.fewest(among, ()))
    return _estimates(data, metric, shares, ratios.covariance(influence, cases).diagonal())
