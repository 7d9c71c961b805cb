"""The fast formulas against their plain definitions, on seeded random studies."""

from itertools import pairwise

import numpy as np
import pytest

from readerstudy.stats import metrics, pairs
from readerstudy.stats.cases import Cases
from readerstudy.stats.gallas import gallas
from readerstudy.stats.roc import Roc

SEEDS = range(8)


def study(seed, *, weighted=False, clustered=False, rows=4, size=36):
    rng = np.random.default_rng(seed)
    truth = np.arange(size) % 3 == 0
    grid = np.round((rng.normal(size=(rows, size)) + truth) * rng.choice([0.7, 3, 1000]))
    grid[rng.random(grid.shape) < 0.15] = np.nan
    weight = rng.choice([0.64, 1, 23.61], size) if weighted else np.ones(size)
    patient = rng.integers(0, size // 2, size) if clustered else np.arange(size)
    return grid, Cases(truth, weight, patient)


def kernels(ratings, truth):
    return (np.sign(ratings[..., truth, None] - ratings[..., None, ~truth]) + 1) / 2


def plain_figure(metric, row, cases):
    row, cases = row[~np.isnan(row)], cases[~np.isnan(row)]
    truth, weight = cases.truth, cases.weight
    if metric.binary:
        own = truth == metric.classes[0]
        return np.average(row[own] == truth[own], weights=weight[own])
    if metric is metrics.AUC:
        return np.average(kernels(row, truth), weights=np.outer(weight[truth], weight[~truth]))
    points = [
        [np.average(row[own] >= cut, weights=weight[own]) for own in (~truth, truth)]
        for cut in [np.inf, *np.unique(row)[::-1]]
    ]
    area = 0
    for (x0, y0), (x1, y1) in pairwise(points):
        if (length := min(x1, 0.1) - x0) > 0:
            area += length * (y0 + (y1 - y0) * length / (x1 - x0) / 2)
    return area


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "clustered"),
    [(name, False) for name, metric in metrics.METRICS.items() if not metric.localized]
    + [("auc", True), ("specificity", True)],
)
def test_the_jackknife_equals_leaving_out_each_patient(seed, weighted, name, clustered):
    metric = metrics.METRICS[name]
    grid, cases = study(seed, weighted=weighted, clustered=clustered, rows=2)
    if metric.binary:
        grid = np.where(np.isnan(grid), np.nan, grid > 0)
    patients = np.unique(cases.patient[np.isin(cases.truth, metric.classes)])
    keeps = [cases.patient != patient for patient in patients]
    left_out = [[plain_figure(metric, row[keep], cases[keep]) for keep in keeps] for row in grid]
    figures, covariance = metrics.measure(metric, grid, cases, "jackknife")
    assert figures == pytest.approx([plain_figure(metric, row, cases) for row in grid])
    assert covariance == pytest.approx(np.cov(left_out, bias=True) * (len(patients) - 1))


@pytest.mark.parametrize("seed", SEEDS)
def test_delongs_covariance_is_that_of_the_placement_values(seed):
    grid, cases = study(seed)
    grid = np.nan_to_num(grid)
    pairwise_kernels = kernels(grid, cases.truth)
    placements = [pairwise_kernels.mean(axis=axis) for axis in (1, 2)]
    expected = sum(np.cov(values) / values.shape[1] for values in placements)
    assert metrics.delong(Roc(grid, cases)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("route", [pairs.multiplied_out, pairs.by_sorting])
def test_both_routes_to_the_kernel_products_equal_the_sum_over_pairs(seed, route, monkeypatch):
    monkeypatch.setattr(pairs, "_BLOCK_WORDS", 500)
    grid, cases = study(seed, size=36 + 60 * seed)
    flat = np.nan_to_num(kernels(grid, cases.truth)).reshape(len(grid), -1)
    assert (route(Roc(grid, cases)) == flat @ flat.T).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("modalities", "readers"), [(1, 17), (2, 20), (3, 7), (16, 1)])
def test_pooled_kernel_products_keep_their_sums_over_readers(seed, modalities, readers):
    grid, cases = study(seed, rows=modalities * readers, size=120)
    if seed % 2:
        grid += np.random.default_rng(seed).random(grid.shape)
    each = np.nan_to_num(kernels(grid, cases.truth))
    each = each.reshape(modalities, readers, -1)
    ours = pairs.multiplied_out(Roc(grid, cases), modalities).reshape(2 * each.shape[:2])
    assert np.einsum("arbr->ab", ours) == pytest.approx(np.einsum("arp,brp->ab", each, each), 1e-13)
    assert ours.sum(axis=(1, 3)) == pytest.approx(each.sum(axis=1) @ each.sum(axis=1).T, 1e-13)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_u_statistic_variance_equals_its_definition(seed):
    grid, cases = study(seed, rows=6, size=18)
    grid = grid.reshape(2, 3, -1)
    each = kernels(grid, cases.truth)
    apart = [1 - np.eye(size) for size in each.shape[1:]]

    def over_terms_that_share_nothing(values):
        return np.einsum("arij,bskl,rs,ik,jl->ab", values, values, *apart, optimize=True)

    means = np.nanmean(each, axis=(1, 2, 3))
    covariance = np.outer(means, means) - over_terms_that_share_nothing(
        np.nan_to_num(each)
    ) / over_terms_that_share_nothing(~np.isnan(each) * 1.0)
    ours = gallas(grid, cases)
    assert [mean.value for mean in ours.means] == pytest.approx(means)
    assert ours.differences[0, 1].variance == pytest.approx([1, -1] @ covariance @ [1, -1])
