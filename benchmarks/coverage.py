"""Type I error, coverage and power of `analyze`, on simulated Roe-Metz studies."""

import argparse
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.report import Goal, Report, note
from readerstudy.stats import (
    STANDALONE,
    Estimate,
    PowerPlan,
    Result,
    RoeMetz,
    SimulatedStudy,
    Variability,
    analyze,
)

#: The chance that a whole run misses a goal by luck alone, if every method is exact.
FALSE_ALARM = 0.05
#: The power formula is an approximation, and is allowed this much beside Monte Carlo error.
POWER_ALLOWANCE = 0.03
#: The gain in AUC of the first side, where the sides differ.
GAIN = 0.06
PILOTS = 40
#: The rates that the published methods themselves reach, where those are above the nominal ones.
#: Each is explained in docs/power.md. Only a rate beyond them, a fault of ours, fails the run.
ANY_DESIGN = {"mean reader": 0.07, "one reader": 0.07}
KNOWN_LIMITS = {
    "3 readers": {
        "type I error": 0.08,
        "difference": 0.08,
        "too high": 0.04,
        "mean reader": 0.09,
        "power": 0.07,
    },
    "15 cancers": {"one reader": 0.10},
    "AUC 0.92": {"difference": 0.09, "mean reader": 0.08, "one reader": 0.09, "power": 0.12},
    "few women": {
        "type I error": 0.07,
        "difference": 0.07,
        "mean reader": 0.10,
        "one reader": 0.12,
    },
}

ARMS = RoeMetz(auc={"aided": 0.8, "unaided": 0.8}, var_modality_case=0.1, var_case=0.5)
AI = replace(ARMS, auc={STANDALONE: 0.8, "unaided": 0.8})
DESIGNS: dict[str, dict[str, Any]] = {
    "crossed": {},
    "5 levels": {"levels": 5},
    "20% missing": {"missing": 0.2},
    "split-plot": {"readers": 12, "blocks": 3, "diseased": 75, "healthy": 150},
    "weighted": {"benign": 0.5},
    "2 cases a woman": {"cases_per_woman": 2, "diseased": 80, "healthy": 160},
    "2 breasts": {"cases_per_woman": 2, "mixed_women": True},
    "3 readers": {"readers": 3},
    "15 cancers": {"diseased": 15},
}
#: 30 women in each class, whose cases are nearly alike; half of the healthy have little weight.
FEW_WOMEN: dict[str, Any] = {
    "cases_per_woman": 5,
    "within_woman": 0.9,
    "diseased": 150,
    "healthy": 150,
    "benign": 0.5,
    "benign_weight": 0.05,
    "var_reader": 0.005,
    "var_modality_reader": 0.005,
}


@dataclass(frozen=True)
class Scenario:
    design: str
    #: With equal AUCs.
    model: RoeMetz
    metric: str = "auc"
    method: str = "jackknife"
    fixed: str | None = None

    def __str__(self) -> str:
        sides = "AI" if STANDALONE in self.model.auc else "arms"
        fixed = f", fixed {self.fixed}" if self.fixed else ""
        return f"{sides}, {self.design}, {self.metric}, {self.method}{fixed}"

    @property
    def weighted(self) -> bool:
        return self.model.benign > 0

    @property
    def unequal(self) -> RoeMetz:
        first, auc = next(iter(self.model.auc.items()))
        return replace(self.model, auc={**self.model.auc, first: auc + GAIN})

    def seeds(self, purpose: str, count: int) -> range:
        """Its own for each scenario, so that a row is the same whichever others are run."""
        start = zlib.crc32(f"{self} {purpose}".encode()) << 24
        return range(start, start + count)

    def analyse(self, study: SimulatedStudy) -> Result:
        options: dict[str, Any] = {"metric": self.metric, "weighted": self.weighted}
        return analyze(study.reads, method=self.method, fixed=self.fixed, **options)


@dataclass(frozen=True)
class Rates:
    """Shares of all the simulated studies. One with no interval makes no error."""

    #: The 95% interval of the difference misses the truth. Where that is 0, this is p < 0.05.
    missed: float
    #: It lies wholly above the truth: a false non-inferiority, were the truth at the margin.
    too_high: float
    #: The intervals of the mean reader, and of the first reader, on the second side.
    mean_missed: float
    reader_missed: float
    significant: float
    untested: float


def measure(scenario: Scenario, replicates: int, *, equal: bool) -> Rates:
    model = scenario.model if equal else scenario.unequal
    truth = model.true_values(scenario.metric, weighted=scenario.weighted)
    events = []
    for seed in scenario.seeds(f"equal {equal}", replicates):
        study = model.simulate(seed)
        result = scenario.analyse(study)
        (difference,) = result.differences
        each = study.true_per_reader(scenario.metric, weighted=scenario.weighted)
        if scenario.fixed == "readers":
            truth = _means(each)
        gap, side = truth[difference.a] - truth[difference.b], difference.b
        reader = next(one for one in result.readers if one.modality == side)
        events.append(
            [
                _misses(difference, gap),
                bool(difference.ci and difference.ci[0] > gap),
                _misses(result.means[side], truth[side]),
                _misses(getattr(reader, scenario.metric), each[side][reader.reader]),
                _misses(difference, 0),
                difference.ci is None,
            ]
        )
    return Rates(*np.mean(events, axis=0).tolist())


def _misses(estimate: object, truth: float) -> bool:
    """A reader's partial AUC is a bare number, with no interval."""
    ci = estimate.ci if isinstance(estimate, Estimate) else None
    return bool(ci and not ci[0] <= truth <= ci[1])


def typical_pilot(scenario: Scenario, model: RoeMetz, pilots: int) -> Variability:
    """The mean of enough pilots, of enough readers, that their own luck is small."""
    metric, weighted = scenario.metric, scenario.weighted
    large = replace(model, readers=24, diseased=2 * model.diseased, healthy=2 * model.healthy)
    found = [
        Variability.from_pilot(large.simulate(seed).reads, metric=metric, weighted=weighted)
        for seed in scenario.seeds("pilot", pilots)
    ]
    reader, shared, own = np.mean([(v.reader, v.shared, v.own) for v in found], axis=0).tolist()
    # A missing read is, to first order, a case fewer for that reader alone.
    return replace(found[0], reader=reader, shared=shared, own=own / (1 - model.missing))


def predict(scenario: Scenario, pilots: int = PILOTS) -> float:
    """The power planned for the scenario's unequal sides."""
    model, metric, weighted = scenario.unequal, scenario.metric, scenario.weighted
    variability = typical_pilot(scenario, model, pilots)
    truths = [model.true_values(metric, weighted=weighted)]
    if scenario.fixed == "readers":
        # Each study's readers have a true difference, and so a power, of their own.
        studies = map(model.simulate, scenario.seeds("readers", 10 * pilots))
        truths = [_means(study.true_per_reader(metric, weighted=weighted)) for study in studies]
    new, old = model.auc
    plans = (
        PowerPlan(variability, truth[new] - truth[old], fixed=scenario.fixed, blocks=model.blocks)
        for truth in truths
    )
    cases = model.diseased + model.healthy
    return fmean(plan.power(readers=model.readers, cases=cases).power for plan in plans)


def _means(per_reader: dict[str, dict[str, float]]) -> dict[str, float]:
    return {side: fmean(figures.values()) for side, figures in per_reader.items()}


def most_by_chance(rate: float, replicates: int, chance: float) -> float:
    """The share of replicates that a true `rate` passes with no more than this chance."""
    return float(stats.binom.isf(chance, replicates, rate)) / replicates


def scenarios() -> list[Scenario]:
    found = []
    for base in (ARMS, AI):
        models = {design: replace(base, **changes) for design, changes in DESIGNS.items()}
        models["AUC 0.92"] = replace(base, auc=dict.fromkeys(base.auc, 0.92))
        models["readers alike"] = replace(base, var_reader=0.005, var_modality_reader=0.005)
        found += [Scenario(design, model) for design, model in models.items()]
        found += [
            Scenario(design, models[design], method=method)
            for method in ("delong", "unbiased", "ustat")
            for design in ("crossed", "20% missing", "split-plot", "3 readers")
        ]
        found += [
            Scenario(design, models[design], metric)
            for metric in ("pauc", "sensitivity", "specificity")
            for design in ("crossed", "weighted", "2 cases a woman")
        ]
        few = replace(base, **FEW_WOMEN)
        found.append(Scenario("few women", few, "specificity"))
        found.append(Scenario("crossed", base, fixed="readers"))
        # With no effect of the case that readers share, any cases have the population's truth.
        if base is ARMS:
            alike = replace(base, var_case=0, var_modality_case=0)
            found.append(Scenario("no case effect", alike, fixed="cases"))
    return found


class Verdicts:
    """Tells a nominal rate from a known limit of the method, and both from a fault."""

    def __init__(self, report: Report, replicates: int, chance: float) -> None:
        self.report, self.replicates, self.chance = report, replicates, chance
        self.known = 0

    def rate(self, scenario: Scenario, what: str, rate: float, nominal: float = 0.05) -> str:
        error = stats.norm.isf(0.025) * np.sqrt(rate * (1 - rate) / self.replicates)
        allowed = partial(most_by_chance, replicates=self.replicates, chance=self.chance)
        return (
            f"{rate:.1%} ± {100 * error:.1f} ({self._of(scenario, what, rate, nominal, allowed)})"
        )

    def power(self, scenario: Scenario, planned: float, found: float) -> str:
        noise = stats.norm.isf(self.chance / 2) * np.sqrt(planned * (1 - planned) / self.replicates)
        gap = abs(planned - found)
        verdict = self._of(scenario, "power", gap, POWER_ALLOWANCE, lambda limit: limit + noise)
        return f"{gap:.1%} ({verdict})"

    def _of(
        self,
        scenario: Scenario,
        what: str,
        rate: float,
        nominal: float,
        allowed: Callable[[float], float],
    ) -> str:
        """`allowed` adds Monte Carlo error to a true rate."""
        known = (ANY_DESIGN | KNOWN_LIMITS.get(scenario.design, {})).get(what, nominal)
        goal, worst = (Goal(round(100 * allowed(one), 2), "%", True) for one in (nominal, known))
        figure = round(100 * rate, 2)
        if not goal.is_met_by(figure) and worst.is_met_by(figure):
            self.known += 1
            return f"{goal}: not met; a known limit, up to {known:.0%}"
        return self.report.judge(f"{scenario}: {what}", figure, goal)


def _row(verdicts: Verdicts, scenario: Scenario) -> list[str]:
    equal, unequal = (measure(scenario, verdicts.replicates, equal=same) for same in (True, False))
    cell, predicted = partial(verdicts.rate, scenario), predict(scenario)
    return [
        str(scenario),
        cell("type I error", equal.missed),
        cell("difference", unequal.missed),
        cell("too high", unequal.too_high, 0.025),
        cell("mean reader", equal.mean_missed),
        "-" if scenario.metric == "pauc" else cell("one reader", equal.reader_missed),
        f"{max(equal.untested, unequal.untested):.1%}",
        f"{predicted:.1%}, {unequal.significant:.1%}",
        verdicts.power(scenario, predicted, unequal.significant),
    ]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=2000, help="studies for each rate")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="scenarios with any such text"
    )
    options = parser.parse_args(arguments)
    chosen = [one for one in scenarios() if any(text in str(one) for text in options.only)]
    if not chosen or options.replicates < 1:
        parser.error("that leaves nothing to simulate")
    report, rows = Report(), []
    verdicts = Verdicts(report, options.replicates, FALSE_ALARM / (6 * len(chosen)))
    for scenario in chosen:
        note(str(scenario))
        rows.append(_row(verdicts, scenario))
    report.paragraph(
        f"{options.replicates:,} simulated studies for each rate. A 95% interval should miss the "
        "truth 5% of the time, and lie above it 2.5%; each goal adds Monte Carlo error to that. "
        "After ± stands a rate's own 95% Monte Carlo error, in points. Rates that miss their goal "
        f"within a known limit of the method: {verdicts.known}. Beyond any: {len(report.missed)}."
    )
    heads = ["scenario", "type I error", "difference missed", "difference too high"]
    heads += ["mean reader missed", "one reader missed", "no test"]
    report.table([*heads, "power: planned, found", "power gap"], rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
