"""Notes are said once, however many endpoints, models or subgroups have them."""

import pytest

from analysis.findings.wording import statistical_notes
from analysis.rounding import said_once
from readerstudy.stats import Reads, RoeMetz, analyze


def notes_of(primary, **size):
    reads = RoeMetz(auc={"standalone": 0.8, "unaided": 0.7}, **size).simulate(seed=1).reads
    metrics = "auc", "pauc", "sensitivity", "specificity"
    return statistical_notes({one: analyze(reads, metric=one) for one in metrics}, primary)


@pytest.mark.parametrize("primary", ["auc", "pauc", "sensitivity"])
def test_a_small_study_says_once_that_it_has_too_few_patients(primary):
    notes = notes_of(primary, diseased=3, healthy=4)
    assert sum("could not be trusted" in note for note in notes) == 1


def test_a_note_that_the_primary_endpoint_lacks_names_those_that_have_it():
    (note,) = (x for x in notes_of("specificity", diseased=3, healthy=40) if "trusted" in x)
    assert note.startswith("AUC; Partial AUC; Sensitivity: With fewer than 5 patients")


def test_equal_notes_are_gathered_in_their_order():
    notes = [("A", "Few."), ("B", "None."), ("C", "Few."), ("A", "Few.")]
    assert said_once(notes) == ["A; C: Few.", "B: None."]


def test_models_without_a_threshold_share_a_note(tmp_path):
    rows = "".join(f"{n},{n % 2},{n},{n % 5},{n % 7}\n" for n in range(20))
    (tmp_path / "wide.csv").write_text(f"case,truth,Reader1,AI_a,AI_b\n{rows}")
    notes = analyze(Reads.from_file(tmp_path / "wide.csv", readers="Reader1", ai="AI_*")).notes
    (note,) = (one for one in notes if "no threshold" in one)
    assert note.startswith("AI_a, AI_b have no threshold")
