"""A coordinator's work on a collection, by token."""

import pytest

from cases.models import Case, Term
from readerstudy.jobs import pool
from readerstudy.jobs.models import Job
from tests import cast, dicoms
from tests.cases.importing import Threads

HERE = "collections/screening/"


def finish(api, answer):
    cast.finish(Job.objects.get(pk=answer["job"]["id"]))


@pytest.fixture
def run(api, collection, monkeypatch):
    monkeypatch.setattr(pool, "Children", Threads)
    return f"{HERE}imports/{api.post(f'{HERE}imports/')['id']}/"


def test_an_import_takes_pieces_a_mapping_and_a_dry_run(api, run):
    data, files = dicoms.to_bytes(dicoms.make_dataset(seed=1)), f"{run}files/"
    whole = {"X_File_Size": str(len(data)), "X_File_Stamp": "1"}
    assert api.upload(files, "a.dcm", data[:99], **whole) == {"received": 99, "whole": False}
    assert api.upload(files, "a.dcm", data[99:], X_Offset="99", **whole)["whole"]
    api.upload(files, "broken.dcm", data[:300])
    table = api.upload(f"{run}tables/", "t.csv", b"Bild;Befund\na.dcm;Boese\n")
    assert table["fate"] == "refused"

    address = f"{run}sources/{table['id']}/mapping/"
    assert api.get(address)["columns"] == {"bild": "Bild", "befund": "Befund"}
    rules = {"bild": {"field": "file"}, "befund": {"field": "outcome", "values": {"Boese": "bad"}}}
    assert "not “bad”" in api.post(address, 409, rules=rules)["detail"]
    rules["befund"]["values"]["Boese"] = "cancer"
    assert api.post(address, rules=rules)["preview"][1][1:] == ["a.dcm", "cancer"]
    api.post(address, **api.get(address)["mapping"])

    finish(api, api.post(f"{run}start/", dry_run=True))
    assert (api.get(run)["forecast"]["exams"], api.get(HERE)["sizes"]["exams"]) == (1, 0)
    finish(api, api.post(f"{run}start/"))
    assert api.get(run)["fates"] == {"imported": 1, "refused": 1}
    assert [one["name"] for one in api.rows(files, fate="refused")] == ["broken.dcm"]
    (exam,) = api.post(f"{HERE}search/", text="a.dcm")["exams"]
    assert exam["outcome"] == "cancer"
    api.post(f"{HERE}erase-links/", reason="Done")
    assert api.post(f"{HERE}search/", text="a.dcm")["exams"] == []


def test_a_server_folder_must_lie_in_the_import_folders(api, run, settings, tmp_path):
    (tmp_path / "allowed" / "site").mkdir(parents=True)
    settings.IMPORT_FOLDERS = [tmp_path / "allowed"]
    api.post(f"{run}sources/", 409, folder=str(tmp_path))
    api.post(f"{run}sources/", folder="site")
    (source,) = api.rows(f"{run}sources/")
    api.post(f"{run}sources/{source['id']}/remove/")
    assert api.rows(f"{run}sources/") == []
    api.post(f"{run}discard/")
    assert api.get(run)["state"] == "discarded"


def test_exams_are_filtered_split_and_made_a_cohort(api, collection):
    cast.fill(collection, normal=6, cancer=4)
    assert api.get(f"{HERE}exams/", outcome="cancer")["count"] == 4
    assert len(api.rows(f"{HERE}exams/", page_size=4, page=3)) == 2
    assert api.rows(f"{HERE}exams/", outcome="benign") == []
    api.get(f"{HERE}exams/", 400, outcom="cancer")
    cancers = {"facet": "outcome", "value": "cancer", "meaning": "Cancer", "exams": 4}
    assert cancers in api.rows(f"{HERE}facets/")

    truth = api.post(f"{HERE}splits/", train=50, validation=0, test=50)
    assert (truth["splits"], truth["unsplit"]) == ({"train": 5, "test": 5}, 0)
    assert api.post(f"{HERE}truth/", window_months=9, follow_up_months=12)["window_months"] == 9
    cohort = api.post(f"{HERE}cohorts/", name="Test", weights={"cancer": 0.5})
    assert (cohort["design"]["split"], cohort["groups"]["cancer"]["weight"]) == ("test", 0.5)
    listed = api.client.get(f"/api/v1/{HERE}cohorts/{cohort['id']}/cases.csv").content
    assert (listed.count(b"cancer"), listed.count(b"normal")) == (2, 3)


def test_an_exam_is_corrected(api, collection):
    (exam,) = cast.fill(collection, normal=1, files=True)
    address = f"{HERE}exams/{exam.code}/"
    api.post(f"{address}outcome/", 400, reason="No value must not mean none")
    assert api.post(f"{address}outcome/", value="cancer", reason="Biopsy")["outcome"] == "cancer"
    before = api.get(address)["images"][0]

    def change(what, **fields):
        images = api.post(f"{address}images/{before['id']}/{what}/", reason="Seen", **fields)
        return next(image for image in images["images"] if image["id"] == before["id"])

    turned = change("correct", side="L", view="MLO", transpose=False, flip_x=True, flip_y=False)
    assert (turned["side"], turned["view"]) == ("L", "MLO")
    assert [turned["hanging"][move] for move in ("transpose", "flip_x", "flip_y")] == [0, 1, 0]
    assert change("mask", regions=[[0, 0, 9, 9]])["sha256"] != before["sha256"]
    assert [change("exclude", excluded=now)["excluded"] for now in (True, False)] == [True, False]
    seen = [image["id"] for image in api.get(address)["images"]]
    assert all(i["checked"] for i in api.post(f"{address}check/", seen=seen, reason="Ok")["images"])


def test_texts_and_terms_are_decided_all_or_none(api, collection):
    exam = cast.add_exam(cast.add_woman(collection), "normal", context="Known cancer")
    Case.objects.update(context_approved=False)
    waiting = [{"exam": exam.code, "text": "Known cancer", "risks": ["cancer"]}]
    assert api.rows(f"{HERE}contexts/") == waiting
    edited = {"exam": exam.code, "text": "Screening"}
    api.post(f"{HERE}contexts/", 409, texts=[edited, {"exam": "Enone", "text": ""}])
    assert api.rows(f"{HERE}contexts/") == waiting
    api.post(f"{HERE}contexts/", texts=[edited])
    assert Case.objects.values_list("context", "context_approved").get() == ("Screening", True)

    term = Term.objects.create(collection=collection, text="odd")
    exam.patient.biopsies.create(term=term, exam=exam)
    api.post(f"{HERE}terms/", 409, terms=[{"id": term.pk + 1, "verdict": "benign"}])
    api.post(f"{HERE}terms/", terms=[{"id": term.pk, "verdict": "benign"}])
    assert api.rows(f"{HERE}terms/")[0]["verdict"] == "benign"
    assert api.get(f"{HERE}exams/{exam.code}/")["biopsies"][0]["pathology"] == "odd"
