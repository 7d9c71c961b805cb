import numpy as np
import pytest
from scipy import special, stats

from readerstudy.stats import Reads, StatsError, screening_rates
from tests.readerstudy.stats.studies import assert_strict_json, edited, noted, reads_of, simulate

NAMES = ("ppv", "npv", "recall_rate")


def decided(seed, **options):
    return edited(
        simulate(seed, **options),
        recall=lambda row: int(row["score"] > 1),
        weight=lambda row: 1 if row["truth"] else (0.64, 23.61)[row["case"] % 2],
    )


def columns(rows, *names):
    return (np.array([row[name] for row in rows]) for name in names)


def test_an_enriched_sample_gets_words_without_weights_or_a_prevalence():
    rows = decided(1)
    equal = screening_rates(reads_of(edited(rows, weight=lambda row: 2)), weighted=True)
    for rates in (screening_rates(reads_of(rows)), equal):
        assert (rates.ppv, rates.npv, rates.recall_rate) == (None, None, None)
        assert noted(rates, "an enriched sample cannot give them")
        assert_strict_json(rates)


def test_a_consecutive_sample_gets_plain_shares_with_wilsons_interval():
    rows = decided(2, modalities="a", readers=1, cases=90)
    truth, recall = columns(rows, "truth", "recall")
    rates = screening_rates(reads_of(rows), enriched=False)
    for name, events in zip(
        NAMES, (truth[recall == 1], 1 - truth[recall == 0], recall), strict=True
    ):
        ours = getattr(rates, name).readers["a"]["R1"]
        interval = stats.binomtest(events.sum(), len(events)).proportion_ci(method="wilson")
        assert (ours.estimate, *ours.ci) == pytest.approx((events.mean(), *interval))


def test_weighted_figures_are_linearised_ratios():
    rows = decided(3, modalities="a", readers=1, cases=90)
    truth, recall, weight = columns(rows, "truth", "recall", "weight")
    rates = screening_rates(reads_of(rows), weighted=True)
    parts = [(truth, recall == 1), (1 - truth, recall == 0), (recall, recall >= 0)]
    for name, (events, own) in zip(NAMES, parts, strict=True):
        share = np.average(events[own], weights=weight[own])
        terms = (weight * (events - share))[own] / weight[own].mean()
        ours = getattr(rates, name).readers["a"]["R1"]
        assert (ours.estimate, ours.se) == pytest.approx((share, stats.sem(terms)))


@pytest.mark.parametrize(("weight", "warned"), [(2, True), (200, False)])
def test_weights_that_leave_the_cases_enriched_are_told(weight, warned):
    truth = [1, 0] * 10
    reads = Reads.from_columns(
        reader=["R1"] * 20,
        modality=["unaided"] * 20,
        case=range(20),
        truth=truth,
        score=range(20),
        recall=[1, 1, 0, 0] * 5,
        weight=[1 if one else weight for one in truth],
    )
    notes = " ".join(screening_rates(reads, weighted=True).notes)
    assert ("as weighted, 33.3% of the cases" in notes, "Even as weighted" in notes) == (
        warned,
    ) * 2


def test_a_stated_prevalence_gives_bayes_figures_and_mercaldos_interval():
    rows = decided(4, modalities="a", readers=1, cases=300)
    truth, recall = columns(rows, "truth", "recall")
    tpr, fpr, p = recall[truth == 1].mean(), recall[truth == 0].mean(), 0.006
    rates = screening_rates(reads_of(rows), prevalence=p)
    ppv, npv, rate = (getattr(rates, name).readers["a"]["R1"] for name in NAMES)
    assert rate.estimate == pytest.approx(p * tpr + (1 - p) * fpr)
    assert npv.estimate == pytest.approx((1 - p) * (1 - fpr) / (1 - rate.estimate))
    reach = stats.norm.ppf(0.975) * np.sqrt((1 - tpr) / tpr / 99 + (1 - fpr) / fpr / 199)
    centre = special.logit(p * tpr / rate.estimate)
    assert (ppv.estimate, *ppv.ci) == pytest.approx(special.expit(centre + reach * np.r_[0, -1, 1]))
    assert noted(rates, "corrects the share of cancers only")


@pytest.mark.parametrize("options", [{"weighted": True}, {"prevalence": 0.01}])
def test_a_second_copy_of_each_womans_case_adds_no_certainty(options):
    rows = edited(decided(5, modalities=("a", "standalone"), cases=90), patient=lambda r: r["case"])
    doubled = rows + edited(rows, case=lambda row: f"copy {row['case']}")
    once, twice = (screening_rates(reads_of(study), **options) for study in (rows, doubled))
    for name in NAMES:
        one, two = getattr(once, name), getattr(twice, name)
        assert two.readers["a"]["R1"].ci == pytest.approx(one.readers["a"]["R1"].ci)
        assert two.differences[0].ci == pytest.approx(one.differences[0].ci)
        each = [reader.estimate for reader in one.readers["a"].values()]
        assert one.means["a"].estimate == pytest.approx(np.mean(each))


def test_a_reader_who_recalls_nobody_has_no_ppv():
    rows = edited(decided(6), recall=lambda row: row["recall"] * (row["reader"] != "R1"))
    rates = screening_rates(reads_of(rows), weighted=True)
    assert list(rates.ppv.readers["a"]) == ["R2", "R3"]
    assert noted(rates, "estimate the PPV: R1 (a), R1 (b)")
    assert rates.recall_rate.readers["a"]["R1"].estimate == 0


@pytest.mark.parametrize("prevalence", [0, 1, 6, float("nan")])
def test_a_prevalence_must_be_a_share(prevalence):
    with pytest.raises(StatsError, match="6 in 1,000 is"):
        screening_rates(reads_of(decided(7)), prevalence=prevalence)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_any_small_study_gives_strict_json(seed):
    modalities = [("a", "standalone"), ("a", "b", "standalone"), ("standalone",)][seed % 3]
    rows = decided(seed, modalities=modalities, cases=[1, 2, 5, 20][seed % 4], missing=0.2)
    for options in ({"weighted": True}, {"prevalence": 0.01}, {"enriched": False}):
        assert_strict_json(screening_rates(reads_of(rows), **options))


def test_the_mean_readers_intervals_cover_the_truth_with_two_cases_a_woman():
    rng = np.random.default_rng(8)
    reader, case = np.indices((5, 240)).reshape(2, -1)
    truth = case < 80
    # A read is positive where a normal of variance 3 passes the reader's own cut.
    cuts = stats.norm.ppf((np.arange(999) + 0.5) / 999, 1.5, 0.3)
    hits, alarms = (p * stats.norm.sf(cuts, mean, 3**0.5) for p, mean in ((0.02, 2.5), (0.98, 0)))
    expected = [hits / (hits + alarms), (0.98 - alarms) / (1 - hits - alarms), hits + alarms]
    covered = []
    for _ in range(200):
        signal = 2.5 * truth + rng.normal(size=120)[case // 2] + rng.normal(0, 2**0.5, len(case))
        reads = Reads.from_columns(
            reader=reader.tolist(),
            modality=["a"] * len(case),
            case=case.tolist(),
            patient=(case // 2).tolist(),
            truth=truth,
            recall=signal > rng.normal(1.5, 0.3, 5)[reader],
        )
        rates = screening_rates(reads, prevalence=0.02)
        low, high = np.transpose([getattr(rates, name).means["a"].ci for name in NAMES])
        covered.append((low < np.mean(expected, 1)) & (np.mean(expected, 1) < high))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.04)
