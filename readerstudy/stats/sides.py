"""One or two sets of answers to the same cases, such as an AI's and the clinical reads."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from readerstudy.stats.arrays import Finding, Labels, groups, numbers
from readerstudy.stats.cases import Bools, Cases, Floats
from readerstudy.stats.ratios import ratio
from readerstudy.stats.reads import Numbers, StatsError
from readerstudy.stats.selection import MIN_PER_CLASS, counted

#: With fewer discordant pairs than this, large-sample tests of a difference reject too often.
MIN_DISCORDANT = 10


@dataclass(frozen=True)
class Rate:
    """A share of the 2 x 2 table, whose cells are numbered ``2 * truth + decision``."""

    label: str
    hits: tuple[int, ...]
    among: tuple[int, ...]
    #: The cells of `among`, in words.
    of: str


_TN, _FP, _FN, _TP = range(4)
RATES = {
    "sensitivity": Rate("sensitivity", (_TP,), (_FN, _TP), "cases with disease"),
    "specificity": Rate("specificity", (_TN,), (_TN, _FP), "cases without disease"),
    "ppv": Rate("PPV", (_TP,), (_FP, _TP), "positive decisions"),
    "npv": Rate("NPV", (_TN,), (_TN, _FN), "negative decisions"),
    "recall_rate": Rate("recall rate", (_FP, _TP), (_TN, _FP, _FN, _TP), "cases"),
}


@dataclass(frozen=True, kw_only=True)
class SidesFinding(Finding):
    """The figure of `a` or, given `b` too, of `a` less `b`."""

    metric: str
    weighted: bool
    a_estimate: float | None
    b_estimate: float | None


@dataclass(frozen=True)
class Sides:
    """The cases that every side answered."""

    metric: str
    cases: Cases
    #: One row a side: ratings for the AUC, else decisions.
    answers: Floats
    weighted: bool
    #: The methods below add to these as they find reasons to withhold a value.
    notes: list[str]

    @classmethod
    def check(
        cls,
        metric: str,
        truth: Numbers,
        answers: dict[str, Numbers],
        weight: Numbers | None,
        **cluster: Labels | None,
    ) -> Self:
        """`answers` and the one `cluster` are keyed by their arguments' names, for errors."""
        truths = numbers("truth", truth)
        size = len(truths)
        if not np.isin(truths, (0, 1)).all():
            raise StatsError("truth must be 1 for disease, or 0, for every case.")
        grid = np.array([numbers(name, values, size) for name, values in answers.items()])
        for name, row in zip(answers, grid, strict=True):
            if metric in RATES and not np.isin(row[~np.isnan(row)], (0, 1)).all():
                raise StatsError(
                    f"{RATES[metric].label} needs decisions, so {name} must hold 1 for positive, "
                    "0 for negative or None. Apply the threshold to scores first."
                )
        weights = np.ones(size) if weight is None else numbers("weight", weight, size)
        if not (weights > 0).all():
            raise StatsError("weight must be above 0 for every case.")
        ((name, labels),) = cluster.items()
        patients = groups(name, labels, size)
        keep = ~np.isnan(grid).any(axis=0)
        if not keep.any():
            raise StatsError(f"no case has an answer in {' and '.join(answers)}.")
        notes = []
        if missing := int((~keep).sum()):
            notes.append(f"Left out: {counted(missing, 'case')} with a missing answer.")
        # Only the ratios matter; equal weights then take the same path as none.
        cases = Cases(truths == 1, weights / weights[keep].max(), patients)[keep]
        return cls(metric, cases, grid[:, keep], weight is not None, notes)

    @cached_property
    def hits(self) -> Bools:
        """For each side, the cases in a rate's numerator."""
        return np.isin(2 * self.cases.truth + self.answers, RATES[self.metric].hits)

    @cached_property
    def among(self) -> Bools:
        """For each side, the cases in a rate's denominator; for the AUC, each class."""
        if self.metric not in RATES:
            return np.array([self.cases.truth, ~self.cases.truth])
        return np.isin(2 * self.cases.truth + self.answers, RATES[self.metric].among)

    @cached_property
    def rates(self) -> Floats:
        """Each side's rate, or NaN where it has no denominator."""
        return ratio(self.hits, self.among * self.cases.weight)[0]

    def shares(self, values: Floats | Bools) -> Floats:
        """Each value times its case's part of the weight in that row of `among`."""
        weights = self.among * self.cases.weight
        totals = weights.sum(axis=1, keepdims=True)
        return np.asarray(values * weights / np.where(totals > 0, totals, np.nan))

    def clusters(self, rows: Bools) -> int:
        """The fewest clusters that any row's cases come from."""
        return int(self.cases.fewest(rows, ()).min())

    @property
    def relevant(self) -> Bools:
        """The cases that bear on the figure."""
        return np.asarray(self.among.any(axis=0))

    @property
    def discordant(self) -> int:
        return int((self.relevant & (self.answers[0] != self.answers[-1])).sum())

    def defined(self) -> bool:
        if self.among.any(axis=1).all():
            return True
        if rate := RATES.get(self.metric):
            return self.withhold(f"There is no {rate.label} without {rate.of}.")
        return self.withhold("There is no AUC without cases both with and without disease.")

    def enough_clusters(self) -> bool:
        if not self.defined():
            return False
        among = RATES[self.metric].of if self.metric in RATES else "cases of a class"
        return self.clusters(self.among) >= MIN_PER_CLASS or self.withhold(
            f"There is no interval or p-value where the {among} come from fewer than "
            f"{MIN_PER_CLASS} patients or clusters."
        )

    def enough_discordant(self, least: int = MIN_DISCORDANT) -> bool:
        if not self.discordant:
            return self.withhold(
                "There are no discordant pairs, so there is no difference to test."
            )
        return self.discordant >= least or self.withhold(
            f"With {counted(self.discordant, 'discordant pair')}, fewer than {least}, the "
            "difference has no large-sample interval or p-value. Use the exact McNemar test or "
            "the permutation test."
        )

    def withhold(self, reason: str) -> bool:
        """Note why a value cannot be given, and answer no."""
        self.notes.append(reason)
        return False

    def describe(self, figures: Floats) -> dict[str, Any]:
        """The fields of a `SidesFinding` that no method changes."""
        a, b, *_ = [
            value if math.isfinite(value) else None for value in [*figures.tolist(), np.nan]
        ]
        if self.metric not in RATES and (figures < 0.5 - 1e-12).any():
            self.notes.append(
                "An AUC under 0.5 is reported as it is; check that a higher rating means more "
                "suspicion."
            )
        return {
            "metric": self.metric,
            "weighted": self.weighted,
            "n": int(self.relevant.sum()),
            "a_estimate": a,
            "b_estimate": b,
            "notes": self.notes,
        }


NO_VARIANCE = "There is no interval or p-value, since the variance is estimated as zero."


def contrast(rows: Floats) -> Floats:
    """The first side, less the second if there is one."""
    return np.asarray(rows[0] - rows[1:].sum(axis=0))


def check_margin(margin: float | None, metric: str) -> None:
    if margin is None:
        return
    if not (isinstance(margin, Real) and 0 < margin < 1):
        raise StatsError("the margin must be between 0 and 1: give 0.05 for 5 points.")
    if metric == "recall_rate":
        raise StatsError(
            "a higher recall rate is not a better one, so it takes no margin. Use specificity."
        )
