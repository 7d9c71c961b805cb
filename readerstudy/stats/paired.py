"""Closed-form intervals and tests for the decisions of two sides on the same cases."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from readerstudy.stats import ratios
from readerstudy.stats.arrays import Labels, one_of
from readerstudy.stats.cases import Floats
from readerstudy.stats.estimates import Uncertain, nonzero, wilson
from readerstudy.stats.reads import Numbers, StatsError
from readerstudy.stats.sides import NO_VARIANCE, RATES, Sides, SidesFinding, check_margin, contrast

_INTERVALS = {"wilson": "Wilson", "exact": "Clopper-Pearson", "wald": "Wald"}
_MCNEMAR = {
    "exact": "exact McNemar test",
    "asymptotic": "McNemar test without continuity correction",
    "obuchowski": "Obuchowski's clustered McNemar test",
    "durkalski": "Durkalski's clustered McNemar test",
}


@dataclass(frozen=True, kw_only=True)
class WaldTest(SidesFinding):
    #: Two-sided, against no difference.
    p: float | None
    #: One-sided, that `a` is higher.
    p_superiority: float | None
    margin: float | None
    #: One-sided, that `a` is lower by less than the margin, if at all.
    p_noninferiority: float | None


@dataclass(frozen=True, kw_only=True)
class McNemarTest(SidesFinding):
    """A test alone, with no interval."""

    #: The cases that count towards the rate for both sides, for `a` alone and for `b` alone.
    both: int
    a_only: int
    b_only: int
    clusters: int
    chi2: float | None
    #: Two-sided.
    p: float | None


def proportion(
    truth: Numbers,
    decision: Numbers,
    *,
    metric: str,
    weight: Numbers | None = None,
    cluster: Labels | None = None,
    interval: str | None = None,
) -> SidesFinding:
    """One side's rate. `interval` is Wilson's, or Wald's with weights or clusters."""
    one_of("metric", metric, RATES)
    sides = Sides.check(metric, truth, {"decision": decision}, weight, cluster=cluster)
    interval = interval or ("wilson" if sides.cases.plain else "wald")
    one_of("interval", interval, _INTERVALS)
    if interval == "wald":
        estimate = _linearised(sides, sides.enough_clusters(), False).estimate(1.0)
    elif not sides.cases.plain:
        raise StatsError(f"the {interval} interval is for unweighted, independent cases. Use wald.")
    elif not sides.defined():
        estimate = Uncertain(math.nan).estimate()
    else:
        hits, total = int(sides.hits.sum()), int(sides.among.sum())
        estimate = wilson(hits, total)
        if interval == "exact":
            low = special.betaincinv(hits, total - hits + 1, 0.025) if hits else 0
            high = special.betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1
            estimate = replace(estimate, ci=(float(low), float(high)))
    method = f"{_INTERVALS[interval]} interval{_variance_in_words(sides, False)}"
    return SidesFinding(**vars(estimate), **sides.describe(sides.rates), method=method)


def paired_wald(
    truth: Numbers,
    a: Numbers,
    b: Numbers,
    *,
    metric: str,
    margin: float | None = None,
    weight: Numbers | None = None,
    cluster: Labels | None = None,
    large_sample: bool = False,
) -> WaldTest:
    """The rate of `a` less that of `b`, tested for superiority and non-inferiority.

    `cluster` labels the cases that share a woman, or a reader. `large_sample` drops the correction
    for few or unequal clusters, as survey software does.
    """
    one_of("metric", metric, RATES)
    check_margin(margin, metric)
    sides = Sides.check(metric, truth, {"a": a, "b": b}, weight, cluster=cluster)
    supported = sides.enough_clusters() and sides.enough_discordant()
    difference = _linearised(sides, supported, large_sample)
    return WaldTest(
        **vars(difference.estimate(1.0, -1.0)),
        **sides.describe(sides.rates),
        method=f"paired Wald test{_variance_in_words(sides, large_sample)}",
        p=difference.p(),
        p_superiority=difference.p_above(0),
        margin=None if margin is None else float(margin),
        p_noninferiority=None if margin is None else difference.p_above(-margin),
    )


def mcnemar(
    truth: Numbers,
    a: Numbers,
    b: Numbers,
    *,
    metric: str,
    cluster: Labels | None = None,
    method: str | None = None,
) -> McNemarTest:
    """Whether two rates differ. `method` is ``exact``, or with clusters ``obuchowski``."""
    one_of("metric", metric, ("sensitivity", "specificity", "recall_rate"))
    sides = Sides.check(metric, truth, {"a": a, "b": b}, None, cluster=cluster)
    sizes = sides.cases.per_patient(sides.among.astype(float))[0]
    clustered = bool((sizes > 1).any())
    method = method or ("obuchowski" if clustered else "exact")
    one_of("method", method, _MCNEMAR)
    if clustered and method in ("exact", "asymptotic"):
        raise StatsError(
            f"the {method} test is for independent cases. Use obuchowski or durkalski."
        )
    first, second = sides.hits
    a_only, b_only = int((first & ~second).sum()), int((second & ~first).sum())
    leads = contrast(sides.cases.per_patient(sides.hits.astype(float)))[sizes > 0]

    chi2 = p = None
    if method == "exact":
        if sides.defined() and sides.enough_discordant(1):
            p = nonzero(min(2 * special.bdtr(min(a_only, b_only), a_only + b_only, 0.5), 1))
    elif sides.enough_clusters() and sides.enough_discordant():
        if method == "durkalski":
            leads = leads / sizes[sizes > 0]
        if leads.any() or sides.withhold(NO_VARIANCE):
            shrink = 1 - 1 / len(leads) if method == "obuchowski" else 1
            chi2 = float(shrink * leads.sum() ** 2 / (leads @ leads))
            p = nonzero(special.chdtrc(1, chi2))
    return McNemarTest(
        estimate=Uncertain(float(contrast(sides.rates))).estimate().estimate,
        **sides.describe(sides.rates),
        method=_MCNEMAR[method],
        both=int((first & second).sum()),
        a_only=a_only,
        b_only=b_only,
        clusters=len(leads),
        chi2=chi2,
        p=p,
    )


def _linearised(sides: Sides, supported: bool, large_sample: bool) -> Uncertain:
    """A rate or a difference of rates, with the variance of a ratio estimator."""
    value, cases = float(contrast(sides.rates)), sides.cases
    if not supported:
        return Uncertain(value)
    _, influence = ratios.ratio(sides.hits, sides.among * cases.weight)
    clusters, df = cases.fewest(sides.relevant[None], ()), math.inf
    if cases.clustered and not large_sample:
        # A large cluster pulls the rate towards itself, and so hides its own effect.
        leverage = cases.per_patient(sides.shares(sides.among))
        influence /= np.maximum(1 - leverage, 1e-12)[:, cases.cluster]
        influence *= np.sqrt(1 - 1 / clusters)
        df = min(map(_effective_df, leverage))
    elif not cases.plain:
        influence = ratios.corrected(influence, clusters)
    found = Uncertain(value, ratios.covariance(contrast(influence)[None], cases).item(), df)
    if not found.usable:
        sides.withhold(NO_VARIANCE)
    return found


def _effective_df(leverage: Floats) -> float:
    """Bell and McCaffrey's degrees of freedom: one less than the clusters, if those are equal."""
    pull = leverage**2 / np.maximum(1 - leverage, 1e-12)
    return float(1 / ((leverage**2 + pull * (pull.sum() - pull)).sum()))


def _variance_in_words(sides: Sides, large_sample: bool) -> str:
    if sides.cases.clustered and not large_sample:
        return " with cluster jackknife variance and Bell-McCaffrey degrees of freedom"
    if sides.cases.plain:
        return ""
    return f" with linearised variance{', by cluster' if sides.cases.clustered else ''}"
