"""What one host takes in, another works on. This process plays each in turn."""

import hashlib
import io
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from cases import store
from cases.importing import actions, job, staging
from cases.importing.uploads import Upload, add_piece
from cases.models import Image
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import resume_job
from readerstudy.jobs.runner import run_job
from readerstudy.jobs.sweep import swept
from readerstudy.outages import OutageError
from scoring.imported import actions as results
from scoring.imported.options import Label, Reading
from scoring.training import files
from tests.cases.importing import no_processes  # noqa: F401
from tests.cast import finish
from tests.dicoms import dicom_bytes

pytestmark = pytest.mark.usefixtures("no_processes")


@pytest.fixture
def run(hosts, collection, cora):
    return actions.open_import(collection=collection, by=cora)


@pytest.fixture
def upload(run, cora):
    def add(name, data, start=0, end=None):
        piece = io.BytesIO(data[start:end]).read
        whole = Upload(name, len(data), "stamp")
        return add_piece(run=run, upload=whole, offset=start, read=piece, by=cora)

    return add


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def sweep(monkeypatch):
    monkeypatch.setattr(staging, "TIDY_SECONDS", 0)
    swept.send(None)


def test_uploads_reach_any_worker_and_no_host_keeps_one(
    hosts, run, upload, cora, committed, monkeypatch
):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("b.dcm", dicom_bytes(PatientID="B"))
    upload("a.dcm", dicom_bytes(PatientID="A"))
    upload("more.zip", zipped.getvalue(), end=100)
    upload("more.zip", zipped.getvalue(), start=100)
    upload("never whole.dcm", dicom_bytes(PatientID="C"), end=100)
    assert (len(hosts.in_bucket("uploads/")), len(hosts.on_disk("web"))) == (2, 1)

    actions.launch_import(run=run, dry_run=True, by=cora)
    hosts.be("first")
    finish(run.job)
    hosts.be("web")
    with committed():
        actions.launch_import(run=run, by=cora)
    hosts.be("second")
    finish(run.job)

    assert Image.objects.count() == len(hosts.in_bucket()) == 2
    assert hosts.on_disk("web") == hosts.on_disk("second") == [] != hosts.on_disk("first")
    hosts.be("first")
    sweep(monkeypatch)
    assert hosts.on_disk("first") == []


def test_an_upload_and_its_import_outlast_an_outage(hosts, run, upload, cora, nowhere):
    data = dicom_bytes()
    hosts.connect(endpoint=nowhere)
    with pytest.raises(OutageError):
        upload("a.dcm", data)
    hosts.connect()
    assert upload("a.dcm", data, end=0) == len(data)
    actions.launch_import(run=run, by=cora)
    hosts.be("worker")
    hosts.connect(endpoint=nowhere)
    run_job(run.job.pk, patient=True)
    hosts.connect()
    finish(run.job)
    assert list(run.links.values_list("fate", flat=True)) == ["imported"]


def test_discarding_removes_what_a_stopped_worker_had_saved(
    hosts, run, upload, cora, committed, monkeypatch
):
    upload("a.dcm", dicom_bytes())
    actions.launch_import(run=run, by=cora)
    hosts.be("worker")
    monkeypatch.setattr(job.ImportJob, "_commit", None)
    run_job(run.job.pk)
    assert len(hosts.in_bucket("files/images/")) == 1
    # What a killed web server leaves of a large zip.
    key = f"{hosts.bucket.prefix}uploads/{run.uid.hex}/large"
    hosts.client.create_multipart_upload(Bucket=hosts.bucket.name, Key=key)
    hosts.be("web")
    with committed():
        actions.discard_import(run=run, by=cora)
    assert hosts.in_bucket() == hosts.on_disk("web") == []
    assert not hosts.client.list_multipart_uploads(Bucket=hosts.bucket.name).get("Uploads")


def test_a_worker_without_the_import_folder_says_so_and_refuses_no_file(
    hosts, run, cora, settings, tmp_path
):
    (folder := tmp_path / "inbox" / "exams").mkdir(parents=True)
    (folder / "a.dcm").write_bytes(dicom_bytes())
    settings.IMPORT_FOLDERS = [folder.parent]
    actions.add_folder(run=run, folder="exams", by=cora)
    actions.launch_import(run=run, by=cora)
    folder.rename(tmp_path / "unmounted")
    run_job(run.job.pk)
    run.job.refresh_from_db()
    assert "does not find a server folder" in run.job.error
    (tmp_path / "unmounted").rename(folder)
    resume_job(job=run.job, by=cora)
    finish(run.job)
    assert store.load(Image.objects.get().sha256)


def test_a_vendors_results_are_previewed_and_stored_by_different_workers(
    hosts, run, upload, collection, cora, monkeypatch
):
    upload("a.dcm", dicom_bytes())
    finish(actions.launch_import(run=run, by=cora).job)
    batch, table = results.open_results(collection=collection, by=cora), b"file,score\na.dcm,7\n"
    results.add_upload(batch=batch, name="v.csv", size=len(table), pieces=[table], by=cora)
    results.preview_results(batch=batch, reading=Reading(), by=cora)
    hosts.be("first")
    finish(batch.job)
    batch.refresh_from_db()
    label = Label("Acme", "Acme", "1")
    results.confirm_results(batch=batch, seen=batch.summary["sha256"], label=label, by=cora)
    hosts.be("second")
    finish(batch.job)

    assert batch.scores.get().score == 7
    hosts.be("first")
    sweep(monkeypatch)
    assert hosts.in_bucket("uploads/") == hosts.on_disk("") == []


def test_imagenet_weights_that_were_put_on_the_web_server_reach_a_worker(hosts):
    sha256 = hashlib.sha256(b"weights").hexdigest()
    weights = SimpleNamespace(repository="timm/x", revision="1", sha256=sha256)
    weights.is_in = lambda path: hashlib.sha256(path.read_bytes()).hexdigest() == sha256
    (path := files.imagenet_path(weights)).parent.mkdir(parents=True)
    path.write_bytes(b"others")
    with pytest.raises(RefusedError, match="is not revision"):
        files.require_imagenet(weights, may_download=False)
    path.write_bytes(b"weights")
    files.require_imagenet(weights, may_download=False)
    shutil.rmtree(hosts.folder / "web")
    hosts.be("worker")
    assert files.imagenet(weights, may_download=False).read_bytes() == b"weights"
