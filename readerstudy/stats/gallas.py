"""Gallas's U-statistic variance of the reader-averaged AUC, for any design."""

import math
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from readerstudy.stats.cases import Cases, Floats
from readerstudy.stats.estimates import Comparison, Uncertain
from readerstudy.stats.pairs import SHARING_NO_CASE, PairSums, pair_sums
from readerstudy.stats.roc import Roc

GALLAS_METHODS = ("ustat", "mle")

#: iMRMC takes the normal distribution above this many degrees of freedom.
_NORMAL_ABOVE_DF = 50
#: From the terms that share at least these sources to those that share just them (inclusion and
#: exclusion): the four rows of `PairSums` for one reader, then for any two.
_EXACTLY = np.kron([[1, 0], [-1, 1]], [[1, 0, 0, 0], [-1, 1, 0, 0], [-1, 0, 1, 0], SHARING_NO_CASE])


@dataclass(frozen=True)
class _Moments:
    """Of two modalities. Arrays run over the three sources: readers, diseased, healthy cases."""

    covariance: float
    #: The plug-in variance component of each source.
    components: Floats
    #: The share of terms that have each source in common: one over its effective number.
    shares: Floats

    @property
    def dfs(self) -> Floats:
        return np.round(1 / self.shares - 1)


def gallas(grid: Floats, cases: Cases, *, mle: bool = False) -> Comparison:
    """Compare the modalities of a grid. Readers count by their number of case pairs.

    With `mle` the moments are plug-in estimates, which are biased, where the unbiased ones can
    give a negative variance.
    """
    modalities, readers, size = grid.shape
    roc = Roc(grid.reshape(-1, size), cases)
    pairs = pair_sums(roc, modalities)
    figures = roc.auc().reshape(modalities, readers)
    counts = (roc.total_diseased * roc.total_healthy).reshape(modalities, readers)
    means = np.nansum(figures * counts, axis=1) / counts.sum(axis=1)
    moments = {
        (a, b): _moments(pairs, readers, a, b, mle)
        for a, b in combinations_with_replacement(range(modalities), 2)
    }

    def mean(m: int) -> Uncertain:
        own = moments[m, m]
        return _with_df(means[m], own.covariance, own.components**2 / own.dfs**3, own.dfs)

    def difference(a: int, b: int) -> Uncertain:
        first, second, both = moments[a, a], moments[b, b], moments[a, b]
        dfs = np.minimum(first.dfs, second.dfs)
        paired = (first.components + second.components - 2 * both.components) ** 2 / dfs**3
        unpaired = first.components**2 / first.dfs**3 + second.components**2 / second.dfs**3
        variance = first.covariance + second.covariance - 2 * both.covariance
        noise = np.where(both.shares > 0, paired, unpaired)
        return _with_df(means[a] - means[b], variance, noise, dfs)

    return Comparison(
        figures.tolist(),
        [mean(m) for m in range(modalities)],
        {(a, b): difference(a, b) for a, b in combinations(range(modalities), 2)},
    )


def _moments(pairs: PairSums, readers: int, a: int, b: int, mle: bool) -> _Moments:
    def pool(values: Floats) -> Floats:
        block = values[:, a * readers : (a + 1) * readers, b * readers : (b + 1) * readers]
        return np.concatenate([np.einsum("krr->k", block), block.sum(axis=(1, 2))])

    sums, terms = pool(pairs.sums), pool(pairs.terms)
    moments, exact = sums / terms, _EXACTLY @ terms
    product = moments[-1]
    if mle:
        covariance = np.nansum(exact * moments) / terms[-1] - product
    else:
        covariance = product - _EXACTLY[-1] @ sums / exact[-1]
    # The terms that share a reader, a diseased case, a healthy case.
    sources = [3, 5, 6]
    return _Moments(float(covariance), moments[sources] - product, terms[sources] / terms[-1])


def _with_df(value: float, variance: float, noise: Floats, dfs: Floats) -> Uncertain:
    """Satterthwaite's degrees of freedom, no fewer than the scarcest source has."""
    df = float(np.maximum(variance**2 / noise.sum(), dfs.min()))
    if not df >= 1:
        return Uncertain(value)
    return Uncertain(value, variance, df, math.inf if df > _NORMAL_ABOVE_DF else math.floor(df))
