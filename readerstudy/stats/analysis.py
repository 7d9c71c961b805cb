"""The entry points: check the options, and put an analysis together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from readerstudy.stats.comparisons import Question, compare, lead_model, reference_arm
from readerstudy.stats.gallas import GALLAS_METHODS
from readerstudy.stats.metrics import AUC, LROC, METRICS, Metric
from readerstudy.stats.readers import summarise_readers
from readerstudy.stats.reads import Reads, StatsError
from readerstudy.stats.result import ReaderSummary, Result
from readerstudy.stats.roc import Roc, RocCurve
from readerstudy.stats.selection import Selection, select

METHODS = ("jackknife", "delong", "unbiased", *GALLAS_METHODS)
FIXED = ("readers", "cases")


# Degenerate data divides by zero on purpose: NaN marks what is undefined, and becomes None.
@np.errstate(divide="ignore", invalid="ignore")
def analyze(
    reads: Reads,
    *,
    metric: str = "auc",
    method: str = "jackknife",
    scale: str = "score",
    threshold: float | None = None,
    weighted: bool = False,
    fixed: str | None = None,
    margin: float | None = None,
    reference: str | None = None,
    lead: str | None = None,
) -> Result:
    """Compare the readers' modalities with each other, and each standalone AI with the mean reader.

    Args:
        reads: The study.
        metric: ``auc``, ``pauc`` (to a false-positive rate of 0.1), their localization forms
            ``lroc`` and ``lroc_pauc``, ``sensitivity`` or ``specificity``.
        method: Obuchowski-Rockette-Hillis with ``jackknife``, ``delong`` or ``unbiased``
            covariance, or Gallas's ``ustat`` or ``mle``. Only the jackknife serves other metrics
            than a whole area, weights, and patients with several cases.
        scale: The readers' ratings, such as ``birads_forced``. An AI keeps its score.
        threshold: The AI is positive at this score or more. In a study with no AI, readers are.
        weighted: Whether cases count by their weights.
        fixed: ``readers`` or ``cases``, to conclude about those in the study only.
        margin: Also test that the AI is less than this below the mean reader, and each other
            modality less than this below the reference. Five points of sensitivity are 0.05.
        reference: The readers' modality that is subtracted from the others. With a margin it is
            ``unaided`` unless named; without either, modalities go in alphabetical order.
        lead: Of several AI models, the one that is compared first, and that the sentence is
            about. Without it the sentence sums up all of them.

    Raises:
        StatsError: The options do not fit each other or the reads. Too little data is no error:
            it gives `None` and a note.
    """
    _check_options(metric, method, fixed)
    measured = METRICS[metric]
    margin = None if margin is None else _checked_margin(margin, measured)
    reference = reference_arm(reads, reference, needed=margin is not None)
    lead = lead_model(reads, lead)
    data = select(reads, measured, scale, threshold, weighted)
    if method != "jackknife" and not data.cases.plain:
        cause = "patients with several cases" if data.cases.clustered else "weights"
        raise StatsError(f"the method {method} cannot allow for {cause}. Use jackknife.")

    answer = compare(data, Question(measured, method, fixed, reference, margin, lead=lead))
    notes = data.notes + answer.notes
    if (count := len(answer.differences)) > 1:
        notes.append(
            f"The {count} comparisons are not adjusted for multiple testing, unless marked Holm."
        )
    # Each reader's intervals cost as much as the comparison, and simulations never look at them.
    each = _EachReader(data, measured, notes)
    return Result(
        metric=metric,
        method=method,
        fixed=fixed,
        scale=scale,
        threshold=None if threshold is None else float(threshold),
        weighted=weighted,
        margin=margin,
        reference=reference,
        lead=lead,
        n_pos=int(data.cases.truth.sum()),
        n_neg=int((~data.cases.truth).sum()),
        differences=answer.differences,
        means=answer.means,
        per_reader=answer.per_reader,
        readers=each.summaries,
        overall=answer.first.overall,
        components=answer.first.components,
        notes=each.notes,
    )


@dataclass(frozen=True)
class _EachReader:
    data: Selection
    metric: Metric
    earlier_notes: list[str]

    def summaries(self) -> list[ReaderSummary]:
        return self._found[0]

    def notes(self) -> list[str]:
        return list(dict.fromkeys(self.earlier_notes + self._found[1]))

    @cached_property
    def _found(self) -> tuple[list[ReaderSummary], list[str]]:
        return summarise_readers(self.data, self.metric)


def roc_curves(
    reads: Reads, *, scale: str = "score", weighted: bool = False, localized: bool = False
) -> dict[str, dict[str, RocCurve]]:
    """Empirical ROC curves by modality, then reader, on the cases that `analyze` uses for the AUC.

    A reader who lacks one of the classes has no curve. With `localized` they are localization ROC
    curves, which end at the share of cancers whose lesion was hit.
    """
    metric = LROC if localized else AUC
    data = select(reads, metric, scale, None, weighted)
    roc = Roc(data.grid(metric), data.cases)
    curves: dict[str, dict[str, RocCurve]] = {}
    for row in np.flatnonzero(data.cases.fewest(roc.read, AUC.classes)).tolist():
        modality, reader = data.series[row]
        curves.setdefault(modality, {})[reader] = roc.curve(row)
    return curves


def _check_options(metric: str, method: str, fixed: str | None) -> None:
    options = {"metric": (metric, METRICS), "method": (method, METHODS), "fixed": (fixed, FIXED)}
    for name, (value, allowed) in options.items():
        if value not in allowed and (name, value) != ("fixed", None):
            raise StatsError(f"{name} is {value!r}. Use one of: {', '.join(allowed)}.")
    if method != "jackknife" and METRICS[metric] not in (AUC, LROC):
        raise StatsError(f"the method {method} is for the AUC only. Use jackknife for {metric}.")
    if method in GALLAS_METHODS and fixed:
        raise StatsError(
            f"{method} takes readers and cases as random. For fixed {fixed}, use unbiased."
        )


def _checked_margin(margin: float, metric: Metric) -> float:
    if not 0 < margin < metric.maximum:
        raise StatsError(
            f"the margin is {margin}. Give the loss of {metric.label} that is acceptable, above 0 "
            f"and below {metric.maximum:g}: 5 points in 100 are 0.05."
        )
    return float(margin)
