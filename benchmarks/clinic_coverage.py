"""How often the intervals and tests of `readerstudy.stats.screening` are right, by simulation.

`python -m benchmarks.clinic_coverage [RUNS]` prints the table in docs/clinical-comparison.md.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from readerstudy.stats import rule_out
from readerstudy.stats.population import Population

SKILL, RECALL_AT, RULE_OUT_BELOW, PREVALENCE = 1.8, 1.2, -0.3, 0.04
# The standard deviation of the readers' own levels. With the rest, each side's noise has 1.
READERS_SPREAD = 0.25


class Setting(NamedTuple):
    # With none, no case shares a reader.
    readers: int = 0
    exams_each: int = 1
    weighted: bool = False
    exams: int = 4000


SETTINGS = {
    "independent": Setting(),
    "by woman": Setting(exams_each=2),
    "by reader": Setting(readers=20),
    "by both": Setting(readers=20, exams_each=2),
    "weighted": Setting(weighted=True),
    "weighted, by reader": Setting(readers=20, weighted=True),
}


def simulate(rng: np.random.Generator, setting: Setting) -> tuple[Any, Any, Any, dict[str, Any]]:
    """Truth, an AI's scores, an equally good clinic's decisions, and the design's keywords."""
    women = setting.exams // setting.exams_each
    patient = np.repeat(np.arange(women), setting.exams_each)
    cancer = rng.random(women) < PREVALENCE
    weight = None
    if setting.weighted:
        # One in five of the women without cancer is kept.
        cancer = rng.random(women) < PREVALENCE / (PREVALENCE + (1 - PREVALENCE) / 5)
        weight = np.where(cancer, 1.0, 5.0)[patient]
    truth = cancer[patient]
    noise = 0.9 * rng.normal(size=(2, women))[:, patient]
    noise += 0.19**0.5 * rng.normal(size=noise.shape)
    reader = None
    if setting.readers:
        loads = rng.lognormal(0, 0.8, setting.readers)
        reader = rng.choice(setting.readers, len(truth), p=loads / loads.sum())
        levels = READERS_SPREAD * rng.normal(size=setting.readers)
        noise[1] = (1 - READERS_SPREAD**2) ** 0.5 * noise[1] + levels[reader]
    score, seen = SKILL * truth + noise
    return truth, score, seen > RECALL_AT, {"weight": weight, "patient": patient, "reader": reader}


def one_run(rng: np.random.Generator, setting: Setting, seed: int) -> dict[str, bool]:
    truth, score, clinic, design = simulate(rng, setting)
    decisions = {"ai": score > RECALL_AT, "clinic": clinic}
    population, (ai, clinic) = Population.check(truth, decisions, **design)
    found = {}
    for metric in ("sensitivity", "specificity"):
        contrast = population.contrast(ai, clinic, metric, margin=0.05, seed=seed, replicates=2000)
        found[f"{metric} covered"] = _covers(contrast.difference.ci, 0)
        found[f"{metric} wrongly differs"] = (contrast.p or 1) < 0.05
    triage = rule_out(truth, score >= RULE_OUT_BELOW, clinic, **design, enriched=False)
    missed, cleared = special.ndtr([RULE_OUT_BELOW - SKILL, RULE_OUT_BELOW])
    npv = 1 / (1 + PREVALENCE * missed / ((1 - PREVALENCE) * cleared))
    lost = missed * special.ndtr(SKILL - RECALL_AT)
    found["NPV of triage covered"] = _covers(triage.npv.ci, npv)
    found["its loss of sensitivity covered"] = _covers(
        triage.effects["sensitivity"].difference.ci, -lost
    )
    recalled = special.ndtr([SKILL - RECALL_AT, -RECALL_AT])
    agreement = (recalled**2 + (1 - recalled) ** 2) @ (PREVALENCE, 1 - PREVALENCE)
    saved = population.share(ai == clinic, np.ones_like(ai))
    found["workload covered"] = _covers(saved.ci, float(agreement))
    return found


def _covers(interval: tuple[float, float] | None, value: float) -> bool:
    return interval is not None and interval[0] <= value <= interval[1]


def shares(setting: Setting, runs: int) -> dict[str, float]:
    rng = np.random.default_rng(2020)
    found = [one_run(rng, setting, seed) for seed in range(runs)]
    return {name: float(np.mean([run[name] for run in found])) for name in found[0]}


def main(runs: int = 1000) -> None:
    for place, (name, setting) in enumerate(SETTINGS.items()):
        found = shares(setting, runs)
        if not place:
            print(f"| cases | {' | '.join(found)} |")
        print(f"| {name} | {' | '.join(f'{100 * x:.1f}' for x in found.values())} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
