"""The analysis of aided and split-plot studies, and of a sample that changed."""

import json
from collections import defaultdict

import pytest

from analysis.analyze import main as analyze
from scoring.contract import CaseFailure
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.profiles import record_profile
from studies.actions.signing import unlock_study
from studies.queue import waiting
from tests import cast
from tests.analysis.studies import (
    analysed,
    correct,
    eventful_study,
    exported,
    read_well,
    rows_of,
    unblind,
)
from tests.analysis.test_pages import text_of
from tests.cast import fill, later, lock, opened_study, person, sign, sit, submit
from tests.readerstudy.stats.comparing import assert_same, close
from tests.readerstudy.stats.studies import DATA


def enter(name, study):
    """Each reader gives the answers of a reference reader of the same block, in every round."""
    rows = rows_of((DATA / f"{name}.csv").read_bytes())
    answers = {(row["reader"], row["modality"], row["case"]): row for row in rows}
    read_by = defaultdict(set)
    for row in rows:
        read_by[row["truth"], row["case"]].add(row["reader"])
    blocks = sorted({tuple(sorted(who)) for who in read_by.values()})
    theirs = sorted((blocks.index(tuple(sorted(who))), *case) for case, who in read_by.items())
    ours = sorted(study.cases.all(), key=lambda case: (case.block, case.truth.outcome == "cancer"))
    twin = {case.pk: their[2] for case, their in zip(ours, theirs, strict=True)}
    enrolments = study.enrolments.order_by("block", "pk")
    acts_as = dict(zip(enrolments, (who for block in blocks for who in block), strict=True))
    for number in range(1, study.protocol.content["rounds"] + 1):
        with later(days=29 * (number - 1)):
            for enrolment, who in acts_as.items():
                sitting = sit(study, enrolment.reader)
                due = enrolment.assignments.filter(round__number=number).order_by("position")
                for position, arm, case in due.values_list("position", "arm__code", "case"):
                    row = answers[who, arm, twin[case]]
                    screening = int(row.get("recall") != "1")
                    submit(sitting, position, (screening, "3", int(row["score"])))
                sign(study, enrolment.reader)
    results = json.loads((DATA / f"{name}.json").read_text())["results"]
    names = {enrolment.code: who for enrolment, who in acts_as.items()}
    return {result["id"]: result["values"] for result in results}, names


@pytest.mark.parametrize(
    ("name", "cases", "readers", "design"),
    [
        ("crossover", {"normal": 160, "cancer": 80}, 8, {"design": "crossover"}),
        ("split_plot", {"normal": 160, "cancer": 120}, 12, {"design": "sequential", "blocks": 4}),
    ],
)
def test_a_reference_study_gives_the_reference_numbers_though_the_ai_failed_on_cases(
    collection, cora, monkeypatch, tmp_path, capsys, name, cases, readers, design
):
    def says(case):
        return CaseFailure(case.id, "No view") if case.id < "C0004" else cast.ai_says(case)

    monkeypatch.setattr(cast.release, "__defaults__", (says,))
    fill(collection, **cases)
    people = [person(f"reader{number}") for number in range(readers)]
    study = opened_study(collection, cora, people, threshold=0.5, **design)
    references, names = enter(name, study)
    lock(study, cora)
    files = exported(study)
    results = json.loads(files["results.json"])
    checked = [e for e in results["endpoints"] if f"or.{e}.jackknife.rrrc" in references]
    assert checked[0] == "auc"
    for endpoint in checked:
        ours, theirs = results["endpoints"][endpoint], references[f"or.{endpoint}.jackknife.rrrc"]
        assert_same(ours["differences"][0], theirs["differences"][0], endpoint)
        for arm in ("aided", "unaided"):
            assert_same(ours["means"][arm], theirs["means"][arm], endpoint)
            own = {names[code]: value for code, value in ours["per_reader"][arm].items()}
            assert own == close(theirs["per_reader"][arm])
    auc = results["endpoints"]["auc"]
    assert [(one["a"], one["b"]) for one in auc["differences"][1:]] == [
        ("standalone", "aided"),
        ("standalone", "unaided"),
    ]
    (ai,) = [one for one in auc["readers"] if one["modality"] == "standalone"]
    assert ai["n_pos"] + ai["n_neg"] + 3 == auc["n_pos"] + auc["n_neg"] == sum(cases.values())
    assert "The AI failed on 3 cases: kept in aided against unaided" in results["notes"][0]
    difference = auc["differences"][0]
    assert f"{difference['a_estimate']:.3f} for the mean reader (aided) and" in results["sentence"]
    assert f"The AUC was {difference['a_estimate']:.3f}" in text_of(cora)

    (tmp_path / "reads.csv").write_bytes(files["reads.csv"])
    assert analyze([str(tmp_path / "reads.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= auc.items()


def test_training_reserves_and_excluded_cases_leave_and_replacements_enter(collection, cora):
    study = eventful_study(collection, cora)
    files = exported(study)
    excluded = set(study.cases.exclude(exclusion=None).values_list("code", flat=True))
    called = set(study.cases.exclude(replaces=None).values_list("code", flat=True))
    sample = set(study.cases.filter(kind="sample").values_list("code", flat=True))
    assert {row["case"] for row in rows_of(files["reads.csv"])} == (sample | called) - excluded
    counts = json.loads(files["results.json"])["counts"]
    assert counts == counts | {
        "cases": 11,
        "excluded_cases": 3,
        "replacements": 1,
        "unused_reserves": 4,
        "training_reads": 10,
        "withdrawn_readers": 1,
        "corrected_cases": 1,
        "unread": 0,
    }
    kept = ("reads", "excluded_reads", "withdrawn_reads", "training_reads")
    latest = [row for row in rows_of(files["revisions.csv"]) if row["latest"] == "1"]
    assert sum(counts[name] for name in kept) == len(latest)


def test_the_latest_correction_gives_a_case_its_truth(locked, cora):
    unlock_study(study=locked, reason="Registry", confirmation=cast.confirmed(cora), by=cora)
    case = locked.cases.filter(truth__outcome="normal").first()
    for outcome, cancers in (("cancer", 3), ("benign", 2)):
        correct(case, outcome, cora)
        results = analysed(locked).results
        assert results["endpoints"]["auc"]["n_pos"] == cancers
        assert results["exploratory"]


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"primary": "specificity", "weighted": True}, "The weighted specificity was"),
        ({"primary": "auc_birads_forced"}, "On forced BI-RADS, the AUC was"),
    ],
)
def test_the_plan_decides_the_primary_result(collection, cora, plan, words):
    study = eventful_study(collection, cora, design="sequential", plan=plan)
    results = analysed(study).results
    assert results["sentence"].startswith(words)
    assert {one["weighted"] for one in results["endpoints"].values()} == {"weighted" in plan}
    measure = {"specificity": "specificity", "auc_birads_forced": "AUC on forced BI-RADS"}
    assert f"fixed before unblinding, was the {measure[plan['primary']]}, for" in text_of(cora)


def test_the_ai_never_stands_in_for_an_aided_arm_that_is_not_read_yet(collection, cora, rita):
    fill(collection, normal=2, cancer=2)
    study = opened_study(collection, cora, [rita], design="crossover")
    sitting = sit(study, rita)
    submit(sitting, waiting(sitting.enrolment).first().position)
    unblind(study, cora)
    assert analysed(study).results["sentence"].endswith("both arms, so they cannot be compared.")
    assert "These reads could not give" in text_of(cora)


def test_paperwork_leaves_results_current_and_steering_makes_them_exploratory(study, cora, rita):
    read_well(study, rita)
    unblind(study, cora)
    amend_protocol(study=study, reason="Clearer", instructions="Look twice", by=cora)
    analysis = analysed(study)
    cast.agree(study, rita)
    stated = {"board_certified": True, "mqsa": True, "fellowship": True, "years": 3}
    record_profile(study=study, reader=rita, site=study.sites.get(), **stated, reason="CV", by=cora)
    assert not analysis.is_stale()
    assert not analysis.results["exploratory"]
    amend_protocol(study=study, reason="Better", plan={"primary": "sensitivity"}, by=cora)
    assert analysis.is_stale()
    assert analysed(study).results["exploratory"]
    exclude_case(case=study.cases.first(), reason="Blurred", replace=False, by=cora)
    assert "analysis plan changed (1); case excluded (1)" in analysed(study).results["notes"][0]
