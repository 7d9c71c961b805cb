"""Reading time by arm, with readers and cases random."""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from readerstudy.stats.cases import Cases, Floats
from readerstudy.stats.comparisons import Question, compare, reference_arm
from readerstudy.stats.estimates import Estimate
from readerstudy.stats.metrics import Metric, ratio_of_totals
from readerstudy.stats.reads import Reads, StatsError
from readerstudy.stats.result import Difference, Plain, Result, plain
from readerstudy.stats.selection import Selection, counted, weigh

_SECONDS = Metric("reading time", (), maximum=math.inf)
_LOG_SECONDS = replace(_SECONDS, minimum=-math.inf)


@dataclass(frozen=True)
class TimeRatio(Plain):
    """The geometric mean time in modality `a` over that in `b`."""

    a: str
    b: str
    estimate: float
    ci: tuple[float, float] | None
    p: float | None


@dataclass(frozen=True)
class ReadingTime:
    """What `reading_time` found, in seconds a case."""

    #: By modality, the mean of the readers' means.
    means: dict[str, Estimate]
    #: By modality, the median of all its reads, unweighted.
    medians: dict[str, float]
    #: Each reader's mean, by modality.
    per_reader: dict[str, dict[str, float]]
    differences: list[Difference]
    #: The same comparisons on the log scale, which a read left open over lunch hardly moves.
    ratios: list[TimeRatio]
    weighted: bool
    notes: list[str]

    @property
    def description(self) -> str:
        return (
            "Obuchowski-Rockette-Hillis with jackknife covariance; random readers and cases; "
            f"{'weighted' if self.weighted else 'unweighted'}"
        )

    def sentence(self) -> str:
        if not self.differences:
            arms = [f"{mean.estimate:.1f} s ({arm})" for arm, mean in self.means.items()]
            return f"The mean reading time was {' and '.join(arms)}; no comparison was possible."
        one = self.differences[0]
        figures = (
            f"The mean reading time was {one.a_estimate:.1f} s ({one.a}) and {one.b_estimate:.1f} "
            f"s ({one.b}), a difference of {one.estimate:z.1f} s"
        )
        if one.ci is None:
            return f"{figures}, which these reads cannot test for significance."
        return f"{figures} (95% CI {one.ci[0]:z.1f} to {one.ci[1]:z.1f}, {Result.p_clause(one.p)})."

    def as_dict(self) -> dict[str, Any]:
        return {"sentence": self.sentence(), "description": self.description, **plain(vars(self))}


@np.errstate(divide="ignore", invalid="ignore")
def reading_time(
    reads: Reads, *, weighted: bool = False, reference: str | None = None
) -> ReadingTime:
    """Compare the readers' times between modalities. The options are those of `analyze`."""
    reference = reference_arm(reads, reference, needed=False)
    human = ~reads.is_ai
    timed = reads.seconds[human] > 0
    if not timed.any():
        raise StatsError("no reader's read has a time. Add a column seconds.")
    notes = []
    if untimed := int((reads.listed[human] & ~timed).sum()):
        notes.append(f"Taken as missing: {counted(untimed, 'read')} with no time, or one of 0.")
    keep = np.asarray(timed.any(axis=0))
    seconds = np.where(timed, reads.seconds[human], np.nan)[:, keep]
    series = tuple(compress(reads.series, human))
    cases = weigh(reads, keep, weighted, notes)
    data = Selection(series, reads.is_ai[human], cases, seconds, seconds, notes)
    question = Question(_SECONDS, reference=reference, measure=_mean)
    answer = compare(data, question)
    logs = compare(replace(data, ratings=np.log(seconds)), replace(question, metric=_LOG_SECONDS))
    arms = np.array([one.modality for one in series])
    return ReadingTime(
        means=answer.means,
        medians={arm: float(np.nanmedian(seconds[arms == arm])) for arm in answer.means},
        per_reader=answer.per_reader,
        differences=answer.differences,
        ratios=[_ratio(one) for one in logs.differences],
        weighted=weighted,
        notes=list(dict.fromkeys(notes + answer.notes + logs.notes)),
    )


def _mean(_metric: Metric, grid: Floats, cases: Cases, _method: str) -> tuple[Floats, Floats]:
    totals = cases.per_patient(np.nan_to_num(grid) * cases.weight)
    return ratio_of_totals(totals, cases.per_patient(~np.isnan(grid) * cases.weight))


def _ratio(logs: Difference) -> TimeRatio:
    ci = logs.ci and (math.exp(logs.ci[0]), math.exp(logs.ci[1]))
    return TimeRatio(logs.a, logs.b, math.exp(logs.a_estimate - logs.b_estimate), ci, logs.p)
