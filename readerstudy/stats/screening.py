"""An AI against a clinic's historical reads: alone, as the second reader, and to rule cases out.

Each function takes one value a case. A decision is 1 for a recall, 0 for none, or `None`; a case
with a `None` leaves every side.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from readerstudy.stats.arrays import Labels, check_shape, is_blank
from readerstudy.stats.bounds import require_between, require_count
from readerstudy.stats.cases import Bools
from readerstudy.stats.estimates import Estimate
from readerstudy.stats.multiplicity import holm
from readerstudy.stats.operating import MAX_SCREENING_PREVALENCE, looks_enriched
from readerstudy.stats.population import Population
from readerstudy.stats.reads import Numbers
from readerstudy.stats.result import ONE_SIDED, Plain
from readerstudy.stats.sides import RATES

Key = TypeVar("Key")

TESTED = ("sensitivity", "specificity")
MAX_GROUPS = 12
#: Holm's correction asks for p-values near 0.001, which fewer replicates hardly resolve.
TEST_REPLICATES = 10_000
INTERVAL_REPLICATES = 2_000


@dataclass(frozen=True, kw_only=True)
class RateComparison(Plain):
    """One rate of both sides. Only sensitivity and specificity are tested."""

    ai: Estimate
    clinic: Estimate
    #: The AI's less the clinic's.
    difference: Estimate
    interval_method: str
    test_method: str | None
    #: Two-sided and unadjusted.
    p: float | None
    #: These four are one-sided, at the level 0.025.
    p_superiority: float | None
    p_noninferiority: float | None
    p_superiority_holm: float | None = None
    p_noninferiority_holm: float | None = None
    #: ``superior`` or ``non-inferior`` after Holm's correction, ``inferior`` (the interval lies
    #: below minus the margin), ``inconclusive`` or ``untestable``.
    verdict: str | None = None


@dataclass(frozen=True, kw_only=True)
class ClinicComparison(Plain):
    #: By metric. Enriched cases have no ``ppv``, ``npv`` or ``recall_rate``.
    rates: dict[str, RateComparison]
    margin: float
    n_pos: int
    n_neg: int
    women: int
    weighted: bool
    #: ``reader``, ``woman``, both or neither.
    clustered_by: list[str]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class DoubleReading(Plain):
    #: The simulated decisions (as ``ai``) against the real consensus (as ``clinic``).
    comparison: ClinicComparison
    #: The share of cases on which the AI agrees with the first reader.
    second_reads_saved: Estimate
    #: Unweighted: the cases that would still go to a second reader.
    second_reads_left: int


@dataclass(frozen=True, kw_only=True)
class TriageEffect(Plain):
    """A rate of the clinic. Triage can only lower sensitivity, and only raise specificity."""

    clinic: Estimate
    with_triage: Estimate
    difference: Estimate


@dataclass(frozen=True, kw_only=True)
class Triage(Plain):
    ruled_out: Estimate
    #: The share of cancers that were not ruled out.
    sensitivity: Estimate
    npv: Estimate
    #: These are unweighted counts.
    cases_ruled_out: int
    cancers_missed: int
    #: Those of the missed cancers that the clinic had caught.
    cancers_lost: int | None
    #: By metric; empty without the clinic's decisions.
    effects: dict[str, TriageEffect]
    n_pos: int
    n_neg: int
    weighted: bool
    clustered_by: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Caught(Plain):
    """Unweighted counts of cancers, by who recalled them."""

    label: str
    both: int
    ai_only: int
    clinic_only: int
    neither: int


def compare_with_clinic(
    truth: Numbers,
    ai: Numbers,
    clinic: Numbers,
    *,
    seed: int,
    margin: float = 0.05,
    weight: Numbers | None = None,
    patient: Labels | None = None,
    reader: Labels | None = None,
    enriched: bool | None = None,
) -> ClinicComparison:
    """Both sides' rates, and tests of the AI's superiority and non-inferiority.

    Args:
        truth: 1 for cancer.
        ai: Its decisions at an operating point that other women chose.
        clinic: The decisions of the clinical readers.
        seed: For resampling, which weighted cases need.
        margin: For non-inferiority: 0.05 is 5 points.
        weight: Above 0.
        patient: Equal labels mark one woman's cases.
        reader: Who read each case in the clinic; blank where that is unknown.
        enriched: Whether the cases, as weighted, hold more cancers than their population. Unless
            told, they are taken to if over 5% are cancers.
    """
    decisions = {"ai": ai, "clinic": clinic}
    population, (ours, theirs) = Population.check(truth, decisions, weight, patient, reader)
    return _compare(population, population.without_readers(), ours, theirs, seed, margin, enriched)


def double_reading(
    truth: Numbers,
    ai: Numbers,
    first: Numbers,
    consensus: Numbers,
    *,
    seed: int,
    margin: float = 0.05,
    weight: Numbers | None = None,
    patient: Labels | None = None,
    reader: Labels | None = None,
    enriched: bool | None = None,
) -> DoubleReading:
    """The AI as second reader: where it agrees with the first, that is final; else the consensus.

    `reader` labels the first readers. The rest is as for `compare_with_clinic`.
    """
    decisions = {"ai": ai, "first": first, "consensus": consensus}
    population, (ours, firsts, final) = Population.check(truth, decisions, weight, patient, reader)
    agreed = ours == firsts
    simulated = np.where(agreed, firsts, final)
    comparison = _compare(population, population, simulated, final, seed, margin, enriched)
    if "ppv" not in comparison.rates:
        comparison.notes.append("The workload saved is that of these cases, not of a population.")
    return DoubleReading(
        comparison=comparison,
        second_reads_saved=population.share(agreed, np.ones_like(agreed)),
        second_reads_left=int((~agreed).sum()),
    )


def rule_out(
    truth: Numbers,
    ai: Numbers,
    clinic: Numbers | None = None,
    *,
    weight: Numbers | None = None,
    patient: Labels | None = None,
    reader: Labels | None = None,
    enriched: bool | None = None,
) -> Triage:
    """Triage in which no person reads a case with an `ai` of 0, and the clinic's decision on every
    other case stands. The rest is as for `compare_with_clinic`."""
    decisions = {"ai": ai} if clinic is None else {"ai": ai, "clinic": clinic}
    population, (passed, *read) = Population.check(truth, decisions, weight, patient, reader)
    cancer, alone, notes = population.cases.truth, population.without_readers(), population.notes
    npv = alone.share(~cancer, ~passed, of_cancers=True)
    if _is_enriched(population, enriched):
        npv = Estimate()
        notes.append(_enriched_note("NPV", enriched))
        notes.append("The share ruled out is that of these cases, not of a population.")
    elif not cancer.any():
        npv = Estimate()
    notes += ["The AI ruled out no case, so there is no NPV."] * bool(passed.all())
    notes += ["With no cancer among the cases, there is no sensitivity or NPV."] * (
        not cancer.any()
    )
    effects = {}
    for recalled in read:
        for metric, own, sign in (("sensitivity", cancer, -1), ("specificity", ~cancer, 1)):
            # The change is itself a share of the class, so it has an interval even when it is 0.
            changed = population.share(recalled & ~passed, own)
            effects[metric] = TriageEffect(
                clinic=population.share(recalled == cancer, own),
                with_triage=population.share((recalled & passed) == cancer, own),
                difference=changed if sign > 0 else _negated(changed),
            )
    return Triage(
        ruled_out=alone.share(~passed, np.ones_like(passed)),
        sensitivity=alone.share(passed, cancer),
        npv=npv,
        cases_ruled_out=int((~passed).sum()),
        cancers_missed=int((cancer & ~passed).sum()),
        cancers_lost=int((cancer & ~passed & read[0]).sum()) if read else None,
        effects=effects,
        n_pos=int(cancer.sum()),
        n_neg=int((~cancer).sum()),
        weighted=population.weighted,
        clustered_by=population.clustered_by,
        notes=notes,
    )


def holm_together(comparisons: Mapping[Key, ClinicComparison]) -> dict[Key, ClinicComparison]:
    """The same comparisons, with all their one-sided tests corrected as one family."""
    rates = [one.rates[metric] for one in comparisons.values() for metric in TESTED]
    adjusted = iter(holm(p for rate in rates for p in (rate.p_superiority, rate.p_noninferiority)))
    return {
        name: replace(
            one,
            rates=one.rates
            | {
                m: _judged(one.rates[m], next(adjusted), next(adjusted), one.margin) for m in TESTED
            },
        )
        for name, one in comparisons.items()
    }


def cancers_caught(
    truth: Numbers, ai: Numbers, clinic: Numbers, labels: Sequence[object] | None = None
) -> list[Caught]:
    """Who caught the cancers: all of them, or those of each label, such as a grade or a size.

    More than 12 labels are grouped: numbers by quartile, and the rarest of any others together.
    """
    place = np.arange(np.size(np.asarray(truth)))
    # Each case is its own patient, which tells the cases that are kept.
    population, (ours, theirs) = Population.check(
        truth, {"ai": ai, "clinic": clinic}, None, place, None
    )
    cancer = population.cases.truth
    names = ["All cancers"] * int(cancer.sum())
    order = ["All cancers"]
    if labels is not None:
        check_shape("labels", (len(labels),), len(place))
        names, order = _grouped([labels[case] for case in population.cases.patient[cancer]])
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for name, *pair in zip(names, ours[cancer].tolist(), theirs[cancer].tolist(), strict=True):
        counts[name][tuple(pair)] += 1
    cells = ((True, True), (True, False), (False, True), (False, False))
    return [Caught(name, *(counts[name][cell] for cell in cells)) for name in order]


def _grouped(labels: Sequence[object]) -> tuple[list[str], list[str]]:
    """Each label's group, and the groups in order."""
    texts = ["" if is_blank(label) else str(label) for label in labels]
    sizes = Counter(filter(None, texts))
    try:
        values = {text: float(text) for text in sizes}
        numeric = bool(np.isfinite(list(values.values())).all())
    except ValueError:
        values, numeric = {}, False
    order = sorted(sizes, key=lambda text: (values[text] if numeric else 0, text.casefold()))
    group_of = {text: text for text in order}
    if len(order) > MAX_GROUPS and numeric:
        known = [values[text] for text in texts if text]
        edges = np.quantile(known, (0.25, 0.5, 0.75), method="lower")
        quartiles = defaultdict(list)
        for text in order:
            quartiles[int(np.searchsorted(edges, values[text]))].append(text)
        for members in quartiles.values():
            span = " to ".join(dict.fromkeys((members[0], members[-1])))
            group_of |= dict.fromkeys(members, span)
    elif len(order) > MAX_GROUPS:
        rare = sorted(order, key=lambda text: -sizes[text])[MAX_GROUPS - 1 :]
        for text in rare:
            del group_of[text]
        group_of |= dict.fromkeys(rare, f"{len(rare):,} other values")
    if "" in texts:
        group_of[""] = "Not recorded"
    return [group_of[text] for text in texts], list(dict.fromkeys(group_of.values()))


def _compare(
    population: Population,
    of_ai: Population,
    ai: Bools,
    clinic: Bools,
    seed: int,
    margin: float,
    enriched: bool | None,
) -> ClinicComparison:
    """`of_ai` is the population as it bears on the AI's own rates."""
    require_between("the margin", margin, 0, 1)
    seed = require_count("the seed", seed, 0, 2**63)
    cases, notes, rates = population.cases, list(population.notes), {}
    metrics = list(RATES)
    if _is_enriched(population, enriched):
        metrics = list(TESTED)
        notes.append(_enriched_note("PPV, NPV or recall rate", enriched))
    for metric in metrics:
        tested = margin if metric in TESTED else None
        replicates = TEST_REPLICATES if tested else INTERVAL_REPLICATES
        found = population.contrast(
            ai, clinic, metric, margin=tested, seed=seed, replicates=replicates
        )._asdict()
        label = RATES[metric].label
        # A note's later sentences advise on which function to call, and that is settled here.
        reasons = (note.split(". ")[0].removesuffix(".") for note in found.pop("notes"))
        notes += [f"{label[0].upper()}{label[1:]}: {why[0].lower()}{why[1:]}." for why in reasons]
        ours, theirs = of_ai.rate(ai, metric), population.rate(clinic, metric)
        rates[metric] = RateComparison(ai=ours, clinic=theirs, **found)
    comparison = ClinicComparison(
        rates=rates,
        margin=float(margin),
        n_pos=int(cases.truth.sum()),
        n_neg=int((~cases.truth).sum()),
        women=cases.patients,
        weighted=population.weighted,
        clustered_by=population.clustered_by,
        notes=list(dict.fromkeys(notes)),
    )
    return holm_together({None: comparison})[None]


def _judged(
    rate: RateComparison, superiority: float | None, noninferiority: float | None, margin: float
) -> RateComparison:
    low, high = rate.difference.ci or (None, None)
    # The test and the interval are different methods. A claim needs both, where both exist.
    if superiority is not None and superiority < ONE_SIDED and (low is None or low > 0):
        verdict = "superior"
    elif noninferiority is None or high is None:
        verdict = "untestable"
    elif noninferiority < ONE_SIDED:
        verdict = "non-inferior"
    else:
        verdict = "inferior" if high < -margin else "inconclusive"
    return replace(
        rate, p_superiority_holm=superiority, p_noninferiority_holm=noninferiority, verdict=verdict
    )


def _is_enriched(population: Population, enriched: bool | None) -> bool:
    return looks_enriched(population.cases) if enriched is None else enriched


def _enriched_note(figures: str, stated: bool | None) -> str:
    cause = (
        "The cases are enriched with cancers"
        if stated
        else f"Over {MAX_SCREENING_PREVALENCE:.0%} of the cases are cancers, more than in screening"
    )
    return (
        f"{cause}, so they give no {figures}. Use weights that undo the enrichment, or say that "
        "the cases are not enriched."
    )


def _negated(share: Estimate) -> Estimate:
    if share.estimate is None or share.ci is None:
        return Estimate()
    return replace(share, estimate=0.0 - share.estimate, ci=(-share.ci[1], 0.0 - share.ci[0]))
