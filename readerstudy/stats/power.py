"""Power and sample size for the Obuchowski-Rockette-Hillis test that `analyze` makes.

The variances of a pilot are scaled to the planned readers and cases, as by Hillis, Obuchowski and
Berbaum (2011), and give a noncentral t distribution.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import special

from readerstudy.stats.analysis import FIXED
from readerstudy.stats.bounds import require_between, require_count
from readerstudy.stats.cases import Floats
from readerstudy.stats.reads import StatsError
from readerstudy.stats.selection import counted
from readerstudy.stats.variability import Variability

MAX_CASES = 1_000_000
MAX_READERS = 500
#: Beyond this many degrees of freedom, t and normal give the same power to eight places.
_NORMAL_DF = 1e8
#: With this many readers, the simulated type I error is about 7% for a nominal 5%.
_LIBERAL_READERS = 3
_SEARCH_POINTS = 100
_CURVE_POINTS = 60


@dataclass(frozen=True)
class Power:
    """The chance that a study of this size shows what it is planned to show."""

    readers: int
    cases: int
    power: float
    #: The expected standard error of the difference.
    se: float
    #: The noncentrality of the F statistic, which is the square of t.
    ncp: float
    #: `None` for the normal distribution.
    df: float | None
    description: str
    notes: list[str]

    def sentence(self) -> str:
        size = f"{counted(self.readers, 'reader')} and {self.cases:,} cases"
        return f"With {size}, the power is {percent(self.power)}."

    def as_dict(self) -> dict[str, Any]:
        return {"sentence": self.sentence(), **asdict(self)}


@dataclass(frozen=True)
class SampleSize:
    """The fewest cases that reach a target power, or how near these readers can come."""

    readers: int
    target: float
    #: `None` where the target is out of reach.
    cases: int | None
    #: At `cases`; without them, the most that any number of cases gives.
    power: float
    #: Out of reach only: the cases that give that most, or `None` if it is only ever approached.
    best_cases: int | None
    #: Out of reach only: the fewest readers who can reach the target, if any number can.
    readers_needed: int | None
    description: str
    notes: list[str]

    def sentence(self) -> str:
        start = f"With {counted(self.readers, 'reader')}"
        target, power = f"{100 * self.target:g}%", percent(self.power)
        if self.cases:
            return f"{start}, {target} power needs {self.cases:,} cases, which give {power}."
        if self.power > self.target:
            verdict = f"needs more than {MAX_CASES:,} cases"
        else:
            at = f"at {self.best_cases:,} cases" if self.best_cases else "however many there are"
            verdict = f"is out of reach for any number of cases: the most is {power}, {at}"
        way_out = f" It takes {self.readers_needed} readers or more." if self.readers_needed else ""
        return f"{start}, {target} power {verdict}.{way_out}"

    def as_dict(self) -> dict[str, Any]:
        return {"sentence": self.sentence(), **asdict(self)}


@dataclass(frozen=True)
class PowerCurve:
    """The power at each number of cases, for one number of readers."""

    readers: int
    cases: list[int]
    power: list[float]
    description: str
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class PowerPlan:
    """A planned comparison of two arms, or of a standalone AI with the mean reader.

    Raises:
        StatsError: Here and in each method, a value is out of range.
    """

    variability: Variability
    #: The true difference, new less old. Above zero, the new arm or the AI is better.
    effect: float
    #: For non-inferiority, how much worse the new side may be. `None` plans for superiority.
    margin: float | None = None
    #: ``readers`` or ``cases``, as in `analyze`.
    fixed: str | None = None
    #: Two-sided. Non-inferiority is read off the same interval, so it is tested at half of this.
    alpha: float = 0.05
    #: In a split-plot design, each of this many groups of readers reads its own share of the cases.
    blocks: int = 1

    def __post_init__(self) -> None:
        require_between("effect", self.effect, -1, 1)
        require_between("alpha", self.alpha, 0.0001, 0.5, closed=True)
        require_count("blocks", self.blocks, 1, MAX_READERS)
        if self.margin is not None:
            require_between("margin", self.margin, 0, 1)
        if self.fixed not in (None, *FIXED):
            raise StatsError(f"fixed is {self.fixed!r}. Use one of: {', '.join(FIXED)}.")
        if self.fixed == "cases" and self.variability.reader + self.variability.own == 0:
            raise StatsError("the readers do not vary, so with fixed cases there is no test.")

    @property
    def description(self) -> str:
        """The method in words."""
        if self.margin is None:
            aim = f"superiority, two-sided at {self.alpha:g}"
        else:
            aim = f"non-inferiority by a margin of {self.margin:g}, one-sided at {self.alpha / 2:g}"
        design = " and ".join(f"{'fixed' if self.fixed == f else 'random'} {f}" for f in FIXED)
        blocks = f"; split-plot in {self.blocks} blocks" if self.blocks > 1 else ""
        return (
            f"Obuchowski-Rockette-Hillis power for {aim}; a true difference of {self.effect:g}; "
            f"{design}{blocks}"
        )

    def power(self, *, readers: int, cases: int) -> Power:
        readers, cases = self._readers(readers), self._cases(cases)
        size = np.array([cases], dtype=float)
        variance, df = (float(value[0]) for value in self._error(readers, size))
        return Power(
            readers=readers,
            cases=cases,
            power=float(self._power(readers, size)[0]),
            se=math.sqrt(variance),
            ncp=self._distance**2 / variance,
            df=df if df < _NORMAL_DF else None,
            description=self.description,
            notes=self._notes(readers),
        )

    def curve(self, *, readers: int, cases: Iterable[int] | None = None) -> PowerCurve:
        """Without `cases`, the curve runs until the power has all but stopped rising."""
        readers = self._readers(readers)
        if cases is None:
            _, most = self._peak(readers)
            last = max(self._first(readers, 0.98 * most) or MAX_CASES, 10 * self.fewest_cases)
            cases = np.unique(
                np.linspace(self.fewest_cases, min(last, MAX_CASES), _CURVE_POINTS) // 1
            )
        sizes = [self._cases(size) for size in cases]
        power = self._power(readers, np.array(sizes, dtype=float))
        return PowerCurve(readers, sizes, power.tolist(), self.description, self._notes(readers))

    def cases_needed(self, *, readers: int, target: float = 0.8) -> SampleSize:
        readers = self._readers(readers)
        require_between("target", target, self.alpha, 1)
        notes = self._notes(readers)
        best = more = None
        if cases := self._first(readers, target):
            power, limit = self._power(readers, np.array([cases, MAX_CASES], dtype=float)).tolist()
            if limit < target:
                notes.append(
                    "With many more cases the power falls below the target again, as the test "
                    "loses degrees of freedom. One more reader is the safer plan."
                )
            if cases == self.fewest_cases:
                notes.append("Fewer cases would leave too few in a class for a test.")
        else:
            best, power = self._peak(readers)
            more = self._readers_for(target, readers)
        return SampleSize(readers, target, cases, power, best, more, self.description, notes)

    @property
    def _distance(self) -> float:
        """From the null hypothesis to the truth."""
        return self.effect + (self.margin or 0)

    @property
    def fewest_cases(self) -> int:
        """With fewer, a class of some block is too small for a test."""
        return min(self.variability.fewest_cases * self.blocks, MAX_CASES)

    def _readers(self, readers: int) -> int:
        if readers == 1 and self.fixed != "readers":
            raise StatsError(
                "one reader allows no test for readers in general. Add readers, or take them as "
                "fixed."
            )
        readers = require_count("readers", readers, 1, MAX_READERS)
        if readers % self.blocks:
            raise StatsError(f"{readers} readers do not make {self.blocks} equal blocks.")
        return readers

    def _cases(self, cases: int) -> int:
        return require_count("cases", cases, self.fewest_cases, MAX_CASES)

    def _notes(self, readers: int) -> list[str]:
        notes = list(self.variability.notes)
        if readers <= _LIBERAL_READERS and not self.fixed:
            notes.append(
                f"With {readers} readers, the test finds a difference where there is none more "
                "often than its level says. Plan for more readers."
            )
        if self.margin is None and self.effect < 0:
            notes.append("The effect is below zero: this is the power to show the new side worse.")
        elif self._distance <= 0:
            notes.append(
                "At this true difference the claim is false, so the power is the chance of a "
                "false finding."
            )
        return notes

    def _error(self, readers: int, cases: Floats) -> tuple[Floats, Floats]:
        """The variance of the mean difference, and the degrees of freedom of its estimate."""
        parts = self.variability
        # One reader's errors, on the cases of one block.
        scale = parts.cases * self.blocks / cases
        own, shared = parts.own * scale, parts.shared * scale
        # Readers covary only within their block.
        between = shared * (readers / self.blocks - 1) / max(readers - 1, 1)
        if self.fixed == "readers":
            return own / readers + shared / self.blocks, np.full_like(cases, np.inf)
        mean_square = parts.reader + own + shared - between
        if self.fixed == "cases":
            return mean_square / readers, np.full_like(cases, readers - 1)
        total = mean_square + readers * between
        with np.errstate(divide="ignore"):
            return total / readers, (readers - 1) * (total / mean_square) ** 2

    def _power(self, readers: int, cases: Floats) -> Floats:
        variance, df = self._error(readers, cases)
        shift = self._distance / np.sqrt(variance)
        power = _beyond_critical(shift, df, self.alpha)
        if self.margin is None:
            power += _beyond_critical(-shift, df, self.alpha)
        return np.minimum(power, 1)

    def _peak(self, readers: int) -> tuple[int | None, float]:
        """The most power, and its cases: `None` where it keeps rising up to the limit.

        More cases shrink the variance but also Hillis's degrees of freedom, so with few readers
        the power can peak and then fall.
        """
        low, high = self.fewest_cases, MAX_CASES
        while True:
            sizes = _spread(low, high)
            power = self._power(readers, sizes)
            best = int(power.argmax())
            if high - low < len(sizes):
                break
            low, high = int(sizes[max(best - 1, 0)]), int(sizes[min(best + 1, len(sizes) - 1)])
        endless = float(self._power(readers, np.array([1e30]))[0])
        if endless >= power[best] - 1e-9:
            return None, endless
        return int(sizes[best]), float(power[best])

    def _first(self, readers: int, target: float) -> int | None:
        """The fewest cases that reach the target."""
        low, high = self.fewest_cases, self._peak(readers)[0] or MAX_CASES
        while True:
            sizes = _spread(low, high)
            reached = self._power(readers, sizes) >= target
            if not reached.any():
                return None
            first = int(reached.argmax())
            if first == 0 or sizes[first] - sizes[first - 1] == 1:
                return int(sizes[first])
            low, high = int(sizes[first - 1]), int(sizes[first])

    def _readers_for(self, target: float, too_few: int) -> int | None:
        more = range(too_few + self.blocks, MAX_READERS + 1, self.blocks)
        place = bisect_left(more, True, key=lambda count: self._first(count, target) is not None)
        return more[place] if place < len(more) else None


def _spread(low: int, high: int) -> Floats:
    """Whole numbers from `low` to `high`: all of them if they are few."""
    if high - low < _SEARCH_POINTS:
        return np.arange(low, high + 1, dtype=np.float64)
    return np.unique(np.geomspace(low, high, _SEARCH_POINTS).round())


def _beyond_critical(shift: Floats, df: Floats, alpha: float) -> Floats:
    """The chance that a t statistic with this noncentrality passes its upper critical value."""
    df = np.where(df < _NORMAL_DF, df, np.inf)
    critical = special.stdtrit(df, 1 - alpha / 2)
    chance = np.asarray(special.ndtr(shift - critical))
    # SciPy is slow far out in the tails, where the normal distribution gives the same 0 or 1.
    exact = np.isfinite(df) & (shift > -8) & (shift < 8 * (critical + 1))
    tail = special.nctdtr(df[exact], -shift[exact], -critical[exact])
    # It also gives NaN for some chances within rounding of 0 or 1.
    chance[exact] = np.where(np.isnan(tail), chance[exact].round(), tail)
    return chance


def percent(power: float) -> str:
    """Rounded down, so that a near miss never reads as the target."""
    return "over 99.9%" if power > 0.999 else f"{math.floor(1000 * power + 1e-6) / 10:.1f}%"
