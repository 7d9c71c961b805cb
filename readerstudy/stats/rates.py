"""PPV, NPV and recall rate: the figures that depend on how common cancer is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from readerstudy.stats import ratios
from readerstudy.stats.cases import Bools, Cases, Floats
from readerstudy.stats.comparisons import Question, compare, lead_model, reference_arm
from readerstudy.stats.estimates import Estimate, Uncertain, wilson
from readerstudy.stats.metrics import Metric
from readerstudy.stats.operating import looks_enriched, percent
from readerstudy.stats.reads import Reads, StatsError
from readerstudy.stats.result import Difference, Plain
from readerstudy.stats.selection import MIN_PER_CLASS, Selection, select

PPV = Metric("PPV", (True, False), binary=True)
NPV = Metric("NPV", (True, False), binary=True)
RECALL_RATE = Metric("recall rate", (), binary=True)
RATES = {"ppv": PPV, "npv": NPV, "recall_rate": RECALL_RATE}

ENRICHED = (
    "PPV, NPV and recall rate depend on how common cancer is, so an enriched sample cannot give "
    "them. Use case weights that undo the enrichment, state a prevalence, or say that the sample "
    "is not enriched."
)


@dataclass(frozen=True)
class Rate(Plain):
    """One of the three figures."""

    #: By modality, then reader or model.
    readers: dict[str, dict[str, Estimate]]
    #: Of the mean reader, with readers and cases random.
    means: dict[str, Estimate]
    differences: list[Difference]


@dataclass(frozen=True)
class Rates(Plain):
    """What `screening_rates` found. Where the sample cannot give the figures, they are `None`."""

    ppv: Rate | None
    npv: Rate | None
    recall_rate: Rate | None
    weighted: bool
    prevalence: float | None
    #: The method in words.
    description: str
    notes: list[str]


@np.errstate(divide="ignore", invalid="ignore")
def screening_rates(
    reads: Reads,
    *,
    threshold: float | None = None,
    weighted: bool = False,
    prevalence: float | None = None,
    enriched: bool = True,
    reference: str | None = None,
    lead: str | None = None,
) -> Rates:
    """PPV, NPV and recall rate of each reader, of the mean reader, and their differences.

    Args:
        reads: The study.
        threshold: As for `analyze`.
        weighted: Whether cases count by their weights.
        prevalence: The share of cases with cancer in the population, such as 0.006. Weights then
            count within each class.
        enriched: Say `False` for a consecutive or random sample, which needs neither of those.
        reference: As for `analyze`.
        lead: As for `analyze`.
    """
    if prevalence is not None and not 0 < prevalence < 1:
        raise StatsError(
            f"the prevalence is {prevalence}. Give a share between 0 and 1: 6 in 1,000 is 0.006."
        )
    prevalence = None if prevalence is None else float(prevalence)
    reference = reference_arm(reads, reference, needed=False)
    lead = lead_model(reads, lead)
    data = select(reads, RECALL_RATE, "score", threshold, weighted)
    notes = list(data.notes)
    reweighted = bool((data.cases.weight != 1).any())
    found: dict[str, Rate | None] = dict.fromkeys(RATES)
    if enriched and prevalence is None and not reweighted:
        notes += [ENRICHED] + ["Equal weights undo no enrichment."] * weighted
    else:
        if enriched and not reweighted:
            notes.append(
                "The stated prevalence corrects the share of cancers only. If benign findings "
                "were enriched too, the recall rate is too high and the PPV too low."
            )
        if enriched and prevalence is None and looks_enriched(data.cases):
            share = percent(np.average(data.cases.truth, weights=data.cases.weight))
            notes.append(
                f"Even as weighted, {share} of the cases are cancers, more than in screening, so "
                "these are not a screening population's figures. State a prevalence for those."
            )
        for name, metric in RATES.items():
            found[name] = _rate(
                data, Question(metric, reference=reference, lead=lead), prevalence, notes
            )
    basis = "as sampled" if prevalence is None else f"at a prevalence of {prevalence:g}"
    description = (
        f"{'Weighted' if weighted else 'Unweighted'} ratios {basis}; Obuchowski-Rockette-Hillis "
        "with linearised covariance; random readers and cases"
    )
    return Rates(
        **found,
        weighted=weighted,
        prevalence=prevalence,
        description=description,
        notes=list(dict.fromkeys(notes)),
    )


def _rate(data: Selection, question: Question, prevalence: float | None, notes: list[str]) -> Rate:
    metric = question.metric
    if prevalence is not None:
        metric = replace(metric, classes=(True, False))
    figures, covariance = _measure(metric, data.recall, data.cases, "", prevalence=prevalence)
    read = ~np.isnan(data.recall)
    fewest = data.cases.fewest(read, metric.classes)
    # Such as the PPV of a reader who recalled nobody. The comparison names those left out.
    defined = np.isfinite(figures) & (fewest > 0)
    counted = _counted(metric, data.recall)
    women = data.cases.fewest(counted, ())
    enough = np.minimum(women, fewest) >= MIN_PER_CLASS
    readers: dict[str, dict[str, Estimate]] = {}
    bare = []
    for row in np.flatnonzero(defined).tolist():
        figure = Uncertain(figures[row], covariance[row, row] if enough[row] else np.nan)
        if prevalence is not None:
            estimate = _on_logit_scale(figure)
        elif data.cases.plain:
            estimate = wilson(round(figure.value * women[row]), women[row])
        else:
            estimate = figure.estimate(metric.maximum)
        modality, reader = data.series[row]
        readers.setdefault(modality, {})[reader] = estimate
        bare += [row] * (estimate.ci is None)
    if bare:
        notes.append(
            f"The {metric.label} has no interval where it rests on fewer than {MIN_PER_CLASS} "
            f"patients or does not vary: {data.names(bare)}."
        )
    measure = partial(_measure, prevalence=prevalence)
    answer = compare(
        replace(data, recall=np.where(defined[:, None], data.recall, np.nan)),
        replace(question, metric=metric, measure=measure),
    )
    notes += answer.notes
    return Rate(readers, answer.means, answer.differences)


def _counted(metric: Metric, recall: Floats) -> Bools:
    """The reads in the figure's denominator."""
    return ~np.isnan(recall) if metric.label == RECALL_RATE.label else recall == (metric == PPV)


def _measure(
    metric: Metric, recall: Floats, cases: Cases, _method: str, *, prevalence: float | None
) -> tuple[Floats, Floats]:
    """A ratio of weighted totals, with the covariance of each woman's influence on it."""
    counted = _counted(metric, recall)
    events = recall == 1 if metric.label == RECALL_RATE.label else cases.truth == (metric == PPV)
    weight = ~np.isnan(recall) * cases.weight
    if prevalence is not None:
        for own, share in ((cases.truth, prevalence), (~cases.truth, 1 - prevalence)):
            weight[:, own] *= share / weight[:, own].sum(axis=1, keepdims=True)
    figures, influence = ratios.ratio(events, weight * counted)
    if prevalence is None:
        influence = ratios.corrected(influence, cases.fewest(counted, ()))
    else:
        # Each class's total is stated, so only the variation within it counts.
        for own in (cases.truth, ~cases.truth):
            shares = weight[:, own] / weight[:, own].sum(axis=1, keepdims=True)
            influence[:, own] -= shares * influence[:, own].sum(axis=1, keepdims=True)
            women = cases.fewest((weight > 0) & own, ())
            influence[:, own] = ratios.corrected(influence[:, own], women)
    return figures, ratios.covariance(influence, cases)


def _on_logit_scale(figure: Uncertain) -> Estimate:
    """Mercaldo's interval, which holds near 0 and 1, where screening's figures lie."""
    slope = figure.value * (1 - figure.value)
    logit = Uncertain(special.logit(figure.value), figure.variance / slope**2).estimate()
    if logit.ci is None or not slope > 0:
        return Estimate(float(figure.value))
    low, high = special.expit(logit.ci).tolist()
    return Estimate(float(figure.value), float(np.sqrt(figure.variance)), None, (low, high))
