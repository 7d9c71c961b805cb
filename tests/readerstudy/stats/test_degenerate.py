"""Whatever the data, every finding is strict JSON that agrees with itself, or a clear refusal."""

import json
import pickle
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from readerstudy import stats
from readerstudy.stats import StatsError
from readerstudy.stats.sides import RATES
from tests.readerstudy.stats.studies import edited, reads_of

pytestmark = pytest.mark.filterwarnings("error")
SEEDS = range(60)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def odd_cases(rng):
    size = pick(rng, 1, 3, 12, 40, 70, 70)
    truth = rng.random(size) < pick(rng, 0, 0.05, 0.4, 0.4, 0.4, 0.4, 1)
    weight = pick(
        rng, np.ones(size), rng.choice([0.64, 23.61], size), 10 ** rng.uniform(-4, 4, size)
    )
    patient = pick(rng, *[np.arange(size)] * 3, np.arange(size) // 2, rng.integers(0, 6, size))
    return truth, weight, patient


def odd_scores(rng, truth, usual):
    noisy = truth + rng.normal(size=len(truth))
    kinds = [0 * noisy, 1.0 * truth, 1.0 - truth, noisy, noisy.round(), noisy * 1e100, usual]
    scores = kinds[rng.integers(len(kinds))].copy()
    scores[rng.random(len(truth)) < pick(rng, 0, 0, 0, 0, 0.1, 0.9, 1)] = np.nan
    return scores


def odd_study(rng):
    truth, weight, patient = odd_cases(rng)
    usual, alike = truth + rng.normal(size=len(truth)), rng.random() < 0.15
    arms = pick(rng, [], ["unaided"], ["aided", "unaided"], ["aided", "third", "unaided"])
    series = [(arm, f"R{n}") for arm in arms for n in range(pick(rng, 1, 2, 3, 6))]
    series += [("standalone", name) for name in ["AI", "B", "C"][: rng.integers(not arms, 4)]]
    rows = []
    for modality, reader in series:
        scores = usual if alike else odd_scores(rng, truth, usual)
        seconds = pick(rng, np.full(len(truth), 20.0), rng.lognormal(3, 3, len(truth)).round())
        rows += [
            {
                "modality": modality,
                "reader": reader,
                "case": case,
                "truth": truth[case],
                "weight": weight[case],
                "patient": patient[case],
                "score": score,
                "recall": None if np.isnan(score) else score > 0.5,
                "localized": rng.random() < 0.7,
                "seconds": seconds[case],
            }
            for case, score in enumerate(scores)
        ]
    return rows, alike


def assert_sound(found, notes=()):
    """Of a finding's JSON, at every depth."""
    if isinstance(found, list):
        for one in found:
            assert_sound(one, notes)
    if not isinstance(found, dict):
        return
    notes = found.get("notes", notes)
    for key in found.keys() & {"p", "p_holm", "p_superiority", "p_noninferiority"}:
        assert found[key] is None or 0 < found[key] <= 1
    ci, p = found.get("ci"), found.get("p")
    if ci and "replicates" not in found and "ICC" not in found.get("method", ""):
        assert ci[0] - 1e-12 <= found["estimate"] <= ci[1] + 1e-12
    if "a_estimate" in found and "p" in found:
        assert p or notes
        assert not p or found.get("p_holm", 1) >= p
        assert not (p and ci) or (p < 0.05) == (not ci[0] <= 0 <= ci[1])
    assert_sound(list(found.values()), notes)


def sound(work):
    with suppress(StatsError):
        found = work()
        assert_sound(json.loads(json.dumps(found.as_dict(), allow_nan=False)))
        return found


@pytest.mark.parametrize("seed", SEEDS)
def test_any_study(seed):
    rng = np.random.default_rng(seed)
    rows, alike = odd_study(rng)
    reads = reads_of(rows)
    # Only the order of ratings, and the ratios of weights, may matter.
    other = reads_of(
        edited(rows, score=lambda r: np.cbrt(r["score"]), weight=lambda r: 8 * r["weight"])
    )
    weighted = rng.random() < 0.4
    common = {"weighted": weighted, "margin": pick(rng, None, 0.05)}
    common |= {"fixed": pick(rng, None, None, *stats.FIXED), "lead": pick(rng, None, None, "AI")}
    for options in [{"metric": one} for one in stats.METRICS] + [
        {"method": one} for one in stats.METHODS[1:]
    ]:
        if result := sound(partial(stats.analyze, reads, **common, **options)):
            assert stats.analyze(other, **common, **options).differences == result.differences
            if alike and "lroc" not in result.metric:
                assert all((one.p or 1) > 0.999 for one in result.differences)
    labels = rng.integers(0, 3, len(reads.case_names))
    sound(partial(stats.analyze_subgroups, reads, labels, **common))
    sound(partial(stats.reading_time, reads, weighted=weighted))
    for options in ({"enriched": False}, {"prevalence": 0.006}):
        sound(partial(stats.screening_rates, reads, weighted=weighted, **options))
    for scale in ("recall", "score"):
        sound(partial(stats.reader_agreement, reads, scale=scale, modality="unaided"))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_two_sides(seed):
    rng = np.random.default_rng(seed)
    truth, weight, patient = odd_cases(rng)
    usual = truth + rng.normal(size=len(truth))
    scores = [odd_scores(rng, truth, usual) for _ in range(2)]
    decisions = [np.where(np.isnan(one), np.nan, one > 0.5) for one in scores]
    for metric in ("auc", *RATES):
        sides = scores if metric == "auc" else decisions
        options = {"metric": metric, "weight": weight}
        for resample in (stats.bootstrap, stats.permutation_test):
            sound(
                partial(resample, truth, *sides, **options, patient=patient, seed=1, replicates=100)
            )
        sound(partial(stats.proportion, truth, sides[0], **options, cluster=patient))
        sound(partial(stats.paired_wald, truth, *sides, **options, cluster=patient))
        sound(partial(stats.mcnemar, truth, *sides, metric=metric, cluster=patient))


def test_a_result_whose_readers_were_never_read_can_be_sent_to_another_process():
    reads = stats.RoeMetz().simulate(1).reads
    copy = pickle.loads(pickle.dumps(stats.analyze(reads)))
    assert copy == stats.analyze(reads)
    assert len(copy.readers) == 12
