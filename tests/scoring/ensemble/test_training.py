"""What surrounds the learning: who and what it may learn from, its records, files and doors."""

import hashlib
import shutil
import subprocess
import sys
import threading
from datetime import date
from io import StringIO

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cases.imaging.facts import Box
from cases.models import Biopsy, Collection, Lesion, Outcome, Patient, Term
from cases.truth.actions import correct_outcome
from readerstudy.audit.verify import verify_site
from readerstudy.backup.contents import cited_files
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs import sharing
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.delivery import run_by_caller, run_delivered
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from scoring import registry
from scoring.contract import ScorerError
from scoring.models import Training
from scoring.networks import scorer
from scoring.networks.ensemble.examples import Finding
from scoring.networks.ensemble.imagenet import BACKBONES, Weights
from scoring.networks.ensemble.settings import Settings
from scoring.training import exams, files
from scoring.training.actions import start_training
from studies.actions.ai import score_study
from tests import cast
from tests.conftest import missing
from tests.scoring.ensemble.trainings import fill, scripted, start
from tests.sites import wait_for

BOX = {"x": 1, "y": 2, "width": 30, "height": 40}


@pytest.fixture
def collection(collection):
    if scorer.missing_extra():
        missing("The ai extra")
    fill(collection)
    return collection


def trained(collection, by, **settings):
    training = start(collection, by, **settings)
    with scripted():
        cast.finish(training.job)
    return Training.objects.get(pk=training.pk)


def cancelled_after(training, epochs, by):
    with scripted(lambda n: n == epochs and cancel_job(job=training.job, by=by)):
        run_job(training.job.pk)
    assert training.job.state == "cancelled"


def stored(training):
    return default_storage.listdir(f"trained/{training.pk}")[1]


def women(collection, *splits):
    return set(collection.patients.filter(split__in=splits).values_list("pk", flat=True))


def test_it_learns_only_from_eligible_exams_of_the_train_split(collection, cora):
    left_out = [*cast.fill(collection, split="test", cancer=2), *cast.fill(collection, cancer=1)]
    left_out.append(cast.add_exam(cast.add_woman(collection, "train")))
    left_out += cast.fill(collection, split="train", cancer=1)
    left_out[-1].exclusion = "technical"
    left_out[-1].save()
    aside = collection.patients.filter(split="train").earliest("pk").exams.get().images.first()
    aside.use = "aside"
    aside.save()
    training = start(collection, cora)
    with scripted() as orders:
        cast.finish(training.job)
    (order,) = orders
    seen = {film.image.id for one in (*order.train, *order.validation) for film in one.films}
    assert (len(order.train), len(order.validation), len(seen)) == (20, 10, 119)
    assert seen.isdisjoint(image.sha256 for exam in left_out for image in exam.images.all())
    offer = registry.offers()["Ours"]
    unused = {exam.patient_id for exam in left_out}
    assert offer.learned_from() == women(collection, "train", "validation") - unused
    assert offer.validated_on() == women(collection, "validation")


@pytest.mark.parametrize(("split", "outcome"), [("train", "cancer"), ("validation", "normal")])
def test_a_split_with_too_few_women_is_refused_whatever_the_test_split_has(
    collection, cora, split, outcome
):
    few = collection.patients.filter(split=split, exams__outcome__value=outcome)
    Patient.objects.filter(pk=few.first().pk).update(split="test")
    # A second exam is not a second woman.
    cast.add_exam(few.first(), outcome)
    counts = "9 with cancer and 10 without" if split == "train" else "5 with cancer and 4 without"
    with pytest.raises(RefusedError, match=f"The {split} split has too few women: {counts}"):
        start(collection, cora)
    assert Training.objects.count() == Job.objects.count() == 0


@pytest.mark.parametrize("split", ["train", "validation"])
@pytest.mark.parametrize("epoch", [0, 2])
def test_a_woman_who_has_moved_to_the_test_split_stops_it(collection, cora, split, epoch):
    training = start(collection, cora)

    def move(now):
        if now == epoch:
            Patient.objects.filter(pk=min(women(collection, split))).update(split="test")

    move(0)
    with scripted(move):
        run_job(training.job.pk)
    assert f"The {split} split no longer has 1 of the women" in training.job.error
    assert "Ours" not in registry.offers()


@pytest.mark.django_db(transaction=True)
def test_a_worker_trains_one_model_at_a_time_and_leaves_its_threads_free(collection, cora):
    with run_by_caller():
        first, second = start(collection, cora), start(collection, cora, "Next")
    waiting, go = threading.Event(), threading.Event()

    def pause(epoch):
        waiting.set()
        assert go.wait(120)

    with scripted(pause):
        try:
            # What Celery's pool calls. It must return while the model is still learning.
            run_delivered(first.job.pk)
            assert waiting.wait(120)
            run_delivered(second.job.pk)
            assert (first.job.state, second.job.state) == ("running", "queued")
        finally:
            go.set()
        wait_for(lambda: not sharing._working)
        run_delivered(second.job.pk)
        wait_for(lambda: not sharing._working)
    assert (first.job.state, second.job.state) == ("done", "done")


def test_a_study_refuses_a_model_that_learned_from_its_women(collection, cora, rita):
    trained(collection, cora)
    Patient.objects.update(split="test")
    study = cast.opened_study(collection, cora, [rita])
    with pytest.raises(RefusedError, match="Ours learned from 30 of the women"):
        score_study(study=study, scorer="Ours", by=cora)


@pytest.mark.parametrize(
    ("outcome", "lesions", "biopsies", "sides", "boxes"),
    [
        ("cancer", [], [], "", []),
        ("cancer", [("L", True), ("R", None)], [], "L", [True, None]),
        ("cancer", [("L", None), ("R", False)], [], "L", [True, False]),
        ("cancer", [("L", None), ("R", None)], [], "", [None, None]),
        ("cancer", [("L", None)], [("R", 2021)], "R", [None]),
        ("cancer", [("L", None), ("R", None)], [("R", 2021), ("L", 2030)], "R", [None, True]),
        ("cancer", [], [("R", 2021), ("L", None)], "LR", []),
        ("benign", [("L", None), ("R", True)], [], "", [False, False]),
    ],
)
def test_sides_and_boxes_are_taught_as_far_as_they_are_known(
    collection, cora, outcome, lesions, biopsies, sides, boxes
):
    exam = cast.add_exam(
        cast.add_woman(collection, "train"), outcome, date=date(2020, 6, 1), age=81
    )
    for side, malignant in lesions:
        image = exam.images.get(side=side, view="CC")
        Lesion.objects.create(exam=exam, side=side, malignant=malignant, image=image, box=BOX)
    term = Term.objects.create(collection=collection, text="idc", verdict="malignant")
    for side, year in biopsies:
        when = {"date": date(year, 1, 1)} if year else {"exam": exam}
        Biopsy.objects.create(patient=exam.patient, side=side, term=term, **when)
    (example,) = (e for e in exams.examples_of(start(collection, cora), "train") if e.age == 81)
    assert (example.cancer, example.cancer_sides) == (outcome == "cancer", set(sides))
    found = [finding for film in example.films for finding in film.findings]
    assert found == [Finding(Box(**BOX), malignant) for malignant in boxes]


def test_a_large_validation_split_is_thinned_by_the_seed(collection, monkeypatch):
    monkeypatch.setattr(exams, "MOST_VALIDATED", {True: 4, False: 2})
    monkeypatch.setattr(exams, "PART", 4)
    first, again, other = (exams.chosen(collection, "validation", seed) for seed in (1, 1, 2))
    assert sorted(exam["cancer"] for exam in first) == [False] * 2 + [True] * 4
    assert first == again != other


def test_it_resumes_from_its_checkpoint_with_the_labels_that_it_began_with(collection, cora):
    training = start(collection, cora)
    cancelled_after(training, 2, cora)
    assert "Ours" not in registry.offers()
    assert len(stored(training)) == 1
    Outcome.objects.update(value="normal")
    files.cache_of(training).mkdir(parents=True)
    resume_job(job=training.job, by=cora)
    with scripted(lambda _: files.cache_of(training).stat()) as orders:
        cast.finish(training.job)
    assert orders[0].start == b"2"
    assert sum(example.cancer for example in orders[0].train) == 10
    assert stored(training) == [hashlib.sha256(b"weights").hexdigest() + ".safetensors"]
    assert not files.cache_of(training).exists()
    actions = [event.action for event in collection.scope.events.order_by("number")]
    assert actions[-7:] == [
        *("training started", "epoch trained", "epoch trained", "training cancelled"),
        *("training resumed", "epoch trained", "model trained"),
    ]
    assert not [problem for problem in verify_site() if "stored image" not in problem]


@pytest.mark.parametrize("finished", [False, True])
def test_its_file_is_backed_up_verified_and_never_used_if_altered(collection, cora, finished):
    training = trained(collection, cora) if finished else start(collection, cora)
    if not finished:
        cancelled_after(training, 2, cora)
    (file,) = (file for file in cited_files() if file.name.startswith("trained/"))
    assert file.sha256 == hashlib.sha256(b"weights" if finished else b"2").hexdigest()
    default_storage.save(file.name, ContentFile(b"1"))
    assert [p for p in verify_site() if f"{file.name} was altered" in p]
    if finished:
        with pytest.raises(ScorerError, match="altered or removed"):
            registry.offers()["Ours"].scorer.files()
    else:
        resume_job(job=training.job, by=cora)
        run_job(training.job.pk)
        assert "altered or removed" in training.job.error


def test_a_source_counts_whether_it_was_named_before_or_after(collection, cora):
    Collection.objects.update(sources=["RSNA"])
    trained(collection, cora)
    identity = registry.offers()["Ours"].scorer.identity
    Collection.objects.update(sources=["CBIS-DDSM"])
    assert registry.offers()["Ours"].trained_on == ("RSNA", "CBIS-DDSM")
    assert registry.offers()["Ours"].scorer.identity == identity


def test_names_and_rights_are_checked(collection, cora, ada):
    start(collection, cora)
    for name, words in [(" Ours ", "taken"), ("Example detector", "taken"), ("a\0", "printable")]:
        with pytest.raises(RefusedError, match=words):
            start(collection, cora, name)
    with pytest.raises(NotAllowedError):
        start(collection, ada, "Hers")


def test_imagenet_comes_from_a_folder_or_on_request_and_only_as_published(
    collection, cora, imagenet, settings, tmp_path, monkeypatch
):
    settings.HOME, weights = tmp_path, BACKBONES["resnet18"]
    with pytest.raises(RefusedError, match="Allow the download, or put model"):
        start_training(collection=collection, name="Ours", settings=Settings(), by=cora)
    assert files.imagenet(weights, may_download=True) == imagenet

    def unreachable(_):
        raise ConnectionError

    monkeypatch.setattr(Weights, "download", unreachable)
    with pytest.raises(RefusedError, match="The hub did not give timm/resnet18"):
        files.imagenet(weights, may_download=True)
    own = tmp_path / "models/timm/resnet18.a1_in1k/model.safetensors"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"other weights")
    with pytest.raises(RefusedError, match="its SHA-256 should be"):
        files.imagenet(weights, may_download=False)
    shutil.copyfile(imagenet, own)
    assert files.imagenet(weights, may_download=False) == own


def test_a_missing_image_fails_the_real_job_with_its_cause(collection, cora, imagenet):
    training = start(collection, cora)
    run_job(training.job.pk)
    assert training.job.error == "A stored image is missing. Restore it from a backup."


def test_the_page_counts_the_women_again_only_after_a_change(collection, cora):
    client, url = cast.client_of(cora), reverse("scoring:trainings", args=["screening"])
    counted = client.get(url).context["splits"]
    with CaptureQueriesContext(connection) as asked:
        assert client.get(url).context["splits"] == counted
    assert not any("cases_outcome" in one["sql"] for one in asked)
    exam = Outcome.objects.filter(value="normal", exam__patient__split="train").first().exam
    correct_outcome(exam=exam, value="cancer", reason="A letter", by=cora)
    label, cancers, others = counted[0]
    assert client.get(url).context["splits"][0] == (label, cancers + 1, others - 1)


def test_the_page_trains_and_gives_curves_and_a_card(collection, cora):
    Collection.objects.update(synthetic=True, sources=["mini-MIAS"])
    client, url = cast.client_of(cora), reverse("scoring:trainings", args=["screening"])
    shown = {field.name: field.value() for field in client.get(url).context["form"]}
    form = shown | {"download": False, "name": "<b>Ours", "epochs": 3, "seed": 9}
    assert "Allow the download" in client.post(url, form).text
    page = client.post(url, form | {"download": "on"}).url
    assert "after the first epoch" in client.get(page).text
    assert client.get(f"{page}card.txt").status_code == 409
    assert client.get(f"{page}?epochs=0", headers={"HX-Request": "true"}).status_code == 204
    with scripted():
        cast.finish(Job.objects.get())
    part = client.get(f"{page}?epochs=0", headers={"HX-Request": "true"}).text
    assert (part.count("<polyline"), "<h1" in part) == (6, False)
    assert "&lt;b&gt;Ours" in client.get(page).text
    assert "Trained" in client.get(url).text
    card = " ".join(client.get(f"{page}card.txt").text.split())
    auc = Training.objects.get().model.aucs["ensemble"]
    for words in (
        "MODEL CARD: <b>Ours",
        "Public sources: mini-MIAS",
        "Seed: 9",
        "Epoch kept: 2 of 3",
        "Exams with cancer 10 5",
        "Lesion model 0.",
        f"Ensemble {auc['estimate']:.3f}",
        "learned from synthetic phantoms",
        "No cancer had a box",
        hashlib.sha256(b"weights").hexdigest(),
    ):
        assert words in card


def test_the_api_starts_cancels_resumes_and_reports(collection, cora):
    client, url = cast.client_of(cora), reverse("api:trainings", args=["screening"])

    def post(address, **data):
        return client.post(address, data, content_type="application/json")

    assert (
        post(url, name="Ours", split="test").json()["detail"] == "split: There is no such option."
    )
    assert set(post(url, name="Ours", rows=100, epochs=0).json()["fields"]) == {"rows", "epochs"}
    assert post(url, name="Ours").status_code == 409
    made = post(url, name="Ours", epochs=3, download=True)
    assert (made.status_code, made.json()["result"], made.json()["card"]) == (201, None, None)
    one = f"{url}{made.json()['id']}/"
    assert post(f"{one}cancel/").json()["job"]["state"] == "cancelled"
    assert post(f"{one}resume/").json()["job"]["state"] == "queued"
    with scripted():
        cast.finish(Job.objects.get())
    found = client.get(one).json()
    assert [epoch["validation_loss"] for epoch in found["epochs"]] == [0.6, 0.5, 0.6]
    assert found["card"].startswith("MODEL CARD: Ours")
    assert client.get(url).json()["results"][0]["result"]["epoch"] == 2


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("left", ["cancelled", "running"])
def test_the_command_resumes_when_it_is_run_again(collection, left):
    def train(*more):
        out = StringIO()
        call_command("train", "--collection=Screening", "--name=Ours", *more, stdout=out)
        return out.getvalue()

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(CommandError, match="Choose epochs from 1 to 500"):
        train("--epochs=0")
    with scripted(interrupt), pytest.raises(KeyboardInterrupt):
        train("--epochs=3", "--download")
    Job.objects.update(state=left)
    with pytest.raises(CommandError, match="began with --epochs 3"):
        train("--epochs=4")
    with scripted() as orders:
        assert "Epoch kept:       2 of 3" in train("--epochs=3", "--download")
        assert train().startswith("MODEL CARD")
    assert [order.start for order in orders] == [b"1"]


def test_without_the_extra_the_page_says_how_to_install_it(collection, cora, monkeypatch):
    training = trained(collection, cora)
    monkeypatch.setattr(scorer, "find_spec", lambda name: None)
    client = cast.client_of(cora)
    page = client.get(reverse("scoring:trainings", args=["screening"])).text
    assert "pip install" in page
    assert "Start training" not in page
    assert client.get(training.get_absolute_url()).status_code == 200
    assert "pip install" in registry.offers()["Ours"].unavailable
    with pytest.raises(RefusedError, match="pip install"):
        start(collection, cora, "Another")


def test_the_site_imports_nothing_of_the_extra():
    script = """
import os, sys
sys.modules.update(dict.fromkeys(["torch", "timm", "cv2", "safetensors", "huggingface_hub"]))
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import django
django.setup()
import scoring.api.training, scoring.training.views, scoring.management.commands.train
import scoring.backup, scoring.integrity, scoring.tasks
"""
    subprocess.run([sys.executable, "-c", script], check=True)
