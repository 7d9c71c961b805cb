"""Kappas and ICCs: by simulation where reads are missing."""

import numpy as np
import pytest
from scipy import stats

from readerstudy.stats import Reads, StatsError, cohen_kappa, fleiss_kappa, icc, reader_agreement
from tests.readerstudy.stats.screening import close, columns, strict
from tests.readerstudy.stats.studies import DATA, reads_of, simulate


@pytest.fixture(scope="module")
def reads():
    return Reads.from_file(DATA / "seed_study.csv", scales=["birads_screen"])


@pytest.mark.parametrize("weighting", ["linear", "quadratic"])
def test_weighted_kappas_are_the_same_from_reads_and_from_labels(reads, weighting):
    ours = reader_agreement(reads, scale="birads_forced", weighting=weighting)
    a, b = columns("seed_study", "unaided")["birads_forced"].reshape(-1, 6).T[:2]
    order = ["1", "2", "3", "4A", "4B", "4C", "5"]
    assert cohen_kappa(a, b, weighting=weighting, categories=order).ci == close(
        ours.pairs[0].kappa.ci
    )


def ratings(rng, design, reader_sd=0.0):
    """Six readers of 240 cases, with a variance of 1 for cases and for errors."""
    patient = np.arange(240) // (2 if design == "clustered" else 1)
    shared = rng.normal(size=240) + rng.normal(size=(6, 240))
    grid = shared[:, patient] + rng.normal(0, reader_sd, (6, 1))
    if design == "split-plot":
        grid[np.arange(6)[:, None] // 3 != np.arange(240) % 2] = np.nan
    else:
        grid[rng.random(grid.shape) < 0.25] = np.nan
    return grid, patient


DESIGNS = pytest.mark.parametrize("design", ["missing", "split-plot", "clustered"])


@DESIGNS
def test_kappa_intervals_cover_the_true_value(design):
    rng, covered = np.random.default_rng(1), []
    # Two normal ratings that correlate at 0.5, cut at their median, have a kappa of 1/3.
    for _ in range(250):
        grid, patient = ratings(rng, design)
        grid = np.sign(grid)
        found = fleiss_kappa(grid, patient=patient), cohen_kappa(*grid[:2], patient=patient)
        covered.append([kappa.ci[0] < 1 / 3 < kappa.ci[1] for kappa in found])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_the_weighted_kappas_error_is_its_jackknifes():
    a, b = np.clip(ratings(np.random.default_rng(2), "split-plot")[0][:2, ::2].round(), -2, 2)
    without = [
        cohen_kappa(np.delete(a, case), np.delete(b, case), weighting="quadratic").estimate
        for case in range(len(a))
    ]
    se = np.sqrt((len(a) - 1) * np.var(without))
    assert cohen_kappa(a, b, weighting="quadratic").se == pytest.approx(se, rel=0.03)


def test_fleiss_z_is_standard_normal_by_chance_with_missing_reads():
    rng = np.random.default_rng(3)
    draws = rng.choice([0, 1, 2, np.nan], (300, 5, 200), p=[0.35, 0.2, 0.1, 0.35])
    assert stats.tstd([fleiss_kappa(grid).z for grid in draws]) == pytest.approx(1, abs=0.1)


@DESIGNS
def test_icc_intervals_cover_the_true_value(design):
    rng, covered = np.random.default_rng(4), []
    for _ in range(300):
        grid, patient = ratings(rng, design, reader_sd=0.3)
        found = icc(grid, patient=patient)
        true = {"ICC2": 1 / 2.09, "ICC3": 1 / 2, "ICC3k": 6 / 7}
        covered.append([found[k].ci[0] < value < found[k].ci[1] for k, value in true.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_missing_reads_are_counted_and_are_no_category():
    kappa = cohen_kappa(["x", "y", None, "x", ""], ["x", "y", "y", np.nan, "x"])
    assert (kappa.estimate, kappa.n) == (1, 2)
    assert kappa.notes[0] == "Left out: 3 cases with fewer than two reads."


def test_a_split_plot_pairs_only_readers_who_share_cases():
    reads = Reads.from_file(DATA / "split_plot.csv")
    modality = reads.series[0].modality
    assert strict(reader_agreement(reads, scale="score", modality=modality))["icc"]["ICC2"]["ci"]
    rows = [
        row | {"recall": int(row["score"] > 0)} for row in simulate(0, modalities="a", readers=4)
    ]
    rows = [row for row in rows if (row["reader"] in ("R1", "R2")) == (row["case"] < 15)]
    pairs = reader_agreement(reads_of(rows)).pairs
    assert [(pair.a, pair.b, pair.kappa.n) for pair in pairs] == [
        ("R1", "R2", 15),
        ("R3", "R4", 15),
    ]


@pytest.mark.parametrize(
    ("grid", "estimate"),
    [
        ([[1] * 9, [1] * 9], None),
        ([[0, 1] * 5, [0, 1] * 5], 1),
        ([[0, 1, None, None], [None, None, 0, 1]], None),
        ([[0, 1, 1], [0, 1, 1]], 1),
        ([[], []], None),
    ],
)
def test_degenerate_data_gets_no_interval(grid, estimate):
    for result in (cohen_kappa(*grid), fleiss_kappa(grid), *icc(grid).values()):
        assert (strict(result)["estimate"], result.ci) == (estimate, None)
        assert result.notes


def test_any_small_table_gives_strict_json_and_ordered_intervals():
    rng = np.random.default_rng(5)
    for _ in range(400):
        grid = rng.choice([0, 1, 2, np.nan], (rng.integers(2, 5), rng.integers(1, 10)))
        for result in (cohen_kappa(*grid[:2]), fleiss_kappa(grid), *icc(grid).values()):
            if strict(result)["ci"]:
                assert result.ci[0] <= result.estimate <= result.ci[1] <= 1
            else:
                assert result.notes


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cohen_kappa(["x"], ["y"], weighting="linear"), "needs the categories"),
        (lambda: cohen_kappa(["x"], ["y"], categories=["x"]), "'y' is not among"),
        (lambda: cohen_kappa([1], ["1"]), "mix numbers and text"),
        (lambda: cohen_kappa([1, 2], [1]), "b has 1 values"),
        (lambda: cohen_kappa(range(500), range(500)), "Use the ICC"),
        (lambda: fleiss_kappa([[1, 2], [1]]), "one row a reader"),
        (lambda: icc([1, 2]), "one row a reader"),
        (lambda: reader_agreement(reads_of(simulate(0)), scale="score"), "one of: a, b"),
        (lambda: reader_agreement(reads_of(simulate(0)), modality="a"), "has a recall"),
        (lambda: reader_agreement(reads_of(simulate(0)), weighting="linear"), "ordered"),
    ],
)
def test_bad_input_is_refused_in_words(call, words):
    with pytest.raises(StatsError, match=words):
        call()
