"""Empirical ROC curves and their areas, for every row of a grid from one sort."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from readerstudy.stats.cases import Bools, Cases, Floats, Ints

#: The partial AUC is the raw area from a false-positive rate of 0 to this one.
PARTIAL_FPR = 0.1

# glibc hands freed memory back to the system until it has once seen a block this large go, and
# getting it again for each analysis doubles the time. The block is never touched, so it is free.
np.empty(16 * 2**20, np.uint8)


@dataclass(frozen=True)
class RocCurve:
    """Points from (0, 0) to (1, 1). At point i + 1, `thresholds[i]` or more is positive.

    A localization curve ends lower, at the share of cancers whose lesion was hit.
    """

    fpr: list[float]
    tpr: list[float]
    thresholds: list[float]


def wins_within(group: Ints, rank: Ints, diseased: Floats, healthy: Floats) -> Floats:
    """For each case, its diseased weight times the healthy weight that it outranks in its group.

    Rank 0 is the most suspicious, and a tie counts half.
    """
    span = int(rank.max()) + 1
    keys, place = np.unique(group * span + rank, return_inverse=True)
    tied = np.bincount(place, healthy)
    running = np.cumsum(tied)
    group_end = np.searchsorted(keys, (keys // span + 1) * span) - 1
    return np.asarray(diseased * (running[group_end] - running + tied / 2)[place])


class Roc:
    """The ROC curves of a grid of ratings. Tied ratings form a run, a straight piece of curve.

    Where a row lacks a class, its areas are NaN; callers decide what to say about that.
    A cancer rated minus infinity is found at no threshold, which makes a localization curve.
    """

    def __init__(self, ratings: Floats, cases: Cases) -> None:
        self.cases = cases
        self.ratings = ratings
        self.read = ~np.isnan(ratings)
        keys = np.negative(ratings, order="C")
        keys[~self.read] = np.inf
        order = np.argsort(keys, axis=1)
        # Flat indices are several times quicker than `take_along_axis`.
        rows = np.arange(len(ratings))[:, None]
        order += ratings.shape[1] * rows
        keys = keys.take(order)
        steps = np.zeros(ratings.shape, np.intp)
        steps[:, 1:] = keys[:, 1:] != keys[:, :-1]
        steps.cumsum(axis=1, out=steps)
        #: The run of each read, from 0 for the most suspicious.
        self.rank: Ints = np.empty_like(steps)
        self.rank.ravel()[order] = steps
        runs = int(steps[:, -1:].max(initial=0)) + 1
        del keys, order, steps
        #: The weight of each read in each class; a missing read has none.
        self.diseased: Floats = self.read * (cases.weight * cases.truth)
        self.healthy: Floats = self.read * (cases.weight * ~cases.truth)
        self._run = self.rank + runs * rows

        def by_run(weights: Floats) -> Floats:
            sums = np.bincount(self._run.ravel(), weights.ravel(), len(rows) * runs)
            return np.asarray(sums, np.float64).reshape(-1, runs)

        self._rise, self._width = by_run(self.diseased), by_run(self.healthy)
        # Each run's upper right corner, in weight: the curve before it is scaled to a unit square.
        self._top = np.cumsum(self._rise, axis=1)
        self._right = np.cumsum(self._width, axis=1)
        self.total_diseased: Floats = self._top[:, -1:]
        self.total_healthy: Floats = self._right[:, -1:]

    def curve(self, row: int) -> RocCurve:
        thresholds = np.unique(self.ratings[row, np.isfinite(self.ratings[row])])[::-1]
        fpr = self._right[row, : len(thresholds)] / self.total_healthy[row]
        tpr = self._top[row, : len(thresholds)] / self.total_diseased[row]
        return RocCurve([0.0, *fpr.tolist()], [0.0, *tpr.tolist()], thresholds.tolist())

    def levels(self) -> tuple[Ints, Bools]:
        """For each read, 1 more than the runs with disease below it; and whether its own is one."""
        rises = self._rise > 0
        above = np.cumsum(rises, axis=1)
        return (above[:, -1:] + 1 - above).take(self._run), rises.take(self._run)

    @cached_property
    def wins(self) -> Floats:
        """The weight of the rightly ordered (diseased, healthy) pairs that each read is part of."""
        below = self._of_run(self.total_healthy - self._right + self._width / 2)
        above = self._of_run(self._top - self._rise / 2)
        return self.diseased * below + self.healthy * above

    def auc(self) -> Floats:
        return np.asarray((self._areas[:, -1:] / self._square)[:, 0])

    def auc_without_each_patient(self) -> Floats:
        cases = self.cases
        lost = cases.per_patient(self.wins)
        if cases.clustered:
            # A pair of one woman's own cases was counted from both of its ends.
            rows = zip(self.rank, self.diseased, self.healthy, strict=True)
            lost -= cases.per_patient(np.array([wins_within(cases.cluster, *row) for row in rows]))
        diseased = self.total_diseased - cases.per_patient(self.diseased)
        healthy = self.total_healthy - cases.per_patient(self.healthy)
        return (self._areas[:, -1:] - lost) / (diseased * healthy)

    def partial_auc(self) -> Floats:
        return (self._area_to(PARTIAL_FPR * self.total_healthy) / self._square)[:, 0]

    def partial_auc_without_each_patient(self) -> Floats:
        """Exact for a woman with one case; for several, the sum of their single effects."""
        right, width = self._of_run(self._right), self._of_run(self._width)
        top, rise = self._of_run(self._top), self._of_run(self._rise)
        left, bottom = right - width, top - rise
        limit = PARTIAL_FPR * (self.total_healthy - self.healthy)
        # Without a healthy case its run narrows; without a diseased one it rises less.
        narrowed = np.maximum(width - self.healthy, 0)
        inside = np.clip(limit - left, 0, narrowed)
        beyond = np.maximum(limit - left - narrowed, 0)
        area = (
            self._area_to(np.minimum(limit, left))
            + _ramp_area(inside, narrowed, bottom, rise - self.diseased)
            + self._area_to(right + beyond)
            - self._of_run(self._areas)
            - beyond * self.diseased
        )
        square = (self.total_diseased - self.diseased) * (self.total_healthy - self.healthy)
        whole = self.partial_auc()[:, None]
        return whole + self.cases.per_patient(np.where(self.read, area / square - whole, 0))

    @cached_property
    def _areas(self) -> Floats:
        return np.cumsum(self._width * (self._top - self._rise / 2), axis=1)

    @property
    def _square(self) -> Floats:
        return self.total_diseased * self.total_healthy

    def _of_run(self, values: Floats) -> Floats:
        return values.take(self._run)

    def _area_to(self, limits: Floats) -> Floats:
        """The area under each row's unscaled curve, left of each of that row's limits."""
        run = np.empty(limits.shape, np.intp)
        for row, right in enumerate(self._right):
            run[row] = right[:-1].searchsorted(limits[row]) + row * len(right)
        width, rise, top = self._width.take(run), self._rise.take(run), self._top.take(run)
        unused = self._right.take(run) - limits
        return self._areas.take(run) - _ramp_area(unused, width, top, -rise)


def _ramp_area(length: Floats, width: Floats, start: Floats, rise: Floats) -> Floats:
    """The area under the first `length` of a line that climbs by `rise` over `width`."""
    return np.asarray(length * (start + rise * length / (2 * np.where(width > 0, width, 1))))
