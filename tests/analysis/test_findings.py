"""Localization, sensitivity analyses, subgroups, further models and the plan, on whole studies."""

import json
import random
from itertools import permutations

import numpy as np
import pytest

from analysis.analyze import main as analyze
from analysis.findings.exploring import Options, explore
from analysis.findings.subgroups import _thirds, in_order
from analysis.hits import targets
from analysis.reads import Choices, study_reads
from analysis.report.outline import outline
from analysis.results import analyse
from analysis.snapshot import Snapshot
from readerstudy.errors import RefusedError
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.readers import withdraw_reader
from studies.feasibility import plan_warnings
from studies.models import Mark, Revision
from studies.plan import Plan
from tests import cast
from tests.analysis import rich
from tests.analysis.rich import BOX, ELSEWHERE, rich_study
from tests.analysis.studies import (
    amend,
    analysed,
    attach_ai,
    correct,
    exported,
    read_well,
    rows_of,
    unblind,
)


def results_of(study):
    return analyse(Snapshot(study)).results


def area(rows, localized=False):
    """The AUC from its definition, pair by pair."""
    cancers = [row for row in rows if row.truth]
    others = np.array([row.score for row in rows if not row.truth])
    wins = [
        np.mean((row.score > others) + (row.score == others) / 2) * (row.localized or not localized)
        for row in cancers
    ]
    return np.mean(wins)


def gap(rows, **how):
    """The AI less the mean reader."""
    readers = {row.reader for row in rows} - {"AI"}
    areas = {
        who: area([row for row in rows if row.reader == who], **how) for who in {*readers, "AI"}
    }
    return areas.pop("AI") - np.mean(list(areas.values()))


def test_marks_are_scored_against_lesions_and_the_archive_repeats_the_planned_test(
    collection, cora, tmp_path, capsys
):
    plan = {"primary": "lroc_birads_forced", "margin": 0.05}
    study = rich_study(collection, cora, cases=60, readers=3, plan=plan, localization=True)
    files = exported(study)
    results, rows = json.loads(files["results.json"]), rows_of(files["reads.csv"])
    on_target = Mark.objects.filter(y=BOX["y"]).values_list(
        "revision__sitting__enrolment__code", "revision__read__assignment__case__code"
    )
    for row in (row for row in rows if row["reader"] != "AI"):
        hit = str(int((row["reader"], row["case"]) in on_target))
        assert row["localized"] == (hit if row["truth"] == "1" else "")
    assert {row["localized"] for row in rows if row["reader"] == "AI"} == {"", "0", "1"}
    assert results["sentence"].startswith("On forced BI-RADS, the localization AUC was")
    assert "at a margin of 0.05" in results["sentence"]
    assert results["endpoints"]["auc"]["margin"] is None

    (tmp_path / "reads.csv").write_bytes(files["reads.csv"])
    command = next(one for one in files["README.txt"].decode().splitlines() if " analyze " in one)
    options = command.partition("reads.csv")[2].split()
    assert analyze([str(tmp_path / "reads.csv"), *options, "--json"]) == 0
    primary = results["endpoints"]["lroc_birads_forced"]
    assert json.loads(capsys.readouterr().out)["differences"] == primary["differences"]
    assert {row["scorer"] for row in rows_of(files["ai_scores.csv"])} == {
        "Example detector",
        "Vendor B",
    }


def test_each_part_of_the_results_is_what_its_definition_gives(collection, cora):
    study = rich_study(collection, cora, cases=80, readers=3, plan={"prevalence": 0.006})
    sealed = Snapshot(study)
    results, rows = analyse(sealed).results, study_reads(sealed).rows
    endpoints = results["endpoints"]
    assert endpoints["auc"]["differences"][0]["estimate"] == pytest.approx(gap(rows))
    lroc = endpoints["lroc"]["differences"][0]["estimate"]
    assert lroc == pytest.approx(gap(rows, localized=True))
    for line in results["each_reader"]:
        own = [row for row in rows if row.reader in ("AI", line["label"])]
        assert line["difference"]["estimate"] == pytest.approx(gap(own))

    groups = {one["trait"]: one["lines"] for one in results["subgroups"]}
    assert list(groups) == [
        "Age",
        "Cases without cancer",
        "cancer_type",
        "density",
        "grade",
        "size",
    ]
    attributes = dict(study.cases.values_list("code", "truth__attributes"))
    for trait in ("density", "grade"):
        for line in groups[trait]:
            # A grade describes cancers alone, so its curve keeps every other case.
            own = [r for r in rows if attributes[r.case].get(trait, line["label"]) == line["label"]]
            assert line["difference"]["estimate"] == pytest.approx(gap(own))
    lines = [line["difference"] for one in groups.values() for line in one]
    least = min((one for one in lines if one["p"]), key=lambda one: one["p"])
    assert least["p_holm"] == pytest.approx(min(1, least["p"] * len(lines)))

    ai = next(one for one in endpoints["auc"]["readers"] if one["reader"] == "AI")
    found = 0.006 * ai["sensitivity"]["estimate"]
    ppv = found / (found + 0.994 * (1 - ai["specificity"]["estimate"]))
    assert results["rates"]["ppv"]["readers"]["standalone"]["AI"]["estimate"] == pytest.approx(ppv)

    flow = results["flow"]
    assert (flow["drawn"], flow["ai_failures"], flow["analysed"]) == (80, 2, 78)
    assert results["cases"]["counts"][0] == sum(flow["outcomes"].values()) == 78
    assert [one["reads"] for one in results["readers"]] == [80] * 3
    assert len(results["agreement"][0]["pairs"]) == 3


def test_a_further_model_is_compared_and_leaves_the_primary_result_alone(collection, cora):
    study = rich_study(collection, cora, cases=60, readers=3, failures=0, locked=False)
    before = results_of(study)
    run = rich.add_model(study, "Vendor B", 1, random.Random(2), own=False, failures=9)
    sealed = Snapshot(study)
    after = analyse(sealed).results
    assert (after["endpoints"], after["counts"]) == (before["endpoints"], before["counts"])
    first, second = after["models"]
    assert (first["name"] != second["name"], second["failures"]) == (True, 9)
    theirs = study_reads(sealed, Choices(run=run.pk)).rows
    assert second["against_readers"]["difference"]["estimate"] == pytest.approx(gap(theirs))
    shared = {row.case for row in theirs}
    own = [row for row in study_reads(sealed).rows if row.reader == "AI" and row.case in shared]
    lead = area(own) - area([row for row in theirs if row.reader == "AI"])
    assert second["ai_against"]["difference"]["estimate"] == pytest.approx(lead)


def test_each_choice_of_the_primary_analysis_is_also_made_the_other_way(collection, cora):
    study = rich_study(collection, cora, cases=60, readers=4, locked=False)
    untouched = results_of(study)
    assert {one["name"] for one in untouched["alternatives"]["same"]} == {
        *("first_answers", "signed_only", "keep_withdrawn", "keep_excluded", "first_truth")
    }

    def estimates():
        results = results_of(study)
        lines = {one["name"]: one["difference"] for one in results["alternatives"]["lines"]}
        return results["endpoints"]["auc"]["differences"][0], lines

    def changes_back(name, change):
        before, _ = estimates()
        change()
        now, lines = estimates()
        assert now["estimate"] != before["estimate"]
        assert (lines[name]["estimate"], lines[name]["p"]) == (before["estimate"], before["p"])

    first, last = (study.enrolments.get(code=code) for code in ("R1", "R4"))
    cancers = study.cases.filter(truth__outcome="cancer", code__gt="C0002").order_by("code")
    best = Revision.objects.filter(sitting__enrolment=first, read__assignment__case__in=cancers)
    position = best.latest("suspicion").read.assignment.position
    changes_back("first_answers", lambda: amend(study, first.reader, position, (1, "1", 0)))
    sealed = Snapshot(study)
    signed = study_reads(sealed, Choices(signed_only=True)).rows
    (unsigned,) = set(study_reads(sealed).rows) - set(signed)
    assert (unsigned.reader, unsigned.position) == ("R1", position)
    changes_back(
        "keep_withdrawn",
        lambda: withdraw_reader(study=study, reader=last.reader, reason="Left", by=cora),
    )
    changes_back(
        "keep_excluded",
        lambda: exclude_case(case=cancers[0], reason="Blurred", replace=False, by=cora),
    )
    changes_back("first_truth", lambda: correct(cancers[1], "benign", cora))

    sealed, (_, lines) = Snapshot(study), estimates()
    for fate, score in {"recalled": 9, "cleared": -9}.items():
        rows = study_reads(sealed, Choices(ai_failures=fate)).rows
        failed = [row for row in rows if row.reader == "AI" and row.case <= "C0002"]
        assert [(row.recall, row.score > 1) for row in failed] == [(score > 0, score > 0)] * 2
        rows = [row._replace(score=score) if row in failed else row for row in rows]
        assert lines[f"failures_{fate}"]["estimate"] == pytest.approx(gap(rows))
    flow = results_of(study)["flow"]
    assert (flow["excluded"], flow["analysed"]) == ([{"reason": "Blurred", "cases": 1}], 57)


def test_the_report_says_that_the_whole_localization_area_favours_a_standalone_ai(collection, cora):
    analysis = analysed(rich_study(collection, cora, cases=24, readers=2))
    notes = [getattr(part, "note", "") for part in outline(vars(analysis)).parts]
    assert sum("favours the AI" in note for note in notes) == 1


def test_only_the_ais_best_marks_can_hit(collection, cora):
    study = rich_study(collection, cora, cases=8, readers=1, failures=0, locked=False)
    sealed = Snapshot(study)
    for score in sealed.all("scoring.score").values():
        image = score["marks"][0]["image"]
        boxes = zip((ELSEWHERE, BOX, ELSEWHERE), (0.9, 0.1, 0.5), strict=True)
        score["marks"] = [{"image": image, **box, "score": value} for box, value in boxes]
    for marks, hit in ((2, 0), (3, 1)):
        rows = study_reads(sealed, Choices(plan=Plan(ai_marks=marks))).rows
        assert {row.localized for row in rows if row.reader == "AI" and row.truth} == {hit}


@pytest.mark.parametrize(
    ("outcome", "lesions", "wanted"),
    [
        ("cancer", [(True, "shown"), (False, "shown"), (None, "shown")], [0]),
        ("cancer", [(False, "shown"), (None, "shown")], [1]),
        ("cancer", [(True, "prior"), (True, "aside"), (None, "shown")], []),
        ("benign", [(None, "shown")], []),
    ],
)
def test_only_a_cancer_on_an_image_that_was_read_is_a_target(outcome, lesions, wanted):
    case = {"exams": [{"images": [{"sha256": name}]} for name in ("shown", "prior")]}
    boxed = [
        {"malignant": malignant, "image": image, "box": {**BOX, "x": number}}
        for number, (malignant, image) in enumerate(lesions)
    ]
    assert [one.x for one in targets(case, {"outcome": outcome, "lesions": boxed})] == wanted


def test_where_nobody_marks_a_planned_localization_gets_words(collection, cora, rita):
    cast.fill(collection, normal=4, cancer=2)
    study = cast.opened_study(collection, cora, [rita], plan={"primary": "lroc_pauc"})
    assert "takes marks, which are optional" in plan_warnings(study)[0]
    read_well(study, rita)
    results = results_of(study)
    assert results["sentence"].endswith(
        "cannot be computed: it takes marks, and cancers with boxes."
    )
    assert list(results["endpoints"]) == [
        *("auc", "auc_birads_forced", "pauc", "sensitivity", "specificity")
    ]


def test_an_ai_that_the_protocol_does_not_name_is_exploratory_unless_planned_while_blind(
    collection, cora
):
    study = rich_study(collection, cora, cases=12, readers=2, locked=False, scorer="")
    assert results_of(study)["departures"] == [
        "The protocol names no AI, and these results are of Example detector."
    ]
    assert "amend the protocol before unblinding" in plan_warnings(study)[0]
    page = cast.client_of(cora).get("/studies/pilot/protocol/amend/")
    assert '<option value="Example detector">' in page.text
    amend_protocol(study=study, reason="Chosen", scorer="Example detector", by=cora)
    assert (results_of(study)["exploratory"], plan_warnings(study)) == (False, [])

    unblind(study, cora)
    attach_ai(study)
    amend_protocol(study=study, reason="Better", scorer="", by=cora)
    results = results_of(study)
    assert len(results["departures"]) == 2
    assert "analysis plan changed (1)" in results["notes"][0]


@pytest.mark.parametrize("look", [False, True])
def test_stopping_early_is_exploratory_only_after_an_interim_look(study, cora, rita, look):
    read_well(study, rita)
    if look:
        unblind(study, cora)
    cast.lock(study, cora, reason="Enough")
    results = results_of(study)
    assert results["counts"]["unread"]
    assert (results["interim_look"], results["exploratory"]) == (look, look)


def test_an_attributes_levels_are_those_that_subgroups_count(collection, cora):
    study = rich_study(collection, cora, cases=12, readers=2, failures=0, locked=False)
    sealed = Snapshot(study)
    for number, truth in enumerate(sealed.all("studies.truth").values()):
        spelt = {"blank": ("NA", "n/a", "NaN"), "density": ("a", "A", "b")}
        truth["attributes"] = {name: values[number % 3] for name, values in spelt.items()}
    results = analyse(sealed).results
    assert "blank" not in results["traits"]
    rows = results["cases"]["traits"][-1]["levels"]
    lines = results["subgroups"][-1]["lines"]
    assert [(one["level"], one["counts"][0]) for one in rows] == [("a", 8), ("b", 4)]
    assert [(x["label"], x["n_pos"] + x["n_neg"]) for x in lines] == [("a", 8), ("b", 4)]


def test_subgroups_count_only_the_cases_that_were_analysed(collection, cora):
    plan = {"primary": "lroc"}
    sealed = Snapshot(rich_study(collection, cora, cases=24, readers=2, failures=0, plan=plan))
    cancers = [one for one in sealed.all("studies.truth").values() if one["outcome"] == "cancer"]
    cancers[0]["lesions"] = []
    unread = {one["case_id"] for one in cancers[1:3]}
    assignments, reads = sealed.all("studies.assignment"), sealed.all("studies.read")
    for pk, one in [*sealed.all("studies.revision").items()]:
        if assignments[reads[one["read_id"]]["assignment_id"]]["case_id"] in unread:
            del sealed.all("studies.revision")[pk]
    results = analyse(sealed).results
    by_age = results["subgroups"][0]["lines"]
    assert sum(line["n_pos"] for line in by_age) == results["endpoints"]["lroc"]["n_pos"] == 3


def test_levels_have_one_order_whatever_order_they_come_in():
    levels = ["under 5", "9", "10", "A", "a", "nan mm"]
    assert all(sorted(order, key=in_order) == levels for order in permutations(levels))


def test_a_reader_who_recalls_nobody_misses_each_lesion_where_recalls_need_marks(collection, cora):
    study = rich_study(collection, cora, cases=8, readers=1, failures=0, localization=True)
    sealed = Snapshot(study)
    sealed.all("studies.mark").clear()
    for revision in sealed.all("studies.revision").values():
        revision["screening"] = 1
    rows = study_reads(sealed).rows
    assert {row.localized for row in rows if row.reader != "AI" and row.truth} == {0}


def test_another_comparison_never_answers_for_a_model_that_cannot_be_compared(collection, cora):
    sealed = Snapshot(rich_study(collection, cora, cases=12, readers=2, design="sequential"))
    (compared,) = sealed.all("studies.comparedrun").values()
    compared["threshold"] = None
    options = Options({"primary": "sensitivity"}, run=compared["run_id"])
    assert explore(sealed, options, 1)[1]["sentence"].startswith("That model cannot be compared")


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"margin": 5}, "5 points in 100 are 0.05"),
        ({"margin": float("nan")}, "margin"),
        ({"primary": "pauc", "margin": 0.1}, "below 0.1"),
        ({"prevalence": 6}, "6 in 1,000"),
        ({"iou": 1}, "overlap"),
        ({"ai_marks": 0}, "From 1 to 50"),
        ({"primary": "sensitivity_birads_forced"}, "is one of"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(plan, words):
    with pytest.raises(RefusedError, match=words):
        Plan(**plan)


def test_numbers_go_into_thirds_that_never_part_equal_values():
    sizes = {str(case): str(size) for case, size in enumerate([2, 9, 9, 9, 10, 11, 12, 30, 100])}
    bands = _thirds(sizes)
    assert sorted(set(bands.values()), key=in_order) == ["2 to 9", "10 to 11", "12 to 100"]
    assert _thirds({**sizes, "x": "large"}) == _thirds({**sizes, "x": "nan"}) == {}
