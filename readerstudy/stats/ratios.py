"""A rate as a ratio of weighted totals, and its variance by linearisation.

Weights are not counts, and one woman's cases are not independent, so the binomial variance is wrong
for either. Instead each case has an influence on the rate, and women's influences vary.
"""

import numpy as np

from readerstudy.stats.cases import Bools, Cases, Floats, Ints


def ratio(hits: Bools, weight: Floats) -> tuple[Floats, Floats]:
    """Each row's weighted share of hits, and each case's influence on it. NaN with no weight."""
    total = weight.sum(axis=1, keepdims=True)
    total = np.where(total > 0, total, np.nan)
    rates = (weight * hits).sum(axis=1, keepdims=True) / total
    return rates[:, 0], weight * (hits - rates) / total


def corrected(influence: Floats, women: Ints) -> Floats:
    """Influences about a rate that was fitted to the same `women` (a count a row) are too small."""
    return np.asarray(influence * np.sqrt(women / (women - 1))[:, None])


def covariance(influence: Floats, cases: Cases) -> Floats:
    by_woman = cases.per_patient(influence)
    if len(by_woman) == 1:
        # A long scalar product wakes BLAS's threads, which is slow on a busy machine.
        return np.asarray((by_woman**2).sum(keepdims=True))
    return by_woman @ by_woman.T
