"""An import's records, its privacy, and its use by runs and studies."""

import hashlib
import json
from unittest.mock import patch

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError, transaction

from cases.actions import create_collection
from cases.corrections import correct_image
from cases.imaging.facts import Box, Hanging
from cases.importing.actions import erase_links
from cases.masking import mask_image
from cases.sources import declare_sources
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.actions import resume_job
from readerstudy.jobs.runner import run_job
from scoring import registry
from scoring.actions import score_collection
from scoring.imported import actions, lists, storing
from scoring.imported.lists import Lines
from scoring.imported.options import Label, Reading
from scoring.models import ImportedScore, ResultImport
from scoring.overlap import Overlap
from studies.actions.ai import score_study
from tests import cast
from tests.scoring.imported.reports import report

TABLE = "file,x,y,width,height,score\nACC2/L_CC,10,20,6,8,7\nACC2/R_CC,,,,,1\nACC3/R_CC,,,,,2"
LINK_TABLES = {"cases.Link", "scoring.ResultImport", "scoring.ResultFile", "scoring.ResultList"}


def tables_with(*words):
    return {
        model._meta.label
        for model in apps.get_models()
        for text in [json.dumps(list(model._default_manager.values_list()), default=str)]
        if any(word in text for word in words)
    }


def test_an_import_is_a_sealed_record_of_its_file_and_label(desk):
    batch = desk.preview(TABLE, lowest=0, highest=10)
    assert not ImportedScore.objects.exists()
    desk.confirm(batch, Label("Acme two", "Acme", "2", ["RSNA"]))
    offer = registry.offers()["Acme two"]
    assert (offer.kind, offer.trained_on) == ("imported", ("RSNA",))
    event = desk.collection.scope.events.get(action="results imported")
    assert hashlib.sha256(TABLE.encode()).hexdigest() in event.new
    assert "0 to 10" in event.new
    assert not batch.staging.exists()
    assert list(verify_site()) == []
    with pytest.raises(IntegrityError), transaction.atomic():
        ImportedScore.objects.update(score=0)
    with pytest.raises(RefusedError, match="already called"):
        desk.confirm(desk.preview(TABLE), Label("Acme two", "Acme", "3"))
    other = create_collection(name="Other", by=desk.by)
    cast.fill(other, normal=1)
    with pytest.raises(RefusedError):
        score_collection(collection=other, scorer="Acme two", by=desk.by)


def test_source_identifiers_stay_out_of_records_and_go_with_the_link_table(
    desk, caplog, django_capture_on_commit_callbacks
):
    secrets = ("ANNA", "ZOE", "ACC9", "secret", "1.5.77")
    stranger = report("1.5.77", [("1.5.77.1", "L")], PatientID="ZOE")
    desk.run("patient,exam,score\nANNA,ACC2,7\nZOE,ACC9,1", stranger)
    refused = desk.preview("patient,score\nANNA,7")
    assert tables_with(*secrets) == LINK_TABLES
    assert not any(word in caplog.text for word in secrets)
    with pytest.raises(RefusedError, match="unfinished"):
        erase_links(collection=desk.collection, reason="Done", by=desk.by)
    with django_capture_on_commit_callbacks(execute=True):
        actions.discard_results(batch=refused, by=desk.by)
    erase_links(collection=desk.collection, reason="Done", by=desk.by)
    assert tables_with(*secrets) == set()
    assert list(refused.staging.parent.iterdir()) == []
    assert [line.row for line in Lines(desk.batch, "unmatched")] == [3, None]


def test_a_study_is_scored_though_its_image_was_masked_twice_and_relabelled(desk, rita):
    study = cast.opened_study(desk.collection, desk.by, [rita])
    image, why = desk.images["ACC2/L_CC"], {"reason": "Text", "by": desk.by}
    cited = image.sha256
    mask_image(image=image, regions=[Box(0, 0, 72, 30)], **why)
    desk.run(TABLE)
    mask_image(image=image, regions=[Box(0, 30, 72, 30)], **why)
    name = desk.batch.run.scorer
    cast.finish(score_study(study=study, scorer=name, by=desk.by))
    codes = dict(study.cases.values_list("code", "exam__code"))
    rows = {desk.accessions[codes[row.case]]: row for row in study.ai.run.scores.all()}
    assert {exam: row.score for exam, row in rows.items()} == {"ACC2": 7, "ACC3": 2, "ACC4": None}
    assert [mark["image"] for mark in rows["ACC2"].marks] == [cited]
    assert rows["ACC2"].breasts == {"L": 7, "R": 1}

    correct_image(image=image, side="R", view="CC", hanging=Hanging(), **why)
    run = score_collection(collection=desk.collection, scorer=name, by=desk.by)
    cast.finish(run.job)
    again = run.scores.get(case=image.exam.code)
    assert (again.score, again.breasts, again.marks[0]["image"]) == (7, {}, image.sha256)


def test_half_an_import_is_not_offered_and_resumes_without_doubling(desk, monkeypatch):
    monkeypatch.setattr(storing, "AT_ONCE", 1)
    batch, label = desk.preview(TABLE), Label("Half", "Acme", "2")
    actions.confirm_results(batch=batch, seen=batch.summary["sha256"], label=label, by=desk.by)
    with patch.object(storing.Claim, "progress", side_effect=OSError):
        run_job(batch.job_id)
    assert (batch.scores.count(), "Half" in registry.offers()) == (1, False)
    resume_job(job=batch.job, by=desk.by)
    cast.finish(batch.job)
    assert (batch.scores.count(), "Half" in registry.offers()) == (2, True)
    assert list(verify_site()) == []


def test_an_overlap_keeps_the_import_and_withholds_its_run(desk):
    declare_sources(collection=desk.collection, sources=["RSNA"], by=desk.by)
    batch = desk.confirm(desk.preview(TABLE), Label("Seen", "Acme", "2", ["rsna 2023"]))
    assert (batch.state, batch.run) == ("finished", None)
    assert "rsna" in batch.problem.lower()
    again = desk.confirm(desk.preview(TABLE), Label("Silent", "Acme", "2"))
    assert (again.run, "rsna" in again.problem.lower()) == (None, True)


def test_a_set_that_is_declared_on_importing_again_counts_for_the_earlier_run(desk):
    declare_sources(collection=desk.collection, sources=["RSNA"], by=desk.by)
    run = desk.confirm(desk.preview(TABLE)).run
    desk.confirm(desk.preview(TABLE), Label("Seen", "Acme", "2", ["RSNA"]))
    assert Overlap.of_run(run.scope, desk.collection, run).unsigned() == ["RSNA"]


def test_only_the_preview_that_was_seen_can_be_confirmed_and_only_by_a_coordinator(desk, ada):
    batch, label = desk.preview(TABLE), Label("A", "Acme", "2")
    seen = batch.summary["sha256"]
    with pytest.raises(NotAllowedError):
        actions.confirm_results(batch=batch, seen=seen, label=label, by=ada)
    actions.preview_results(batch=batch, reading=Reading(combine="mean"), by=desk.by)
    with pytest.raises(RefusedError, match="at work"):
        actions.confirm_results(batch=batch, seen=seen, label=label, by=desk.by)
    cast.finish(batch.job)
    with pytest.raises(RefusedError, match="has changed"):
        actions.confirm_results(batch=batch, seen=seen, label=label, by=desk.by)
    with pytest.raises(RefusedError, match="broke off"):
        actions.add_upload(batch=batch, name="b.csv", size=99, pieces=[b"exam"], by=desk.by)
    actions.add_upload(batch=batch, name="secret0.csv", size=4, pieces=[b"exam"], by=desk.by)
    assert (batch.files.get().size, batch.summary) == (4, None)


def test_a_long_list_is_paged_across_its_stretches(desk, monkeypatch):
    monkeypatch.setattr(lists, "STRETCH", 4)
    batch = desk.preview("\n".join(["exam,score", *(f"X{n},1" for n in range(10))]))
    lines = Lines(batch, "unmatched")
    for start in range(10):
        assert [line.row for line in lines[start : start + 5]] == [*range(2, 12)][start : start + 5]


def test_the_api_takes_a_table_to_a_finished_run(desk):
    client = cast.client_of(desk.by)
    base = "/api/v1/collections/screening/imported/"
    url = f"{base}{client.post(base).json()['id']}/"
    sent = SimpleUploadedFile("v.csv", b"Nr,Risk\nACC2,7\nACC9,1")
    table = client.post(f"{url}files/", {"file": sent}).json()["id"]

    def work(step, **body):
        answer = client.post(f"{url}{step}/", body, content_type="application/json")
        assert answer.status_code == 202, answer.json()
        cast.finish(ResultImport.objects.get().job)
        return client.get(url).json()

    assert "no column plainly" in work("preview")["problem"]
    [file] = client.get(f"{url}files/").json()["results"]
    assert [column["header"] for column in file["columns"]] == ["Nr", "Risk"]
    columns = {"Nr": "accession", "Risk": "score"}
    summary = work("preview", tables=[{"table": table, "columns": columns}])["summary"]
    assert client.get(f"{url}lines/").json()["results"][0]["identifiers"] == "ACC9"
    assert client.get(f"{url}lines/?list=unscored").json()["count"] == 3
    done = work("confirm", seen=summary["sha256"], vendor="Acme", version="2")
    run = desk.collection.scope.scoring_runs.get(pk=done["run"], scorer="Acme 2")
    cast.finish(run.job)
    assert [row.score for row in run.scores.exclude(score=None)] == [7]
    assert client.delete(url).status_code == 409
