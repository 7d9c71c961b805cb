"""The Obuchowski-Rockette analysis of variance, with Hillis's degrees of freedom."""

import math
from itertools import combinations

import numpy as np
from scipy import special

from readerstudy.stats.cases import Floats
from readerstudy.stats.estimates import Comparison, Uncertain, nonzero


def obuchowski_rockette(figures: Floats, covariance: Floats, fixed: str | None) -> Comparison:
    """Compare the rows of `figures` (modalities by readers), given the covariance of its cells.

    `fixed` is ``"readers"``, ``"cases"``, or `None` where both are random samples.
    """
    modalities, readers = figures.shape
    blocks = covariance.reshape(modalities, readers, modalities, readers)
    # For each two modalities: the mean covariance within a reader, and between two readers.
    within = np.einsum("arbr->ab", blocks) / readers
    between = (blocks.sum(axis=(1, 3)) - readers * within) / max(readers * (readers - 1), 1)

    def of_mean(value: float, spread: float, df: int, same: float, other: float) -> Uncertain:
        """The mean over readers of a figure with mean square `spread` on `df` degrees."""
        if fixed == "readers":
            return Uncertain(value, (same + (readers - 1) * other) / readers)
        if fixed == "cases":
            return Uncertain(value, spread / readers, df)
        total = spread + readers * np.maximum(other, 0)
        return Uncertain(value, total / readers, df * (total / spread) ** 2)

    means = figures.sum(axis=1) / readers
    centred = figures - means[:, None]
    spreads = (centred**2).sum(axis=1) / (readers - 1)
    each = [
        of_mean(means[m], spreads[m], readers - 1, within[m, m], between[m, m])
        for m in range(modalities)
    ]
    if modalities == 1:
        return Comparison(figures.tolist(), each, {})

    (error, cov1), (cov2, cov3) = (
        _on_and_off_the_diagonal(within),
        _on_and_off_the_diagonal(between),
    )
    df = (modalities - 1) * (readers - 1)
    by_reader = centred.sum(axis=0) / modalities
    ms_t = readers * ((means - means.sum() / modalities) ** 2).sum() / (modalities - 1)
    ms_r = modalities * (by_reader**2).sum() / (readers - 1)
    ms_tr = ((centred - by_reader) ** 2).sum() / df
    differences = {
        (a, b): of_mean(means[a] - means[b], 2 * ms_tr, df, 2 * (error - cov1), 2 * (cov2 - cov3))
        for a, b in combinations(range(modalities), 2)
    }
    components = {
        "var_reader": (ms_r - ms_tr) / modalities - cov1 + cov3,
        "var_modality_reader": ms_tr - error + cov1 + cov2 - cov3,
        "var_error": error,
        "cov1": cov1,
        "cov2": cov2,
        "cov3": cov3,
        "ms_t": ms_t,
        "ms_tr": ms_tr,
    }
    return Comparison(
        figures.tolist(),
        each,
        differences,
        {name: float(value) for name, value in components.items() if math.isfinite(value)},
        _overall(2 * ms_t / readers, modalities - 1, differences[0, 1]),
    )


def _on_and_off_the_diagonal(square: Floats) -> tuple[float, float]:
    size, trace = len(square), square.trace()
    return trace / size, (square.sum() - trace) / (size * (size - 1))


def _overall(spread: float, df1: int, difference: Uncertain) -> dict[str, float | None]:
    """The F test. Every difference has the same variance, so any one gives its denominator."""
    if not difference.usable:
        return {}
    statistic = float(spread / difference.variance)
    df2 = difference.estimate().df
    p = special.fdtrc(df1, df2, statistic) if df2 else special.chdtrc(df1, df1 * statistic)
    return {"F": statistic, "df1": df1, "df2": df2, "p": nonzero(p)}
