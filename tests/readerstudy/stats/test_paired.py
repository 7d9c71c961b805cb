"""Wald and McNemar tests: by simulation and on degenerate data."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from readerstudy.stats import StatsError, mcnemar, paired_wald, proportion
from tests.readerstudy.stats.screening import close, screen, strict


@pytest.mark.parametrize("clustered", [False, True])
def test_the_one_sided_tests_are_the_halves_of_the_two_sided_one(clustered):
    truth, a, b, _, patient = screen(np.random.default_rng(0))
    options = {"metric": "specificity", "cluster": patient if clustered else None}
    ahead, behind = (
        paired_wald(truth, *sides, **options) for sides in permutations((a > 1, b > 0.9))
    )
    assert ahead.p == behind.p == close(2 * min(ahead.p_superiority, behind.p_superiority))
    assert ahead.p_superiority == close(1 - behind.p_superiority)
    assert (ahead.estimate > 0) == (ahead.p_superiority < 0.5)


def test_npv_is_the_ppv_of_the_opposite_question():
    truth, a, b, weight, patient = screen(np.random.default_rng(0))
    options = {"weight": weight, "cluster": patient}
    npv = paired_wald(truth, a > 1, b > 1, metric="npv", **options)
    assert npv.ci == close(paired_wald(~truth, a <= 1, b <= 1, metric="ppv", **options).ci)
    assert npv.a_estimate == close(np.average(~truth[a <= 1], weights=weight[a <= 1]))


@pytest.mark.parametrize("metric", ["specificity", "ppv"])
def test_the_weighted_wald_test_keeps_its_level_only_by_clustering(metric):
    rng = np.random.default_rng(1)
    found = []
    for _ in range(400):
        truth, a, b, weight, patient = screen(rng)
        tests = [
            paired_wald(truth, a > 0.75, b > 0.75, metric=metric, weight=weight, cluster=cluster)
            for cluster in (patient, None)
        ]
        found.append([test.p < 0.05 for test in tests])
    clustered, naive = np.mean(found, axis=0)
    assert 0.025 < clustered < 0.075 < naive


def test_equal_clusters_give_the_t_test_of_their_means():
    _, a, b, _, patient = screen(np.random.default_rng(2))
    a, b, reader = a > 1, b > 1, patient % 6
    ours = paired_wald([1] * len(a), a, b, metric="sensitivity", cluster=reader)
    theirs = stats.ttest_1samp(np.bincount(reader, 1.0 * a - b) / 100, 0)
    assert (ours.df, ours.p, *ours.ci) == close((5, theirs.pvalue, *theirs.confidence_interval()))


def test_the_correction_brings_the_level_near_5_percent_for_very_unequal_readers():
    rng, rejected = np.random.default_rng(3), []
    for _ in range(1000):
        reader = rng.choice(10, 1500, p=rng.dirichlet([1] * 10))
        a, b = rng.random(1500) < 0.1, rng.random(1500) < rng.uniform(0.03, 0.17, 10)[reader]
        arrays, options = (np.zeros(1500), a, b), {"metric": "specificity", "cluster": reader}
        tests = [paired_wald(*arrays, large_sample=large, **options) for large in (False, True)]
        rejected.append([test.p < 0.05 for test in (*tests, mcnemar(*arrays, **options))])
    corrected, uncorrected, obuchowski = np.mean(rejected, axis=0)
    # In longer runs the corrected test rejects about 6% of the time, and the other 15%.
    assert 0.03 < corrected < 0.09
    assert obuchowski < 0.06
    assert uncorrected > 0.12


def test_noninferiority_keeps_its_level_at_the_margin():
    draws = np.random.default_rng(4).random((1000, 250))
    tests = [
        paired_wald([1] * 250, (u < 0.6) | (u > 0.92), u < 0.73, metric="sensitivity", margin=0.05)
        for u in draws
    ]
    assert 0.012 < np.mean([test.p_noninferiority < 0.025 for test in tests]) < 0.04


@pytest.mark.parametrize(
    ("truth", "a", "b", "cluster", "words"),
    [
        ([1] * 30, [1, 0] * 15, [1, 0] * 15, None, "no discordant pairs"),
        ([0] * 30, [1, 0] * 15, [0, 1] * 15, None, "no sensitivity without cases with disease"),
        ([1] * 20, [1] * 20, [0] + [1] * 19, None, "1 discordant pair,"),
        ([1] * 30, [1, 0] * 15, [0] * 30, [1, 2, 3] * 10, "fewer than 5"),
        ([1] * 30, [1, 0] * 15, [0, 1] * 15, np.arange(30) // 2, "estimated as zero"),
    ],
)
def test_degenerate_data_gets_words_and_no_p(truth, a, b, cluster, words):
    options = {"metric": "sensitivity", "cluster": cluster}
    wald = paired_wald(truth, a, b, margin=0.05, **options)
    assert wald.ci is wald.p_noninferiority is wald.p_superiority is None
    method = "asymptotic" if cluster is None else None
    for result in (wald, mcnemar(truth, a, b, method=method, **options)):
        assert strict(result)["p"] is None
        assert words in " ".join(result.notes)


def test_the_exact_test_serves_few_pairs_and_never_gives_zero():
    assert mcnemar([1] * 3, [1] * 3, [0] * 3, metric="sensitivity").p == close(0.25)
    assert mcnemar([1, 1], [1, 0], [0, 1], metric="sensitivity").p == 1
    assert mcnemar([1] * 5000, [1] * 5000, [0] * 5000, metric="sensitivity").p > 0
    assert proportion([1] * 9, [1] * 9, metric="ppv", interval="exact").ci[1] == 1
    assert strict(proportion([1] * 9, [0] * 9, metric="ppv"))["estimate"] is None


def test_a_missing_answer_removes_its_case_from_both_sides():
    result = mcnemar([1] * 4, [1, None, 1, 0], [0, 1, np.nan, 0], metric="sensitivity")
    assert (result.n, result.a_estimate, result.b_estimate) == (2, 0.5, 0)
    assert result.notes == ["Left out: 2 cases with a missing answer."]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"truth": [1, 2]}, "truth must be 1"),
        ({"truth": [1, None]}, "truth must be 1"),
        ({"a": [0.3, 0.9]}, "threshold"),
        ({"a": ["yes", "no"]}, "a must hold numbers"),
        ({"a": [[1, 0]]}, "one value a case"),
        ({"b": [1]}, "b has 1 values for 2"),
        ({"b": [None, None]}, "no case has an answer"),
        ({"truth": [], "a": [], "b": []}, "no case has an answer"),
        ({"weight": [1, 0]}, "above 0"),
        ({"weight": [1, np.inf]}, "infinite"),
        ({"cluster": ["x", None]}, "cluster has a blank"),
        ({"margin": 5}, "0.05 for 5 points"),
        ({"margin": 0.05, "metric": "recall_rate"}, "takes no margin"),
        ({"metric": "auc"}, "metric must be one of"),
    ],
)
def test_bad_input_is_refused_in_words(change, words):
    with pytest.raises(StatsError, match=words):
        paired_wald(**{"truth": [1, 0], "a": [1, 0], "b": [0, 0], "metric": "ppv"} | change)


def test_methods_for_independent_cases_refuse_clusters():
    options = {"metric": "sensitivity", "cluster": "xx"}
    with pytest.raises(StatsError, match="independent"):
        mcnemar([1, 1], [1, 0], [0, 0], method="exact", **options)
    with pytest.raises(StatsError, match="independent"):
        proportion([1, 1], [1, 0], interval="wilson", **options)
