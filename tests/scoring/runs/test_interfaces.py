"""The same run through pages, the API and `score`."""

import csv
import io
import json
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command

from cases.actions import create_collection
from scoring.actions import score_collection
from scoring.contract import CaseFailure, ScorerError
from scoring.models import ScoringRun
from scoring.views import scorers
from tests import cast

AI = "/collections/screening/ai/"


@pytest.fixture
def exams(collection, offer):
    """Three to validate on, of which the scorer fails the first, and two to test on."""
    made = cast.fill(collection, split="validation", normal=2, cancer=1)
    cast.fill(collection, split="test", normal=2)

    def says(case):
        if case.id == made[0].code:
            return CaseFailure(case.id, "=blank\x1b <image>")
        return replace(cast.ai_says(case), members={"lesion": 0.25, "case": 0.75})

    offer(batch_size=2).says = lambda cases: map(says, cases)
    return made


def score(*arguments):
    """What the command printed, and its exit status."""
    out, status = io.StringIO(), 0
    try:
        call_command("score", *map(str, arguments), stdout=out)
    except SystemExit as ending:
        status = ending.code
    except CommandError as error:
        status = str(error)
    return (json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()), status


def test_the_scorers_page_tells_what_each_is_and_how_to_get_more(
    collection, cora, rita, offer, monkeypatch
):
    offer(
        "Open", trained_on=("CMMD",), unavailable="Fetch its weights.", url="/scorers/mammoscreen/"
    )
    offer("Trained", url=f"{AI}trainings/1/")
    offer("Elsewhere", url="/collections/other/ai/trainings/2/")
    offer("Ours", collection_id=collection.pk)
    offer("Theirs", collection_id=create_collection(name="Other", by=cast.CONSOLE).pk)
    monkeypatch.setattr(scorers, "missing_extra", lambda: "No torch.")
    client = cast.client_of(cora)
    page = client.get("/scorers/").text
    for text in ("CMMD", "Fetch its weights.", f"{AI}trainings/1/", "Ours", 'pip install ".[ai]"'):
        assert text in page
    assert "Theirs" not in page + client.get(AI).text + client.get("/api/v1/scorers/").text
    assert "Elsewhere" in page
    assert "/other/" not in page + client.get("/api/v1/scorers/").text
    assert cast.client_of(rita).get("/scorers/").status_code == 404
    assert "Theirs: external command" in score()[0]


def test_a_run_in_the_browser_shows_members_failures_its_log_and_a_table(exams, cora):
    client = cast.client_of(cora)
    address = client.post(AI, {"scorer": "Model", "splits": "validation"}).url
    assert "Waiting for a worker" in client.get(address).text
    assert client.get(f"{address}scores.csv").status_code == 409
    run = ScoringRun.objects.get()
    cast.finish(run.job)
    assert "2 of 3 cases scored" in client.get(AI).text
    page = client.get(address).text
    assert all(text in page for text in ("Lesion", "0.2500", "&lt;image&gt;", "saw 2 &lt;cases"))
    assert [row.case for row, _ in client.get(f"{address}?failed").context["rows"]] == [
        exams[0].code
    ]
    text = client.get(f"{address}scores.csv").getvalue().decode()
    rows = {row["exam"]: row for row in csv.DictReader(io.StringIO(text))}
    failed, good = rows[exams[0].code], rows[exams[1].code]
    assert (len(rows), failed["score"], failed["failure"][:7]) == (3, "", "'=blank")
    value = str(run.scores.get(case=exams[1].code).score)
    assert good == {
        "exam": exams[1].code,
        "patient": exams[1].patient.code,
        "split": "validation",
        "score": value,
        "left": value,
        "right": "",
        "failure": "",
        "member_case": "0.75",
        "member_lesion": "0.25",
    }


def test_only_its_coordinators_see_a_collections_run(exams, collection, cora, ada):
    run = score_collection(collection=collection, scorer="Model", by=cora)
    cast.finish(run.job)
    api = (f"/api/v1/runs/{run.pk}/{part}" for part in ("", "scores/", "failures/", "log/"))
    for address in (f"/runs/{run.pk}/", f"/runs/{run.pk}/scores.csv", *api):
        assert [cast.client_of(who).get(address).status_code for who in (cora, ada)] == [200, 404]


def test_a_program_starts_cancels_resumes_and_reads_a_run(exams, cora):
    client, runs = cast.client_of(cora), "/api/v1/collections/screening/runs/"
    assert client.post(runs, {"scorer": "Nobody"}, "application/json").status_code == 409
    assert client.post(runs, {"splits": ["x"]}, "application/json").status_code == 400
    run = client.post(runs, {"scorer": "Model"}, "application/json").json()
    job, one = f"/api/v1/jobs/{run['job']['id']}/", f"/api/v1/runs/{run['id']}/"
    assert client.post(f"{job}cancel/").json()["state"] == "cancelled"
    assert client.post(f"{job}resume/").json()["state"] == "queued"
    cast.finish(ScoringRun.objects.get().job)
    assert client.get(job).json()["done"] == 5
    (listed,) = client.get(runs).json()["results"]
    assert (listed, listed["scored"], listed["failed"]) == (client.get(one).json(), 4, 1)
    counts = [client.get(f"{one}{part}/").json()["count"] for part in ("scores", "failures", "log")]
    assert counts == [5, 1, 3]


def test_the_command_scores_a_collection_and_resumes_after_a_failure(exams, offer, tmp_path):
    scorer = offer()
    says = scorer.says

    def second_fails(cases):
        if len(scorer.batches) == 2:
            raise ScorerError("The card fell out.")
        return says(cases)

    scorer.says = second_fails
    text, status = score("Model", "--collection", "Screening")
    pk = ScoringRun.objects.get().pk
    assert (status, f"score --resume {pk}" in text) == ("The card fell out.", True)
    report, status = score("--resume", pk, "--json", "--csv", tmp_path / "s.csv")
    assert (status, report["run"]["scored"], len(scorer.batches)) == (1, 4, 4)
    assert [one["case"] for one in report["failures"]] == [exams[0].code]
    assert len((tmp_path / "s.csv").read_text().splitlines()) == 6
    assert "=blank? <image>" in score("--watch", pk)[0]
    assert score("Model", "--collection", "screening", "--split", "test")[1] == 0
    assert score("--collection", "screening")[0].count("done") == 2


def test_the_command_scores_a_study_and_compares(study, offer):
    offer("A"), offer("B")
    assert score("A", "--study", "Pilot", "--threshold", "0")[1] == 0
    assert score("B", "--study", "Pilot", "--compare", "--json")[0]["run"]["scored"] == 6
    assert (study.ai.threshold, study.compared[0].run.scorer) == (0, "B")


def test_the_command_names_what_is_wrong(exams):
    for arguments, cause in (
        ("Model", "Say what to score"),
        ("Model --collection Nowhere", "This site has: screening"),
        ("Model --collection Screening --threshold 0", "--threshold goes with --study"),
        ("--collection Screening --split test", "Name the SCORER"),
        ("Model --collection Screening --csv /no/folder/s.csv", "cannot be written"),
        ("--resume 99", "no run 99"),
    ):
        assert cause in score(*arguments.split(), "--json")[0]["error"]
    assert not ScoringRun.objects.exists()
