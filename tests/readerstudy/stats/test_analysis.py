import json
from itertools import product

import numpy as np
import pytest
from scipy import stats as scipy_stats

from readerstudy.stats import FIXED, METHODS, METRICS, Reads, StatsError, analyze, roc_curves
from tests.readerstudy.stats.studies import DATA, edited, noted, reads_of, simulate

WITH_AI = ("a", "standalone")


def test_the_sentence_gives_both_figures_the_interval_and_the_verdict():
    result = analyze(Reads.from_file(DATA / "seed_study.csv"), metric="specificity")
    assert result.sentence() == (
        "The specificity was 0.800 for the AI and 0.755 for the mean reader, a difference of 0.045 "
        "(95% CI -0.049 to 0.139, p = 0.3029), which is not statistically significant."
    )


def test_the_order_of_rows_does_not_matter():
    rows = simulate(1, modalities=("a", "b", "standalone"), missing=0.1)
    forward, backward = (analyze(reads_of(order)).differences for order in (rows, rows[::-1]))
    assert [(one.a, one.b) for one in backward] == [
        ("a", "b"),
        ("standalone", "a"),
        ("standalone", "b"),
    ]
    assert [one.p for one in backward] == pytest.approx([one.p for one in forward])


def test_a_case_that_the_ai_did_not_score_leaves_both_sides():
    rows = simulate(2, modalities=WITH_AI)
    failed = [
        row | {"score": None} if row["reader"] == "AI" and row["case"] < 4 else row for row in rows
    ]
    without = reads_of([row for row in rows if row["case"] >= 4])
    result = analyze(reads_of(failed))
    assert result.differences == analyze(without).differences
    assert roc_curves(reads_of(failed)) == roc_curves(without)
    assert noted(result, "4 cases that the AI has no score for")


def test_the_ai_is_measured_on_each_readers_own_cases():
    rows = simulate(3, modalities=WITH_AI, missing=0.3, cases=60)
    own = {row["case"] for row in rows if row["reader"] == "R2"}
    alone = analyze(reads_of([row for row in rows if row["reader"] == "AI" and row["case"] in own]))
    beside = analyze(reads_of(rows)).per_reader["standalone"]["R2"]
    assert beside == pytest.approx(alone.means["standalone"].estimate)
    assert alone.means["standalone"].ci is not None


@pytest.mark.parametrize("method", METHODS)
def test_several_models_are_each_compared_with_the_readers_and_with_each_other(method):
    rows = simulate(4, modalities=WITH_AI, cases=60)
    second = [row | {"reader": "B"} for row in simulate(5, modalities=["standalone"], cases=60)]
    result = analyze(reads_of(rows + second), method=method)
    assert [(one.a, one.b) for one in result.differences] == [
        ("standalone:AI", "a"),
        ("standalone:B", "a"),
        ("standalone:AI", "standalone:B"),
    ]
    assert result.differences[0].p == analyze(reads_of(rows), method=method).differences[0].p
    assert 0 < result.differences[2].p < 1
    assert noted(result, "not adjusted for multiple testing")


def test_three_modalities_on_fixed_cases_are_a_two_way_analysis_of_variance():
    result = analyze(reads_of(simulate(6, modalities="abc", readers=5)), fixed="cases")
    table = np.array([list(figures.values()) for figures in result.per_reader.values()])
    residuals = table - table.mean(0) - table.mean(1)[:, None] + table.mean()
    statistic = 5 * table.mean(1).var(ddof=1) / ((residuals**2).sum() / 8)
    expected = {"F": statistic, "df1": 2, "df2": 8, "p": scipy_stats.f.sf(statistic, 2, 8)}
    assert result.overall == pytest.approx(expected)
    assert [one.df for one in result.differences] == [8, 8, 8]


def test_readers_who_differ_between_modalities_need_u_statistics():
    rows = simulate(7, readers=4, cases=90)
    nested = reads_of([row | {"reader": row["modality"] + row["reader"]} for row in rows])
    assert analyze(nested).differences == []
    assert noted(analyze(nested), "The method ustat uses every reader")
    assert 0 < analyze(nested, method="ustat").differences[0].p < 1


def test_without_a_threshold_the_ai_gets_no_sensitivity():
    rows = simulate(8, modalities=WITH_AI)
    reads = reads_of([row | {"recall": None if row["reader"] == "AI" else 1} for row in rows])
    result = analyze(reads, metric="sensitivity")
    assert (result.differences, list(result.means)) == ([], ["a"])
    assert result.readers[-1].sensitivity.estimate is None
    assert noted(result, "AI has no threshold")

    difference = analyze(reads, metric="sensitivity", threshold=2).differences[0]
    caught = [row["score"] >= 2 for row in rows if row["reader"] == "AI" and row["truth"]]
    assert (difference.a_estimate, difference.b_estimate) == pytest.approx((np.mean(caught), 1))


def test_a_threshold_serves_readers_only_where_there_is_no_ai():
    reads = Reads.from_file(DATA / "crossover.csv")
    stated, cut = (analyze(reads, metric="sensitivity", threshold=t) for t in (None, 50))
    assert cut.differences == stated.differences
    assert analyze(reads, metric="sensitivity", threshold=-1).means["aided"].estimate == 1
    with pytest.raises(StatsError, match="needs each reader's recall decisions"):
        analyze(reads_of(simulate(8, modalities=WITH_AI)), metric="sensitivity", threshold=2)


@pytest.mark.parametrize("metric", METRICS)
def test_a_second_copy_of_each_patients_case_adds_no_certainty(metric):
    rows = [row | {"patient": row["case"]} for row in simulate(9, cases=600, digits=1)]
    rows = edited(rows, localized=lambda row: row["case"] % 5 > 0)
    doubled = rows + [row | {"case": f"copy {row['case']}"} for row in rows]
    once, twice = (
        analyze(reads_of(study), metric=metric, threshold=1, fixed="readers")
        for study in (rows, doubled)
    )
    tolerance = 0.02 if METRICS[metric].partial else 1e-9
    assert twice.differences[0].se == pytest.approx(once.differences[0].se, rel=tolerance)
    assert twice.readers[0].auc.se == pytest.approx(once.readers[0].auc.se, rel=0.01)
    assert twice.readers[0].sensitivity.se == pytest.approx(
        once.readers[0].sensitivity.se, rel=0.01
    )
    assert noted(twice, "1,200 cases come from 600 patients")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "delong"}, "cannot allow for patients with several cases"),
        ({"method": "ustat", "metric": "pauc"}, "for the AUC only"),
        ({"method": "ustat", "fixed": "cases"}, "takes readers and cases as random"),
        ({"scale": "birads_screen"}, "not ordinal"),
        ({"scale": "birads_forced"}, "Fill in the column birads_forced"),
        ({"scale": "other"}, "no scale 'other'"),
        ({"weighted": True}, "needs a weight for every case"),
        ({"threshold": float("nan")}, "finite"),
        ({"metric": "ppv"}, "Use one of: auc"),
    ],
)
def test_an_analysis_that_would_be_wrong_is_refused(options, message):
    reads = reads_of([row | {"patient": row["case"] // 2} for row in simulate(10)])
    with pytest.raises(StatsError, match=message):
        analyze(reads, **options)


def test_weights_are_used_only_when_asked_and_only_by_the_jackknife():
    reads = Reads.from_file(DATA / "weighted_readers.csv")
    assert noted(analyze(reads), "this unweighted analysis does not use")
    with pytest.raises(StatsError, match="cannot allow for weights"):
        analyze(reads, weighted=True, method="unbiased")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (simulate(11, modalities=WITH_AI, readers=1), "With one reader"),
        (simulate(11, cases=12), "fewer than 5 patients in a class"),
        (simulate(11, cases=3), "fewer than 5 patients in a class"),
        (edited(simulate(11), truth=lambda row: 0), "no case with disease"),
        (edited(simulate(11), score=lambda row: 7), "estimated as zero or less"),
        (edited(simulate(11), score=lambda row: row["truth"]), "separate the classes perfectly"),
        (edited(simulate(11), score=lambda row: row["case"]), "a minus b is estimated as zero"),
        (
            edited(simulate(11), score=lambda row: row["truth"] * (row["modality"] == "a")),
            "a minus b is estimated as zero",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_degenerate_data_gets_words_and_no_p_value(rows, words, method):
    result = analyze(reads_of(rows), method=method)
    assert noted(result, words)
    assert [one for one in result.differences if one.p or one.ci] == []
    assert result.overall == {}
    assert "significant" not in result.sentence()


def test_a_reader_with_one_diseased_case_stops_the_jackknife_but_not_the_estimate():
    rows = [r for r in simulate(12) if r["reader"] != "R1" or not r["truth"] or r["case"] == 0]
    result = analyze(reads_of(rows))
    assert result.differences[0].p is None
    assert noted(result, "only one patient in a class")


def test_reversed_ratings_are_reported_as_they_are():
    rows = simulate(13, cases=90)
    result = analyze(reads_of(edited(rows, score=lambda row: -row["score"])))
    assert result.means["a"].estimate == pytest.approx(
        1 - analyze(reads_of(rows)).means["a"].estimate
    )
    assert noted(result, "An AUC under 0.5")


def test_an_overwhelming_difference_has_a_p_value_above_zero():
    rows = simulate(14, cases=3000, readers=1)
    rows = edited(
        rows, score=lambda r: r["score"] + r["truth"] * (9 if r["modality"] == "a" else -9)
    )
    assert 0 < analyze(reads_of(rows), fixed="readers").differences[0].p < 1e-300


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_small_study_gives_strict_json_or_a_clear_refusal(seed):
    rng = np.random.default_rng(seed)
    rows = simulate(
        seed,
        modalities=[WITH_AI, ("a", "b"), ("a", "b", "standalone"), ("standalone",)][seed % 4],
        readers=int(rng.integers(1, 4)),
        cases=int(rng.choice([1, 2, 3, 5, 20])),
        missing=rng.choice([0, 0.3]),
    )
    rows = edited(rows, recall=lambda row: row["score"] > 0, weight=lambda row: 1 + row["case"] % 4)
    reads = reads_of(edited(rows, localized=lambda row: row["score"] % 3 > 0))
    for metric, method, fixed, weighted in product(METRICS, METHODS, (None, *FIXED), (False, True)):
        options = {"metric": metric, "method": method, "fixed": fixed, "weighted": weighted}
        try:
            result = analyze(reads, **options)
        except StatsError:
            assert method != "jackknife"
            continue
        assert json.loads(json.dumps(result.as_dict(), allow_nan=False)) == result.as_dict()
        assert all(one.p is None or 0 < one.p <= 1 for one in result.differences)
        assert result.notes or all(one.p for one in result.differences)
    for curves in roc_curves(reads).values():
        assert all((curve.fpr[-1], curve.tpr[-1]) == (1, 1) for curve in curves.values())


def test_the_interval_of_a_difference_stays_within_its_range():
    # One reader is right only in arm a, and the other only in arm b.
    rows = [
        (reader, arm, case, case % 2, (case + reader + (arm == "a")) % 2)
        for reader in (0, 1)
        for arm in "ab"
        for case in range(20)
    ]
    names = ("reader", "modality", "case", "truth", "score")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    (difference,) = analyze(Reads.from_columns(**columns)).differences
    assert difference.ci == (-1, 1)


@pytest.mark.parametrize(
    ("healthy", "light", "tested"), [(29, 1, False), (30, 1, True), (50, 0.05, False)]
)
def test_a_partial_area_is_tested_only_with_enough_healthy_women(healthy, light, tested):
    rng, count = np.random.default_rng(1), healthy + 40
    reader, arm, case = np.array(list(product(range(5), range(2), range(count)))).T
    truth = case >= healthy
    reads = Reads.from_columns(
        reader=reader,
        modality=arm,
        case=case,
        truth=truth,
        score=truth + rng.normal(size=len(case)),
        weight=np.where(case % 2, light, 1),
    )
    result = analyze(reads, metric="pauc", weighted=True)
    assert (result.differences[0].p is not None) == tested
    assert noted(result, "one or two false positives") != tested


def three_models():
    """Beside the readers: A is much worse, AI much better, and Z about as good."""
    rows = simulate(2, modalities=("unaided",), readers=6, cases=150)
    first = [row | {"modality": "standalone"} for row in rows if row["reader"] == "R1"]
    shifts = {"A": -3, "AI": 5, "Z": 0.6}
    return rows + [
        row | {"reader": model, "score": row["score"] + shift * row["truth"]}
        for model, shift in shifts.items()
        for row in first
    ]


def test_with_several_models_the_sentence_sums_them_up_unless_one_leads():
    reads = reads_of(three_models())
    every, led = analyze(reads), analyze(reads, lead="z")
    low, high = (f"{every.means[f'standalone:{name}'].estimate:.3f}" for name in ("A", "AI"))
    assert every.sentence().startswith(
        f"The AUC was from {low} (A) to {high} (the AI) for the 3 AI"
    )
    assert every.sentence().endswith("1 of them scored significantly higher and 1 lower.")
    assert (led.lead, led.differences[0]) == ("Z", every.differences[2])
    assert led.sentence() == every.sentence(every.differences[2])
    assert " for the AI and " in analyze(reads, lead="AI").sentence()
    assert "2 of them showed non-inferiority" in analyze(reads, margin=0.25).sentence()
    alone = reads_of([row for row in three_models() if row["modality"] == "standalone"])
    assert analyze(alone).sentence().endswith("3 of their 3 pairs differed significantly.")
    with pytest.raises(StatsError, match="Use one of: A, AI, Z"):
        analyze(reads, lead="R1")


def test_the_only_model_that_can_be_measured_does_not_pass_for_the_ai():
    rows = edited(
        three_models(), recall=lambda row: None if "A" in row["reader"] else row["score"] > 1
    )
    for lead in (None, "AI"):
        sentence = analyze(reads_of(rows), metric="sensitivity", lead=lead).sentence()
        assert " for Z and " in sentence


def test_two_models_have_no_readers_so_u_statistics_give_the_unbiased_test():
    reads = reads_of(three_models())
    last = {method: analyze(reads, method=method).differences[-1].se for method in METHODS}
    assert last["ustat"] == last["unbiased"] != last["delong"]


@pytest.mark.parametrize("method", ["jackknife", "ustat"])
def test_a_result_from_few_random_readers_says_that_it_is_liberal(method):
    few, more = (reads_of(simulate(1, readers=count, cases=60)) for count in (4, 5))
    assert noted(analyze(few, method=method), "p-values tend to be too small")
    assert not noted(analyze(more, method=method), "p-values tend")
    assert not noted(analyze(few, fixed="readers"), "p-values tend")
