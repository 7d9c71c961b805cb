"""Screening cases that cluster by woman, by clinical reader or by both, and the methods that fit.

The paired tests take one kind of cluster. Where there are two, the variance by reader is raised by
what women add to it, as in Cameron, Gelbach and Miller's two-way estimator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from readerstudy.stats.arrays import Labels, check_shape, groups, is_blank, numbers
from readerstudy.stats.cases import Bools, Cases, Ints
from readerstudy.stats.estimates import Estimate, Uncertain, nonzero, wilson
from readerstudy.stats.paired import mcnemar, paired_wald, proportion
from readerstudy.stats.reads import Numbers, StatsError
from readerstudy.stats.resampling import bootstrap, permutation_test
from readerstudy.stats.selection import MIN_PER_CLASS, counted
from readerstudy.stats.sides import Sides, SidesFinding, contrast


class Contrast(NamedTuple):
    """One side's rate less the other's."""

    difference: Estimate
    interval_method: str
    notes: list[str]
    test_method: str | None = None
    p: float | None = None
    p_superiority: float | None = None
    p_noninferiority: float | None = None


@dataclass(frozen=True)
class Population:
    cases: Cases
    #: `None` unless results cluster by reader.
    reader: Ints | None
    notes: list[str]

    @classmethod
    def check(
        cls,
        truth: Numbers,
        decisions: dict[str, Numbers],
        weight: Numbers | None,
        patient: Labels | None,
        reader: Labels | None,
    ) -> tuple[Self, Bools]:
        """The cases that have all the decisions, and those decisions, one row each."""
        sides = Sides.check("recall_rate", truth, decisions, weight, patient=patient)
        readers = None
        if reader is not None:
            kept = ~np.isnan([numbers(name, row) for name, row in decisions.items()]).any(axis=0)
            readers = _readers(reader, np.asarray(kept), sides.cases, sides.notes)
        return cls(sides.cases, readers, sides.notes), sides.answers == 1

    @property
    def weighted(self) -> bool:
        return bool((self.cases.weight != 1).any())

    @property
    def clustered_by(self) -> list[str]:
        return ["reader"] * (self.reader is not None) + ["woman"] * self.cases.clustered

    def without_readers(self) -> Self:
        return replace(self, reader=None)

    def rate(self, decision: Bools, metric: str) -> Estimate:
        found, _ = self._clustered(proportion, metric, self.cases.truth, decision)
        return Estimate(found.estimate, found.se, found.df, found.ci)

    def share(self, hits: Bools, among: Bools, *, of_cancers: bool = False) -> Estimate:
        """Wilson's interval on the effective number of cases, which holds near 0 and 1.

        `of_cancers` says that the rare outcome would be a cancer, whether or not one was seen.
        """
        cases = self.cases
        if not among.any():
            return Estimate()
        if cases.plain and self.reader is None:
            return wilson(int((hits & among).sum()), int(among.sum()))
        # With `among` for the truth, the share is a sensitivity.
        found, _ = self._clustered(partial(proportion, interval="wald"), "sensitivity", among, hits)
        total = float(cases.weight[among].sum())
        value = float(cases.weight[among & hits].sum()) / total
        if found.se:
            # Korn and Graubard's effective number, made smaller where the variance is uncertain.
            t = float(special.stdtrit(found.df or math.inf, 0.975) / special.ndtri(0.975))
            size = value * (1 - value) / (found.se * t) ** 2
        else:
            # No variance to go by, so Kish's number, by the weight that one such woman has.
            rare = cases.truth if of_cancers and cases.truth.any() else among
            women = cases.per_patient((cases.weight * rare)[None])
            size = total * float(women.sum() / (women**2).sum())
        return Estimate(value, found.se, found.df, wilson(value * size, size).ci)

    def contrast(
        self, a: Bools, b: Bools, metric: str, *, margin: float | None, seed: int, replicates: int
    ) -> Contrast:
        """Without a margin, an interval alone."""
        truth, weight = self.cases.truth, self._weight
        widening: float | None = 1.0
        found: SidesFinding
        if self.weighted and self.reader is None:
            found = drawn = bootstrap(
                *(truth, a, b),
                metric=metric,
                seed=seed,
                replicates=replicates,
                margin=margin,
                weight=weight,
                patient=self._woman,
            )
            p_noninferiority = drawn.p_noninferiority
        else:
            # Readers are too few, and their loads too unequal, for a bootstrap to cover.
            found, widening = self._clustered(paired_wald, metric, truth, a, b)
            p_noninferiority = _uncertain(found).p_above(-margin) if margin else None
        difference = Estimate(found.estimate, found.se, found.df, found.ci)
        if margin is None:
            return Contrast(difference, found.method, found.notes)

        cluster = self._woman if self.reader is None else self.reader
        if self.weighted:
            swaps = permutation_test(
                *(truth, a, b),
                metric=metric,
                seed=seed,
                replicates=replicates,
                weight=weight,
                patient=cluster,
            )
            method, p, higher, notes = swaps.method, swaps.p, swaps.p_superiority, swaps.notes
            if self.reader is not None:
                method = "paired permutation test, swapping within readers"
        else:
            test = mcnemar(truth, a, b, metric=metric, cluster=cluster)
            method, p, higher, notes = test.method, test.p, None, test.notes
        if widening != 1:
            p, higher = _widened(p, widening), None
        if p is not None and higher is None:
            higher = nonzero(p / 2) if (found.estimate or 0) > 0 else 1 - p / 2
        notes = [*found.notes, *notes]
        return Contrast(difference, found.method, notes, method, p, higher, p_noninferiority)

    @property
    def _weight(self) -> Numbers | None:
        return self.cases.weight if self.weighted else None

    @property
    def _woman(self) -> Ints | None:
        return self.cases.patient if self.cases.clustered else None

    @cached_property
    def _woman_and_reader(self) -> Ints:
        assert self.reader is not None
        pairs = self.cases.cluster * (int(self.reader.max()) + 1) + self.reader
        return np.asarray(np.unique(pairs, return_inverse=True)[1])

    def _clustered(
        self, method: Callable[..., SidesFinding], metric: str, truth: Bools, *answers: Bools
    ) -> tuple[SidesFinding, float | None]:
        """The finding, and by what factor women widened the readers' standard error."""
        cluster = self._woman if self.reader is None else self.reader
        found = method(truth, *answers, metric=metric, weight=self._weight, cluster=cluster)
        if self.reader is None or self._woman is None:
            return found, 1.0
        if not found.se:
            return found, None
        # Women are many, so their linearised variance needs no correction for few clusters.
        sides = Sides(metric, replace(self.cases, truth=truth), np.array(answers, float), False, [])
        effects = contrast(sides.shares(sides.hits - sides.rates[:, None]))
        women, shared = (
            float((np.bincount(labels, effects) ** 2).sum())
            for labels in (self.cases.cluster, self._woman_and_reader)
        )
        variance = found.se**2 + max(women - shared, 0)
        wider = replace(_uncertain(found), variance=variance).estimate(1.0, 1 - len(answers))
        two_way = replace(found, **vars(wider), method=f"{found.method}, clustered two ways")
        return two_way, math.sqrt(variance) / found.se


def _uncertain(found: Estimate) -> Uncertain:
    if found.estimate is None or found.se is None:
        return Uncertain(math.nan)
    return Uncertain(found.estimate, found.se**2, found.df or math.inf)


def _widened(p: float | None, factor: float | None) -> float | None:
    """The two-sided p that a test would give with its standard error times `factor`."""
    if p is None or factor is None:
        return None
    return nonzero(2 * special.ndtr(special.ndtri(p / 2) / factor))


def _readers(labels: Labels, kept: Bools, cases: Cases, notes: list[str]) -> Ints | None:
    """A number for each kept case's reader, if enough readers are known to cluster by."""
    cells = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    check_shape("reader", (len(cells),), len(kept))
    try:
        blanks = {label for label in set(cells) if is_blank(label)}
    except TypeError:
        raise StatsError("reader must hold one label a case.") from None
    known = np.array([label not in blanks for label in cells])[kept]
    codes = groups("reader", [() if label in blanks else label for label in cells], len(kept))[kept]
    if not known.any():
        notes.append(
            "The reads do not say who read them, so the results cannot allow for differences "
            "between readers."
        )
        return None
    if (
        min(len(np.unique(codes[known & own])) for own in (cases.truth, ~cases.truth))
        < MIN_PER_CLASS
    ):
        notes.append(
            f"Fewer than {MIN_PER_CLASS} known readers read the cancers or the other cases, which "
            "is too few to cluster by. The results hold for these readers, not readers in general."
        )
        return None
    if unknown := int((~known).sum()):
        notes.append(
            f"The reader of {counted(unknown, 'case')} is unknown; each such woman is taken as a "
            "cluster of her own."
        )
    return np.where(known, codes, codes.max() + 1 + cases.patient)
