import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import clinic_coverage
from benchmarks.clinic_coverage import SETTINGS, Setting, simulate
from readerstudy.stats import (
    StatsError,
    cancers_caught,
    compare_with_clinic,
    double_reading,
    holm,
    holm_together,
    paired_wald,
    rule_out,
    screening,
)
from tests.readerstudy.stats.screening import strict


@pytest.fixture(autouse=True)
def _few_replicates(monkeypatch):
    monkeypatch.setattr(screening, "TEST_REPLICATES", 400)
    monkeypatch.setattr(screening, "INTERVAL_REPLICATES", 100)


def table(both, ai_only, clinic_only, neither):
    """Cancers with these counts, and 4,000 other cases that both sides read alike."""
    counts = [both, ai_only, clinic_only, neither, 3700, 100, 100, 100]
    columns = [[1] * 4 + [0] * 4, [1, 1, 0, 0, 0, 1, 0, 1], [1, 0, 1, 0, 0, 0, 1, 1]]
    return np.repeat(columns, counts, axis=1)


@pytest.mark.parametrize(
    ("cancers", "verdict"),
    [
        ((100, 40, 10, 20), "superior"),
        ((150, 12, 6, 20), "non-inferior"),
        ((100, 20, 20, 20), "inconclusive"),
        ((100, 5, 45, 20), "inferior"),
        ((100, 0, 0, 20), "untestable"),
        ((100, 3, 2, 20), "untestable"),
    ],
)
def test_each_verdict(cancers, verdict):
    found = compare_with_clinic(*table(*cancers), seed=1)
    assert strict(found)["rates"]["sensitivity"]["verdict"] == verdict
    assert found.rates["specificity"].verdict == "non-inferior"
    assert bool(found.notes) == (verdict == "untestable")


def test_holm_spans_both_tests_of_both_rates_of_all_benchmarks():
    alone = compare_with_clinic(*table(100, 25, 10, 20), seed=1)
    weak = compare_with_clinic(*table(100, 20, 20, 20), seed=1)
    together = holm_together({"a": alone, "b": weak})
    assert alone.rates["sensitivity"].verdict == "superior"
    assert together["a"].rates["sensitivity"].verdict == "non-inferior"
    rates = [one.rates[m] for one in together.values() for m in ("sensitivity", "specificity")]
    raw = [p for rate in rates for p in (rate.p_superiority, rate.p_noninferiority)]
    assert holm(raw) == [p for r in rates for p in (r.p_superiority_holm, r.p_noninferiority_holm)]


def test_enriched_cases_give_no_predictive_values_unless_weights_undo_that():
    truth, ai, clinic = table(500, 40, 10, 20)
    enriched = compare_with_clinic(truth, ai, clinic, seed=1)
    assert list(enriched.rates) == ["sensitivity", "specificity"]
    assert "give no PPV" in enriched.notes[0]
    assert rule_out(truth, ai).npv.estimate is None
    told = compare_with_clinic(truth, ai, clinic, seed=1, enriched=False)
    assert told.rates["ppv"].ai.estimate == pytest.approx(540 / 740)
    weighted = compare_with_clinic(truth, ai, clinic, seed=1, weight=np.where(truth, 1, 10))
    assert weighted.rates["ppv"].ai.estimate == pytest.approx(540 / 2540)


def test_two_kinds_of_cluster_add_their_variances():
    truth, score, clinic, design = simulate(np.random.default_rng(1), SETTINGS["by both"])
    found = compare_with_clinic(truth, score > 1.2, clinic, seed=1, **design, enriched=True)
    woman, reader = design["patient"], design["reader"]
    by_reader, by_woman, by_both = (
        paired_wald(truth, score > 1.2, clinic, metric="sensitivity", cluster=labels).se ** 2
        for labels in (reader, woman, woman * 100 + reader)
    )
    assert by_woman > by_both
    assert found.rates["sensitivity"].difference.se ** 2 == pytest.approx(
        by_reader + by_woman - by_both, rel=0.02
    )
    assert found.clustered_by == ["reader", "woman"]


@pytest.mark.parametrize(
    ("names", "clusters", "words"),
    [
        ([""], [], "do not say who"),
        (["A", "B"], [], "too few to cluster"),
        ([None, *"ABCDEF"], ["reader"], "is unknown"),
    ],
)
def test_unknown_and_few_readers_are_told(names, clusters, words):
    truth, ai, clinic = table(100, 40, 10, 20)
    reader = [names[case % len(names)] for case in range(len(truth))]
    found = compare_with_clinic(truth, ai, clinic, seed=1, reader=reader)
    assert found.clustered_by == clusters
    assert words in found.notes[0]


def test_agreement_with_the_first_reader_is_final_and_otherwise_the_consensus():
    #             cancers           others
    truth = [1, 1, 1, 1, 1, 0, 0, 0, 0, 0]
    first = [1, 0, 0, 1, 0, 1, 0, 0, 0, 0]
    ai = [1, 0, 1, 0, 1, 1, 1, 0, 0, None]
    final = [1, 1, 1, 1, 0, 0, 0, 1, 1, 0]
    weight = [1, 1, 1, 1, 1, 10, 10, 10, 20, 10]
    found = double_reading(truth, ai, first, final, seed=1, weight=weight)
    rates = found.comparison.rates
    assert (
        rates["sensitivity"].ai.estimate,
        rates["sensitivity"].clinic.estimate,
    ) == pytest.approx((0.6, 0.8))
    assert (
        rates["specificity"].ai.estimate,
        rates["specificity"].clinic.estimate,
    ) == pytest.approx((0.8, 0.4))
    assert (found.second_reads_saved.estimate, found.second_reads_left) == (
        pytest.approx(42 / 55),
        4,
    )


def test_triage_counts_what_it_rules_out_and_what_the_clinic_loses():
    found = rule_out(*table(100, 40, 10, 20))
    assert (found.cases_ruled_out, found.cancers_missed, found.cancers_lost) == (3830, 30, 10)
    assert found.npv.estimate == pytest.approx(3800 / 3830)
    assert found.ruled_out.estimate == pytest.approx(3830 / 4170)
    for metric, before, after in (
        ("sensitivity", 110 / 170, 100 / 170),
        ("specificity", 0.95, 0.975),
    ):
        effect = found.effects[metric]
        figures = (effect.clinic.estimate, effect.with_triage.estimate, effect.difference.estimate)
        assert figures == pytest.approx((before, after, after - before))
        assert effect.difference.ci[0] < after - before < effect.difference.ci[1]


def test_missing_no_cancer_is_not_certainty():
    truth, ai, clinic = table(100, 40, 0, 0)
    found = rule_out(truth, ai, clinic, weight=np.where(truth, 1, 10))
    assert found.npv.estimate == found.sensitivity.estimate == 1
    assert found.sensitivity.ci[0] == pytest.approx(140 / (140 + 1.96**2), abs=1e-5)
    assert found.npv.ci[0] == pytest.approx(38_000 / (38_000 + 1.96**2), abs=1e-7)
    assert found.effects["sensitivity"].difference.ci[0] < -0.02


def test_cancers_are_counted_by_who_caught_them_and_many_labels_are_grouped():
    truth, ai, clinic = table(10, 6, 3, 1).tolist()
    ai[0] = None
    assert [tuple(vars(one).values()) for one in cancers_caught(truth, ai, clinic)] == [
        ("All cancers", 9, 6, 3, 1)
    ]
    sizes = ["", "", *range(3, len(truth) + 1)]
    groups = cancers_caught(truth, ai, clinic, sizes)
    assert [one.label for one in groups] == [
        "3 to 7",
        "8 to 11",
        "12 to 15",
        "16 to 20",
        "Not recorded",
    ]
    assert [one.ai_only for one in groups] == [0, 1, 4, 1, 0]
    kinds = cancers_caught(truth, ai, clinic, [f"kind {n}" for n in range(len(truth))])
    assert (len(kinds), kinds[-1].label) == (12, "8 other values")


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 12, 60]), st.booleans(), st.booleans())
def test_degenerate_data_never_gives_nan_or_an_impossible_figure(seed, size, weighted, clustered):
    rng = np.random.default_rng(seed)
    truth, ai, first, final = rng.random((4, size)) < rng.choice([0, 0.1, 0.5, 1], (4, 1))
    design = {"weight": rng.choice([1, 20], size) if weighted else None, "enriched": False}
    if clustered:
        design |= {"patient": rng.integers(size, size=size), "reader": rng.integers(6, size=size)}
    strict(rule_out(truth, ai, final, **design))
    found = strict(double_reading(truth, ai, first, final, seed=1, **design))["comparison"]
    for rate in found["rates"].values():
        assert rate["p"] is None or 0 < rate["p"] <= 1
        assert rate["difference"]["ci"] or found["notes"]


@pytest.mark.parametrize(
    "options",
    [{"margin": 5}, {"margin": None}, {"seed": -1}, {"reader": ["A"]}, {"weight": [1, 0]}],
)
def test_unfit_options_are_refused(options):
    with pytest.raises(StatsError):
        compare_with_clinic([0, 1], [0, 1], [1, 1], **{"seed": 1} | options)


@pytest.mark.parametrize("setting", [Setting(15, 2, exams=2000), Setting(15, 1, True, 1000)])
def test_intervals_cover_and_tests_keep_their_level(setting):
    for name, share in clinic_coverage.shares(setting, 120).items():
        assert share > 0.89 if name.endswith("covered") else share < 0.11, name
