import json
import sys
from unittest.mock import patch

import pytest

from cases import store
from readerstudy.audit.verify import verify_site
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.runner import run_job
from scoring.contract import CaseFailure
from scoring.external import ExternalScorer
from scoring.models import Score
from studies.actions.ai import score_study
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.readers import add_reader
from studies.sampling import Design
from tests import cast

# Scores each case by its number of images, keeps its manifests, and fails while told to.
SCRIPT = """
import json, pathlib, sys
source, output, notes = map(pathlib.Path, sys.argv[1:])
manifest = (source / "manifest.json").read_text()
if (notes / "fail").exists() and list(notes.glob("*.json")):
    sys.exit("out of <memory>")
(notes / f"{len(list(notes.glob('*.json')))}.json").write_text(manifest)
rows = [f"{c['case']},{len(c['images'])}" for c in json.loads(manifest)["cases"]]
(output / "cases.csv").write_text("\\n".join(["case,score", *rows]))
"""


@pytest.fixture
def notes(settings, tmp_path):
    """Declares the scorer "Counter", and gives the folder in which it keeps what it was sent."""
    settings.HOME = tmp_path
    (tmp_path / "model.py").write_text(SCRIPT)
    (tmp_path / "notes").mkdir()
    command = [sys.executable, tmp_path / "model.py", "{input}", "{output}", tmp_path / "notes"]
    declared = (
        f"[Counter]\nversion = '2'\nbatch_size = 4\ncommand = {json.dumps([*map(str, command)])}"
    )
    (tmp_path / "scorers.toml").write_text(declared)
    return tmp_path / "notes"


def test_the_example_detector_scores_every_case_from_its_pixels(study, cora):
    cast.finish(score_study(study=study, scorer="Example detector", by=cora))
    scores = Score.objects.all()
    assert {score.case for score in scores} == set(study.cases.values_list("code", flat=True))
    assert all(0 <= s.score <= 1 and set(s.breasts) == {"L", "R"} for s in scores)
    assert list(verify_site()) == []


def test_a_declared_command_gets_images_and_age_and_never_labels(study, cora, notes):
    cast.finish(score_study(study=study, scorer="Counter", threshold=0.5, by=cora))
    sent = [case for path in notes.iterdir() for case in json.loads(path.read_text())["cases"]]
    assert [sorted(case) for case in sent] == [["age", "case", "images"]] * 6
    assert not any(word in str(sent) for word in ("cancer", "normal", "benign", "C000"))
    assert list(Score.objects.values_list("score", flat=True)) == [4] * 6
    assert study.attached_runs.get().threshold == 0.5


def test_a_failed_run_keeps_its_batches_shows_its_log_and_resumes(study, cora, notes):
    (notes / "fail").touch()
    job = score_study(study=study, scorer="Counter", by=cora)
    run_job(job.pk)
    page = cast.client_of(cora).get("/studies/pilot/ai/").text
    assert all(text in page for text in ("exit code 1", "out of &lt;memory&gt;", "4 of 6"))
    (notes / "fail").unlink()
    resume_job(job=job, by=cora)
    cast.finish(job)
    assert Score.objects.count() == 6
    assert len(list(notes.iterdir())) == 2


def test_one_run_never_mixes_two_models(study, cora, notes):
    job = score_study(study=study, scorer="Counter", by=cora)
    (notes.parent / "model.py").write_text(SCRIPT + "# retrained")
    run_job(job.pk)
    job.refresh_from_db()
    assert "has changed since this run began" in job.error
    assert not Score.objects.exists()


def test_a_damaged_image_fails_its_own_case_and_no_other(study, cora, notes):
    store.save(study.cases.earliest("code").exams[0]["images"][0]["sha256"], b"other bytes")
    job = score_study(study=study, scorer="Counter", by=cora)
    run_job(job.pk)
    job.refresh_from_db()
    (failed,) = Score.objects.filter(score=None)
    assert (job.state, failed.case) == ("done", study.cases.earliest("code").code)
    assert "stored image was altered" in failed.failure


@pytest.mark.parametrize("text", ["[A", "A = 1", "[A]\ncommand = 'run {input} {output}'"])
def test_a_faulty_declaration_is_named(study, cora, notes, text):
    (notes.parent / "scorers.toml").write_text(text)
    with pytest.raises(RefusedError, match=r"scorers\.toml needs mending"):
        score_study(study=study, scorer="A", by=cora)


def test_a_running_score_blocks_a_second_one_and_the_lock(study, cora):
    score_study(study=study, scorer="Example detector", by=cora)
    with pytest.raises(RefusedError, match="already scoring"):
        score_study(study=study, scorer="Example detector", by=cora)
    with pytest.raises(RefusedError, match="still scoring"):
        cast.lock(study, cora, "Out of time")


def test_an_unfinished_run_blocks_the_lock_and_adds_no_score_after_it(study, cora):
    job = score_study(study=study, scorer="Example detector", by=cora)
    cancel_job(job=job, by=cora)
    with pytest.raises(RefusedError, match="run is unfinished"):
        cast.lock(study, cora, "Out of time")
    cast.client_of(cora).post("/studies/pilot/ai/none/")
    cast.lock(study, cora, "Out of time")
    with pytest.raises(RefusedError, match="locked"):
        resume_job(job=job, by=cora)


def test_the_checklist_follows_the_chosen_run_and_not_the_latest(study, cora, notes):
    good = cast.finish(score_study(study=study, scorer="Counter", by=cora))
    cancel_job(job=score_study(study=study, scorer="Example detector", by=cora), by=cora)
    client = cast.client_of(cora)
    assert "was cancelled" in client.get("/studies/pilot/").text
    client.post(f"/studies/pilot/ai/{good.subject_id}/", {"threshold": ""})
    assert "was cancelled" not in client.get("/studies/pilot/").text


def test_the_release_says_what_it_freezes_and_takes_only_the_run_that_was_shown(draft, cora, rita):
    def all_but_one(_, cases, **more):
        return [CaseFailure(c.id, "Blank") if c.id == "C0001" else cast.ai_says(c) for c in cases]

    cast.fill(draft.collection, normal=2, cancer=1)
    edit_draft(study=draft, design="sequential", scorer="Example detector", threshold=0.5, by=cora)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    add_reader(study=draft, reader=rita, by=cora)
    open_study(study=draft, by=cora)
    client, path = cast.client_of(cora), "/studies/draft/ai/"
    assert "Release the AI" not in client.get(path).text
    with patch.object(ExternalScorer, "score", all_but_one):
        cast.finish(draft.ai.run.job)
    assert client.get("/studies/draft/").context["list"].next == "release"
    page = client.get(path)
    assert "failed on 1 of 3 cases" in page.text
    assert "the threshold of 0.5" in page.text

    client.post(f"{path}{draft.ai.run_id}/", {"threshold": "0.7"})
    stale = client.post(f"{path}release/", {"seen": page.context["attached"].pk})
    assert "changed after that page" in stale.text
    client.post(f"{path}release/", {"seen": draft.ai.pk})
    assert draft.release.threshold == 0.7
    assert client.get("/studies/draft/").context["list"].next == "reading"
    assert "Set the threshold" not in client.get(path).text
    assert "no longer change" in client.post(path, {"scorer": "Example detector"}).text
