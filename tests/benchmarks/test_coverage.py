"""`analyze` keeps its error rates where no other tool gives a reference, and power is as planned.

These few replicates catch a wrong variance; `make bench NAME=coverage` measures the fine print.
"""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.coverage import (
    AI,
    ARMS,
    Scenario,
    Verdicts,
    main,
    measure,
    most_by_chance,
    predict,
    typical_pilot,
)
from benchmarks.report import Report
from readerstudy.stats import PowerPlan, analyze

REPLICATES = 200
LIMIT = most_by_chance(0.05, REPLICATES, 0.002)
# Strong enough that an analysis which ignored them would fail.
CLUSTERS = {"cases_per_woman": 4, "within_woman": 0.9, "diseased": 200, "healthy": 400}
CLUSTERS |= {"readers": 5, "var_reader": 0.005, "var_modality_reader": 0.005}
WEIGHTS = {"benign": 0.5, "benign_shift": 1.5, "benign_weight": 0.05}


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("clustered", replace(AI, **CLUSTERS)),
        Scenario("clustered", replace(ARMS, **CLUSTERS), "pauc"),
        Scenario("clustered, weighted", replace(AI, **CLUSTERS, **WEIGHTS), "specificity"),
        Scenario("weighted, tied", replace(ARMS, levels=5, **WEIGHTS)),
        Scenario("missing", replace(AI, missing=0.3), method="delong"),
        Scenario("split-plot", replace(AI, readers=8, blocks=2), "sensitivity"),
    ],
    ids=str,
)
def test_intervals_miss_the_truth_one_time_in_twenty(scenario):
    rates = measure(scenario, REPLICATES, equal=True)
    assert rates.untested == 0
    assert rates.significant == rates.missed
    assert 0 < rates.missed <= LIMIT
    assert rates.mean_missed <= LIMIT


def test_an_analysis_that_ignored_clusters_would_be_caught():
    class Careless(Scenario):
        def analyse(self, study):
            cases = study.reads.cases
            apart = replace(cases, patient=np.arange(len(cases.truth)))
            return analyze(replace(study.reads, cases=apart))

    assert measure(Careless("clustered", replace(AI, **CLUSTERS)), 100, equal=True).missed > LIMIT


@pytest.mark.parametrize("base", [AI, ARMS], ids=["standalone", "two arms"])
def test_power_planned_from_pilots_is_the_power_found(base):
    model = replace(base, var_reader=0.01, var_modality_reader=0.01, diseased=70)
    scenario = Scenario("power", model)
    planned, found = predict(scenario, pilots=15), measure(scenario, 400, equal=False)
    assert 0.4 < planned < 0.8
    assert found.significant == pytest.approx(planned, abs=0.08)
    assert found.missed <= most_by_chance(0.05, 400, 0.002)


def test_the_cases_planned_for_a_non_inferior_ai_give_that_power():
    model = replace(AI, readers=8, diseased=50, healthy=50)
    pilot = typical_pilot(Scenario("margin", model), model, pilots=40)
    cases = PowerPlan(pilot, effect=0, margin=0.09).cases_needed(readers=8).cases
    planned = replace(model, diseased=cases // 2, healthy=cases - cases // 2)
    lows = [analyze(planned.simulate(seed).reads).differences[0].ci[0] for seed in range(300)]
    assert np.mean(np.array(lows) > -0.09) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize(
    ("design", "rate", "words", "status"),
    [
        ("3 readers", 0.055, "5.5% ± 1.0 (≤ 6.55%: met)", 0),
        ("3 readers", 0.072, "not met; a known limit, up to 8%", 0),
        ("3 readers", 0.11, "**missed**", 1),
        ("crossed", 0.072, "**missed**", 1),
    ],
)
def test_a_known_limit_is_never_called_met_and_excuses_nothing_else(design, rate, words, status):
    report = Report()
    assert words in Verdicts(report, 2000, 0.001).rate(Scenario(design, AI), "type I error", rate)
    assert report.finish() == status


def test_the_benchmark_fails_where_a_method_is_liberal(capsys, monkeypatch):
    arguments = ["--replicates", "40", "--only", "AI, readers alike"]
    monkeypatch.setattr("benchmarks.coverage.predict", lambda scenario: 0.4)
    assert main(arguments) == 0
    assert capsys.readouterr().out.count(": met") == 6
    monkeypatch.setattr(Scenario, "analyse", lambda _, study: analyze(study.reads, fixed="cases"))
    assert main(arguments) == 1
    assert "**missed**" in capsys.readouterr().out
