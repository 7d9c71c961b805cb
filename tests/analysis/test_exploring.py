"""Exploratory analyses and the planned one, through the page and the API."""

import pytest

from analysis.models import Exploration
from analysis.reads import study_reads
from analysis.snapshot import Snapshot
from readerstudy.audit.verify import verify_site
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from studies.plan import Plan
from tests import cast
from tests.analysis.rich import rich_study
from tests.analysis.studies import analysed
from tests.analysis.test_findings import gap
from tests.studies.filling import save, send

API = "/api/v1/studies/pilot"


def ask(client, **options):
    response = client.post(f"{API}/explorations/", options, content_type="application/json")
    assert response.status_code == 202, response.json()
    run_job(response.json()["job"]["id"])
    return client.get(f"{API}/explorations/{response.json()['id']}/").json()


def difference(asked):
    findings = asked["outcome"]["findings"]
    return findings["endpoints"][findings["primary"]]["differences"][0]


def test_the_api_runs_the_plan_and_anything_else_as_exploratory(collection, cora):
    study, client = rich_study(collection, cora, cases=60, readers=3), cast.client_of(cora)
    job = client.post(f"{API}/analyses/")
    run_job(job.json()["id"])
    (listed,) = client.get(f"{API}/analyses/").json()["results"]
    planned = client.get(f"{API}/analyses/{listed['id']}/").json()
    assert (planned["exploratory"], "discordance" in planned["results"]) == (False, False)
    pdf = client.get(f"{API}/analyses/{listed['id']}/report.pdf", HTTP_ACCEPT="application/pdf")
    assert pdf.getvalue().startswith(b"%PDF")
    assert b"<svg" in client.get(f"{API}/analyses/{listed['id']}/figures/roc.svg").getvalue()

    same = ask(client)
    assert difference(same) == planned["results"]["endpoints"]["auc"]["differences"][0]
    assert same["outcome"]["inputs"] == planned["inputs"]
    assert same["outcome"]["findings"]["exploratory"] is True

    rows = study_reads(Snapshot(study)).rows
    two = ask(client, readers=["R1", "R3"], method="delong")
    assert difference(two)["estimate"] == pytest.approx(gap([r for r in rows if r.reader != "R2"]))
    everyone = ask(client, primary="sensitivity", threshold=0)
    assert difference(everyone)["a_estimate"] == 1
    (other,) = planned["results"]["models"]
    theirs = difference(ask(client, run=other["run"]))
    assert theirs["estimate"] == other["against_readers"]["difference"]["estimate"]

    def resampled(seed):
        return ask(client, resample=True, weighted=True, seed=seed)["outcome"]["findings"]

    first = resampled(7)
    assert first == resampled(7) != resampled(8)
    for one, line in zip(first["resampled"], first["each_reader"], strict=True):
        assert one["bootstrap"]["estimate"] == pytest.approx(line["difference"]["estimate"])
    assert client.get(f"{API}/analyses/{listed['id']}/").json()["stale"] is False
    assert [one for one in verify_site() if "image is missing" not in one] == []


def test_a_question_that_cannot_be_answered_gets_words(collection, cora):
    rich_study(collection, cora, cases=12, readers=2)
    client = cast.client_of(cora)
    for options, status, words in (
        ({"metric": "auc"}, 400, "no such option"),
        ({"margin": 5}, 409, "5 points in 100"),
        ({"primary": "pauc", "resample": True}, 409, "Resampling is for"),
    ):
        response = client.post(f"{API}/explorations/", options, content_type="application/json")
        assert (response.status_code, words in response.text) == (status, True)
    assert not Exploration.objects.exists()
    for options, words in (
        ({"readers": ["R9"]}, "R9 has no read"),
        ({"run": 987}, "not one of this study's models"),
        ({"trait": "colour"}, "has a colour"),
        ({"primary": "sensitivity", "method": "delong"}, "for the AUC only"),
    ):
        asked = ask(client, **options)
        assert (asked["outcome"], words in asked["job"]["error"]) == (None, True)
        assert words.replace("'", "&#x27;") in client.get(page_of(asked["id"])).text


def page_of(pk):
    return f"/studies/pilot/explorations/{pk}/"


@pytest.mark.parametrize("design", ["standalone", "crossover"])
def test_the_page_starts_from_the_plan_and_labels_all_that_it_shows(collection, cora, design):
    study = rich_study(collection, cora, cases=40, readers=2, design=design, plan={"margin": 0.05})
    client = cast.client_of(cora)
    assert "Run the planned analysis" in client.get("/studies/pilot/explorations/").text
    analysed(study)
    changes = {"primary": "specificity", "trait": "density", "resample": True, "threshold": 0}
    response = save(client, "/studies/pilot/explorations/", **changes)
    run_job(Job.objects.latest("pk").pk)
    page = client.get(response["Location"]).text
    for words in (
        *("Exploratory: this analysis was not in the plan.", "The specificity was"),
        *("at a margin of 0.05", "Subgroups by density.", "recalls at 0.0 or more", "Resampling"),
    ):
        assert words in page
    assert client.get(f"{response['Location']}subgroups.png").status_code == 200
    assert client.get(f"{response['Location']}absent.svg").status_code == 404
    assert "The specificity was" in client.get("/studies/pilot/explorations/").text


def test_an_exploration_is_worded_for_people_and_can_be_asked_again_changed(collection, cora):
    study = rich_study(collection, cora, cases=24, readers=2)
    analysed(study)
    client, home = cast.client_of(cora), "/studies/pilot/explorations/"
    results = client.get("/studies/pilot/results/").text
    assert (f'"{home}">Explore<' in results, 'gallery/">Gallery<' in results) == (True, True)

    wanted = {"primary": "sensitivity", "trait": "cancer_type", "readers": ["R2"], "margin": 0.1}
    refused = ask(client, method="delong", **wanted)["id"]
    page = client.get(page_of(refused)).text
    assert (f"?like={refused}" in page, "Resume" in page) == (True, False)
    assert "for the AUC only" in client.get(home).text
    again = send(client, client.get(home, {"like": refused}), method="jackknife")
    run_job(Job.objects.latest("pk").pk)
    first, second = Exploration.objects.order_by("pk")
    assert Plan(**second.options["plan"]) == Plan(**first.options["plan"])
    assert second.options | {"plan": 0, "method": "delong"} == first.options | {"plan": 0}

    page = client.get(again["Location"])
    assert "Subgroups by cancer type." in page.text
    assert "They depend on how common cancer is" in page.text
    for words in ("cancer_type", "primary comparison", "primary endpoint", "not enriched", "A hit"):
        assert words not in page.text
    assert ">Cancer type</option>" in client.get(home).text
    assert client.get(home, {"like": 999}).status_code == 404
