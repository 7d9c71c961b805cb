from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from readerstudy.stats import Reads, StatsError, ai_at_reader_specificity, choose_threshold
from readerstudy.stats.operating import percent
from tests.readerstudy.stats.screening import strict
from tests.readerstudy.stats.studies import DATA


def screen(seed, size=4000, skill=2.2):
    """Truth, tied scores, a reader whose skill is 1.6, and weights."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.1
    score = (skill * truth + rng.normal(size=size)).round(1)
    reader = 1.6 * truth + rng.normal(size=size) > 1.2
    return truth, score, reader, np.where(truth, 1, rng.choice([0.64, 23.61], size))


def rates(truth, recalled, weight):
    return (
        weight[truth & recalled].sum() / weight[truth].sum(),
        weight[~truth & ~recalled].sum() / weight[~truth].sum(),
        weight[~truth & ~recalled].sum() / (weight[~recalled].sum() or np.nan),
    )


@given(st.integers(0, 999), st.sampled_from([0.5, 0.8, 0.9, 0.95]))
def test_a_target_gives_the_best_threshold_of_a_plain_search(seed, target):
    truth, score, _, weight = screen(seed, 400)
    table = {t: rates(truth, score >= t, weight) for t in np.unique(score)}
    npv = 0.995 + target / 250
    expected = {
        ("sensitivity", target): max(t for t, r in table.items() if r[0] >= target),
        ("rule_out_sensitivity", target): max(t for t, r in table.items() if r[0] >= target),
        ("specificity", target): min(t for t, r in table.items() if r[1] >= target),
        ("rule_out_npv", npv): max(t for t, r in table.items() if r[2] >= npv),
    }
    for (aim, least), threshold in expected.items():
        choice = choose_threshold(truth, score, aim=aim, target=least, weight=weight)
        assert choice.threshold == threshold
        found = (choice.sensitivity, choice.specificity, choice.npv)
        assert found == pytest.approx(table[threshold])


@pytest.mark.parametrize(
    ("aim", "losses"),
    [("superior_specificity", (0.05, 0)), ("noninferior", (0.05, 0.05)), ("superior", (0, 0))],
)
def test_an_aim_against_a_reader_holds_on_new_women(aim, losses):
    truth, score, reader, weight = screen(1)
    choice = choose_threshold(truth, score, aim=aim, reader=reader, weight=weight)
    own = (choice.reader_sensitivity, choice.reader_specificity)
    assert own == pytest.approx(rates(truth, reader, weight)[:2])
    truth, score, reader, weight = screen(2, 100_000)
    gains = np.subtract(
        rates(truth, score >= choice.threshold, weight), rates(truth, reader, weight)
    )
    assert (gains[:2] + losses > 0).all()
    assert strict(choice)["notes"] == []


def test_a_margin_is_spent_only_where_the_ai_needs_it():
    truth, score, reader, _ = screen(1, skill=1.6)
    level = choose_threshold(truth, score, aim="noninferior", reader=reader)
    assert -0.05 < level.specificity - level.reader_specificity < 0
    truth, score, reader, _ = screen(1)
    better = choose_threshold(truth, score, aim="noninferior", reader=reader)
    assert better.specificity > better.reader_specificity
    assert better.sensitivity > better.reader_sensitivity


def test_a_missing_target_is_the_readers_own_rate():
    truth, score, reader, _ = screen(1)
    choice = choose_threshold(truth, score, aim="specificity", reader=reader)
    assert choice.specificity >= choice.target == choice.reader_specificity


@pytest.mark.parametrize(
    ("skill", "options", "words"),
    [
        (0.5, {"aim": "superior"}, "At that specificity the AI's sensitivity is"),
        (-3, {"aim": "rule_out_npv", "target": 0.999}, "The highest NPV is"),
        (2, {"aim": "rule_out_npv", "target": 0.5}, "needs no AI"),
        (-3, {"aim": "sensitivity", "target": 1}, "would recall every case"),
        (-3, {"aim": "specificity", "target": 1}, "would find no cancer"),
    ],
)
def test_an_aim_that_cannot_be_met_gets_words(skill, options, words):
    truth, score, reader, _ = screen(3, skill=skill)
    choice = strict(choose_threshold(truth, score, reader=reader, **options))
    assert (choice["threshold"], choice["sensitivity"]) == (None, None)
    assert words in choice["sentence"]


def test_equalling_the_reader_is_not_superior_and_few_cancers_choose_nothing():
    truth, _, reader, _ = screen(3)
    assert choose_threshold(truth, reader * 1.0, aim="superior", reader=reader).threshold is None
    assert choose_threshold(truth, reader * 1.0, aim="noninferior", reader=reader).threshold == 1
    few = choose_threshold([1] * 4 + [0] * 9, range(13, 0, -1), aim="sensitivity", target=0.5)
    assert few.threshold is None
    assert "4 cases with cancer" in few.sentence


@pytest.mark.parametrize(
    "options",
    [
        {"aim": "best"},
        {"aim": "superior"},
        {"aim": "sensitivity"},
        {"aim": "sensitivity", "target": 90},
        {"aim": "sensitivity", "target": float("nan")},
        {"aim": "superior", "reader": [0, 2]},
        {"aim": "superior", "reader": [0, 1], "target": 0.9},
        {"aim": "noninferior", "reader": [0, 1], "margin": 5},
        {"aim": "noninferior", "reader": [0, 1], "margin": None},
    ],
)
def test_unfit_options_are_refused(options):
    with pytest.raises(StatsError):
        choose_threshold([0, 1], [0.1, 0.9], **options)


def test_rounding_never_claims_all_or_none():
    assert [percent(x) for x in (0.99996, 1, 0.00004, 0)] == ["99.996%", "100.0%", "0.004%", "0.0%"]


@pytest.mark.parametrize(("name", "weighted"), [("seed_study", False), ("weighted_readers", True)])
def test_the_ai_at_the_readers_specificity_is_that_of_a_plain_search(name, weighted):
    reads = Reads.from_file(DATA / f"{name}.csv")
    if np.isnan(reads.recall[~reads.is_ai]).all():
        reads = replace(reads, recall=(reads.ratings["score"] >= 50) * 1.0)
    truth, (score,) = reads.cases.truth, reads.ratings["score"][reads.is_ai]
    weight = reads.cases.weight if weighted else np.ones(len(truth))
    table = [rates(truth, score >= t, weight) for t in np.unique(score)]
    found = ai_at_reader_specificity(reads, weighted)
    (model,) = found.comparisons
    own = [rates(truth, row == 1, weight)[:2] for row in reads.recall[~reads.is_ai]]
    pairs = zip([model.mean, *model.readers.values()], [np.mean(own, axis=0), *own], strict=True)
    for matched, point in pairs:
        assert (matched.reader_sensitivity, matched.reader_specificity) == pytest.approx(point)
        best = max(row[0] for row in table if row[1] >= point[1] - 1e-10)
        assert matched.ai_sensitivity == pytest.approx(best)
    assert "Descriptive only" in strict(found)["description"]


def test_each_reader_meets_the_ai_on_their_own_cases_and_failures_leave_both():
    rows = [("AI", "standalone", c, score, None) for c, score in enumerate([9, 2, 5, 1, 3, None])]
    rows += [("A", "unaided", c, 0, recall) for c, recall in [(0, 1), (3, 0), (5, 1)]]
    rows += [("B", "unaided", c, 0, recall) for c, recall in [(1, 1), (2, 0), (4, 0)]]
    rows += [("C", "unaided", 0, 0, 1)]
    reader, modality, case, score, recall = zip(*rows, strict=True)
    reads = Reads.from_columns(
        reader=reader,
        modality=modality,
        case=case,
        truth=[c < 2 for c in case],
        score=score,
        recall=recall,
    )
    found = ai_at_reader_specificity(reads)
    (model,) = found.comparisons
    a, b = model.readers.values()
    assert (a.ai_sensitivity, a.reader_specificity, a.n_neg) == (1, 1, 1)
    assert (b.ai_sensitivity, b.threshold) == (0, None)
    assert (model.mean.ai_sensitivity, model.mean.threshold) == (0.5, 9)
    assert ["1 case" in found.notes[0], "C (unaided)" in found.notes[1]] == [True, True]


def test_without_an_ai_there_is_a_note():
    found = ai_at_reader_specificity(Reads.from_file(DATA / "crossover.csv"))
    assert (found.comparisons, len(found.notes)) == ([], 1)
