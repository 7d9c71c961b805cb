"""mammoscreen on the site. Files that the tests make stand in for the published ones."""

import hashlib
import json
import subprocess
import sys
import threading
from argparse import ArgumentParser
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse

from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import Scope
from readerstudy.audit.verify import verify_site
from readerstudy.backup.contents import cited_files
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.runner import run_job
from scoring import registry
from scoring.actions import score_collection
from scoring.networks.mammoscreen import published
from scoring.networks.scorer import unload_models
from scoring.pretrained import actions, command, weights
from tests import cast
from tests.sites import ROOT

FILES = {"screen": b"screen" * 400_000, "crop": b"crop" * 1000}
PAGE = "/scorers/mammoscreen/"


def publish(files, folder, monkeypatch):
    for part, data in files.items():
        sha256 = hashlib.sha256(data).hexdigest()
        pinned = replace(published.WEIGHTS[part], size=len(data), sha256=sha256)
        monkeypatch.setitem(published.WEIGHTS, part, pinned)
        (folder / part).mkdir(parents=True)
        (folder / part / "model.safetensors").write_bytes(data)
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return publish(FILES, tmp_path / "weights", monkeypatch)


@pytest.fixture
def hub(folder, monkeypatch):
    """What it serves, by path."""
    served = {
        f"/{each.repository}/resolve/{each.revision}/model.safetensors": FILES[part]
        for part, each in published.WEIGHTS.items()
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in served else 403)
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        server.shutdown()


def unavailable():
    return registry.offers()["mammoscreen"].unavailable


def registrations():
    events = Scope.site().events.filter(action="weights registered")
    return [(event.actor, json.loads(event.new)["from"]) for event in events]


def test_without_its_weights_it_cannot_run_and_says_what_to_do(collection, cora):
    cast.fill(collection, normal=1)
    with pytest.raises(RefusedError, match="An administrator registers them"):
        score_collection(collection=collection, scorer="mammoscreen", by=cora)
    assert registry.offers()["mammoscreen"].trained_on == ("CBIS-DDSM", "RSNA")
    page = cast.client_of(cora).get(registry.offers()["mammoscreen"].url).text
    assert "real weights have not been tried" in page
    assert "Ask an administrator" in page


def test_an_administrator_downloads_the_weights_on_the_page(hub, ada):
    client = cast.client_of(ada)
    assert "Waiting for a worker" in client.post(PAGE + "download/", follow=True).text
    assert client.post(PAGE + "download/").status_code == 409
    assert cast.finish(actions.last_download()).done == 2
    assert "ada registered the weights" in client.get(PAGE).text
    assert (unavailable(), registrations()) == ("", [("ada", "the hub")])
    assert registry.offers()["mammoscreen"].scorer.files() == FILES


@pytest.mark.parametrize(
    ("crop", "cause"),
    [
        (None, "The hub refused ianpan/mammo-crop (HTTP 403)"),
        (b"CROP" * 1000, "not the published file"),
        (b"crop" * 999, "not the published file"),
        (b"crop" * 1001, "not the published file"),
    ],
    ids=["refused", "altered", "short", "long"],
)
def test_a_download_that_goes_wrong_registers_nothing(crop, cause, hub, ada):
    path, _ = hub.popitem()
    if crop:
        hub[path] = crop
    run_job(actions.start_download(by=ada).pk)
    assert cause in cast.client_of(ada).get(PAGE).text
    assert unavailable()
    assert not registrations()
    assert not default_storage.exists(weights.name_of(published.WEIGHTS["crop"]))


def test_the_api_cancels_a_download_under_way_and_registers_the_folder(
    hub, folder, ada, settings, monkeypatch
):
    client, address = cast.client_of(ada), reverse("api:mammoscreen_download")
    assert client.delete(address).status_code == 409
    started = client.post(address)
    assert (started.status_code, started.json()["download"]["state"]) == (202, "queued")
    progress = Claim.progress

    def cancelling(claim, stage, done, total):
        if done:
            assert client.delete(address).json()["download"]["state"] == "cancelled"
        progress(claim, stage, done, total, now=True)

    monkeypatch.setattr(Claim, "progress", cancelling)
    run_job(started.json()["download"]["id"])
    state = client.get(reverse("api:mammoscreen")).json()
    assert (state["download"]["state"], state["registered_at"]) == ("cancelled", None)

    settings.WEIGHTS_FOLDER = ""
    assert "WEIGHTS_FOLDER" in client.post(reverse("api:mammoscreen_folder")).json()["detail"]
    settings.WEIGHTS_FOLDER = str(folder)
    assert client.post(reverse("api:mammoscreen_folder")).json()["unavailable"] == ""
    assert "match their published hashes" in client.post(PAGE + "folder/", follow=True).text


def test_the_command_takes_the_hub_or_a_folder(hub, folder, db):
    parser = ArgumentParser()
    command.add_arguments(parser)
    for words in (["--download"], ["--weights", str(folder)]):
        assert (
            command.register(options=vars(parser.parse_args(words)), by=Console.current())
            == "mammoscreen"
        )
    assert {source for _, source in registrations()} == {"the hub", "a folder"}


def test_a_folder_with_other_weights_is_refused_whole(folder, ada):
    (folder / "crop" / "model.safetensors").write_bytes(b"CROP" * 1000)
    with pytest.raises(RefusedError, match="of ianpan/mammo-crop: no file there has its hash"):
        actions.register_from_folder(folder=folder, by=ada)
    with pytest.raises(RefusedError, match="is not a folder"):
        actions.register_from_folder(folder=folder / "absent", by=ada)
    assert not default_storage.exists("weights")
    assert not registrations()


def test_backup_and_verify_cover_the_weights_and_registering_mends_them(folder, ada):
    assert list(cited_files()) == []
    actions.register_from_folder(folder=folder, by=ada)
    screen, crop = (each.name for each in cited_files())
    assert list(verify_site()) == []
    default_storage.save(screen, ContentFile(b"other"))
    default_storage.delete(crop)
    altered, missing = verify_site()
    assert ("was altered" in altered, "are missing" in missing) == (True, True)
    assert unavailable()
    actions.register_from_folder(folder=folder, by=ada)
    assert (list(verify_site()), unavailable()) == ([], "")


def test_a_run_scores_with_the_stored_weights(collection, cora, ada, tmp_path, monkeypatch):
    from tests.scoring.networks import small

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(published, "BUILD", "tests.scoring.networks.small:build")
    actions.register_from_folder(folder=publish(small.files(), tmp_path, monkeypatch), by=ada)
    good, _ = cast.fill(collection, normal=1, files=True), cast.fill(collection, normal=1)
    run = score_collection(collection=collection, scorer="mammoscreen", by=cora)
    try:
        cast.finish(run.job)
    finally:
        unload_models()
    score = run.scores.get(case=good[0].code)
    assert 0 < score.score == max(score.breasts["L"], score.breasts["R"]) < 1
    assert set(score.members) == {"net0", "net1", "net2"}
    assert "A stored image is missing" in run.scores.get(score=None).failure
    assert run.identity["details"]["ianpan/mammoscreen"] == published.WEIGHTS["screen"].sha256
    assert run.runtimes.get().details["device"] == "CPU"


WITHOUT_THE_EXTRA = """
import sys
from importlib.machinery import PathFinder

class Without(PathFinder):
    absent = "torch torchvision timm safetensors huggingface_hub cv2 onnx onnxruntime".split()

    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in cls.absent else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Without
import django
django.setup()
from django.conf import settings
from django.core.management import get_commands, load_command_class
from django.urls import reverse
from readerstudy.audit.verify import verify_site
from readerstudy.backup.contents import cited_files
from readerstudy.commands import prepare_database
from readerstudy.jobs.kinds import kind_named
from tests import cast
from tests.routes import routes

prepare_database()
settings.ALLOWED_HOSTS = ["testserver"]
for name, app in get_commands().items():
    load_command_class(app, name).create_parser("readerstudy", name)
assert kind_named("download") and kind_named("export")
assert not [*verify_site(), *cited_files()]
ada = cast.person("ada", "administrator", "coordinator")
client, slug = cast.client_of(ada), cast.create_collection(name="Library", by=ada).scope.slug
for name, parameters in routes():
    if set(parameters) <= {"slug"}:
        address = reverse(name, args=[slug] * len(parameters))
        assert client.get(address).status_code < 500, name
assert ".[ai]" in client.get(reverse("scoring:mammoscreen")).text
assert ".[ai]" in client.post(reverse("api:mammoscreen_download")).json()["detail"]
"""


def test_the_site_works_without_the_ai_extra(site):
    environment = site.env | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}
    subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], env=environment, cwd=ROOT, check=True)
