import hashlib
import json

import pytest

from analysis import tasks
from analysis.actions import BlindedError, start_analysis, start_export
from analysis.analyze import main as analyze
from analysis.archive.checking import check_archive
from analysis.archive.reading import read_archive
from analysis.models import Analysis
from analysis.reads import study_reads
from analysis.snapshot import Snapshot
from readerstudy.audit import trail
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from readerstudy.version import VERSION
from studies.actions.readers import add_reader, withdraw_reader
from studies.models import Read, Revision
from tests.analysis.studies import (
    amend,
    analysed,
    attach_ai,
    cancers,
    codes,
    exported,
    read_well,
    rows_of,
    unblind,
    zipped,
)
from tests.cast import fill, finish, lock, opened_study, person, sign, sit, submit
from tests.readerstudy.stats.comparing import assert_same, close
from tests.readerstudy.stats.studies import DATA
from tests.tampering import unprotected


@pytest.fixture
def seed_study(collection, cora):
    """The simulated reference study of 6 readers, an AI and 500 cases, in the database."""
    rows = rows_of((DATA / "seed_study.csv").read_bytes())
    fill(collection, normal=250, benign=125, cancer=125)
    readers = [person(f"reader{number}") for number in range(1, 7)]
    study = opened_study(collection, cora, readers)
    theirs = sorted({(row["stratum"], row["case"]) for row in rows})
    ours = sorted(study.cases.values_list("truth__stratum", "code"))
    code_of = {their[1]: our[1] for their, our in zip(theirs, ours, strict=True)}
    answers = {(row["reader"], code_of[row["case"]]): row for row in rows}
    for reader in readers:
        sitting, protocol = sit(study, reader), study.protocol
        assignments = sitting.enrolment.assignments.select_related("case")
        reads = Read.objects.bulk_create(Read(assignment=one) for one in assignments)
        given = [answers[sitting.enrolment.code, read.assignment.case.code] for read in reads]
        revisions = Revision.objects.bulk_create(
            Revision(
                read=read,
                number=1,
                sitting=sitting,
                protocol=protocol,
                screening=int(row["birads_screen"]),
                forced=row["birads_forced"],
                suspicion=int(float(row["score"])),
                seconds=20,
            )
            for read, row in zip(reads, given, strict=True)
        )
        trail.record(study.scope, "read submitted", by=reader, records=[*reads, *revisions])
        sign(study, reader)
    attach_ai(study, {code: float(answers["AI", code]["score"]) for code in codes(study)}, 0.25)
    lock(study, cora)
    return study


def test_the_reference_study_gives_the_reference_numbers_and_analyze_repeats_them(
    seed_study, tmp_path, capsys
):
    endpoints = analysed(seed_study).results["endpoints"]
    results = json.loads((DATA / "seed_study.json").read_text())["results"]
    references = {result["id"]: result["values"] for result in results}
    for name, reference in {
        "auc": "auc.jackknife.rrrc",
        "auc_birads_forced": "auc.jackknife.rrrc.birads_forced",
        "sensitivity": "sensitivity.jackknife.rrrc",
        "specificity": "specificity.jackknife.rrrc",
    }.items():
        ours, theirs = endpoints[name], references[f"ai_vs_readers.{reference}"]
        assert_same(ours["differences"][0], theirs["differences"][0], name)
        assert_same(ours["means"]["unaided"], theirs["means"]["unaided"], name)
        assert ours["per_reader"]["unaided"] == close(theirs["per_reader"]["unaided"])
    assert len(endpoints["auc"]["readers"]) == 7
    for one in endpoints["auc"]["readers"]:
        modality, reader = one["modality"], one["reader"]
        assert_same(one["auc"], references["per_reader.auc"][modality][reader], reader)
        for metric, theirs in references["per_reader.sens_spec"][modality][reader].items():
            assert one[metric]["ci"] == close(theirs["ci_wilson"])

    (tmp_path / "reads.csv").write_bytes(exported(seed_study)["reads.csv"])
    assert analyze([str(tmp_path / "reads.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= endpoints["auc"].items()


def test_the_table_holds_each_reads_latest_answers_and_the_ai(locked):
    rows = study_reads(Snapshot(locked)).rows
    assert [row.reader for row in rows] == ["R1"] * 6 + ["R2"] * 6 + ["AI"] * 6
    assert {row.case for row in rows if row.truth} == set(cancers(locked))
    (amended,) = [row for row in rows if (row.reader, row.position) == ("R1", 2)]
    assert (amended.score, amended.birads_forced, amended.recall) == (99, "5", 1)
    assert (amended.modality, amended.seconds, amended.weight) == ("unaided", 20, 1)
    assert all(row.recall == (row.birads_screen == 0) for row in rows[:12])
    assert [row.recall for row in rows[12:]] == [0, 0, 0, 1, 1, 1]


def test_a_later_correction_in_the_library_does_not_reach_the_study(locked):
    before = study_reads(Snapshot(locked)).csv()
    outcome = locked.cases.get(code=cancers(locked)[0]).exam.outcome
    outcome.value = "normal"
    outcome.save()
    assert study_reads(Snapshot(locked)).csv() == before


def test_an_analysis_is_sealed_with_its_inputs_and_software(locked, cora):
    job = finish(start_analysis(study=locked, by=cora))
    analysis = locked.analyses.get()
    assert analysis.inputs == hashlib.sha256(exported(locked)["reads.csv"]).hexdigest()
    assert analysis.software == VERSION
    assert trail.event_of(locked.scope, "results stored", analysis).actor == "cora"
    assert list(verify_site()) == []
    # Neither that export, nor the job run again after a crash, adds another.
    Job.objects.filter(pk=job.pk).update(state="queued")
    finish(job)
    assert Analysis.objects.count() == 1


def test_analysis_takes_the_right_role_and_an_unblinded_study(study, cora, ada, rita):
    with pytest.raises(BlindedError):
        start_analysis(study=study, by=cora)
    with pytest.raises(BlindedError):
        start_export(study=study, by=ada)
    unblind(study, cora)
    for stranger in (ada, rita):
        with pytest.raises(NotAllowedError):
            start_analysis(study=study, by=stranger)
    assert start_analysis(study=study, by=cora) == start_analysis(study=study, by=cora)


def test_an_unfinished_ai_stops_the_analysis_and_stays_out_of_an_archive(study, cora, rita):
    read_well(study, rita)
    attach_ai(study, {"C0001": 0.5})
    unblind(study, cora)
    with pytest.raises(RefusedError, match="scored 1 of 6 cases"):
        start_analysis(study=study, by=cora)
    files = exported(study)
    assert {row["reader"] for row in rows_of(files["reads.csv"])} == {"R1"}
    assert "unfinished, at 1 of 6 cases" in json.loads(files["results.json"])["notes"][0]


def test_withdrawn_readers_and_ai_failures_leave_the_analysis_and_are_counted(
    study, cora, rita, ravi
):
    read_well(study, rita)
    read_well(study, ravi)
    withdraw_reader(study=study, reader=ravi, reason="Left", by=cora)
    attach_ai(study, {**dict.fromkeys(codes(study), 0.5), "C0003": None})
    unblind(study, cora)
    results, files = analysed(study).results, exported(study)
    reads = rows_of(files["reads.csv"])
    assert [row["reader"] for row in reads] == ["R1"] * 5 + ["AI"] * 5
    assert "C0003" not in {row["case"] for row in reads}
    assert len(rows_of(files["revisions.csv"])) == 12
    assert [row["withdrawn"] for row in rows_of(files["readers.csv"])] == ["0", "1"]
    assert results["notes"][:2] == [
        "Left out for readers and AI alike: 1 case that the AI failed on, with 1 read.",
        "Left out: 1 withdrawn reader, with 6 reads.",
    ]
    assert all(one["n_pos"] + one["n_neg"] == 5 for one in results["endpoints"].values())

    add_reader(study=study, reader=ravi, by=cora)
    assert analysed(study).results["counts"]["readers"] == 2


def test_only_the_latest_ai_counts_and_without_a_threshold_it_makes_no_decisions(locked):
    attach_ai(locked, {code: int(code in cancers(locked)) for code in codes(locked)})
    endpoints = analysed(locked).results["endpoints"]
    assert endpoints["auc"]["differences"][0]["a_estimate"] == 1
    assert endpoints["sensitivity"]["differences"] == []
    assert list(endpoints["sensitivity"]["means"]) == ["unaided"]


@pytest.mark.parametrize(("scores", "note"), [(False, "No AI has"), (True, "failed on every case")])
def test_with_no_ai_score_the_readers_are_described_alone(study, cora, rita, scores, note):
    read_well(study, rita)
    if scores:
        attach_ai(study, dict.fromkeys(codes(study)))
    unblind(study, cora)
    results = analysed(study).results
    assert results["sentence"].endswith("for the reader; no comparison was possible.")
    assert note in results["notes"][0]


def test_an_analysis_goes_stale_with_the_data_and_an_archive_gets_a_new_one(study, cora, rita):
    read_well(study, rita)
    unblind(study, cora)
    first = analysed(study)
    sit(study, rita)
    exported(study)
    assert not first.is_stale()
    amend(study, rita, 1, (2, "2", 0))
    assert first.is_stale()
    results = json.loads(exported(study)["results.json"])
    assert results["inputs"] != first.inputs
    assert (results["counts"]["amended_reads"], results["counts"]["unsigned_reads"]) == (1, 1)


def test_reads_that_arrive_during_an_export_leave_it_consistent(study, rita, monkeypatch, tmp_path):
    sitting, positions = sit(study, rita), iter([1, 2, 3])

    def then_read(name):
        work = getattr(tasks, name)

        def once(*arguments):
            monkeypatch.setattr(tasks, name, work)
            result = work(*arguments)
            submit(sitting, next(positions))
            return result

        monkeypatch.setattr(tasks, name, once)

    for name in ("Snapshot", "analyse", "write_archive"):
        then_read(name)
    files = exported(study)
    assert len(rows_of(files["reads.csv"])) == 2
    assert json.loads(files["results.json"])["counts"]["reads"] == 2
    assert list(check_archive(read_archive(zipped(files, tmp_path / "a.zip")))) == []


def test_no_result_rests_on_an_altered_record(locked, cora):
    with unprotected():
        Revision.objects.filter(suspicion=99).update(suspicion=1)
    job = start_analysis(study=locked, by=cora)
    run_job(job.pk)
    job.refresh_from_db()
    assert "studies.revision" in job.error
    assert not locked.analyses.exists()
