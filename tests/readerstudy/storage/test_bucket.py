"""The promises of the storage, in a real bucket that keeps every version."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from cases import displays, store
from cases.imaging.facts import Box
from cases.masking import mask_image
from cases.models import Image
from cases.thumbnails import thumbnail
from readerstudy.audit.verify import verify_site
from readerstudy.jobs.runner import run_job
from readerstudy.outages import OutageError
from scoring.actions import score_collection
from tests import cast

DATA = bytes(range(256)) * 40
SHA256 = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def image(hosts, collection):
    cast.add_exam(cast.add_woman(collection), "normal", files=True)
    return Image.objects.order_by("pk").first()


@pytest.mark.parametrize("large", [2**26, 1000])
def test_a_file_is_whole_or_absent(hosts, monkeypatch, large):
    class Failing(ContentFile):
        def read(self, *_):
            raise OSError("the source broke off")

    monkeypatch.setattr("readerstudy.s3.LARGE_BYTES", large)
    default_storage.save("a/b", ContentFile(DATA))
    for name in ("a/b", "a/c"):
        with pytest.raises(OSError, match="broke off"):
            default_storage.save(name, Failing(DATA))
    with default_storage.open("a/b") as file:
        assert (file.size, file.read()) == (len(DATA), DATA)
    assert [default_storage.exists(name) for name in ("a/b", "a/c", "a")] == [True, False, False]
    assert hosts.in_bucket() == ["files/a/b"]
    with pytest.raises(NotImplementedError):
        default_storage.url("a/b")


def test_a_missing_or_altered_image_is_found_before_it_is_decoded(image):
    store.save(image.sha256, store.load(image.sha256)[:-2])
    with pytest.raises(store.DamagedImageError, match="altered"):
        displays.display_response(image.sha256)
    store.remove(image.sha256)
    with pytest.raises(store.DamagedImageError, match="missing"):
        store.load(image.sha256)
    assert len(list(verify_site())) == 1


def test_masking_destroys_every_version_of_the_original_and_its_caches(hosts, image, cora):
    old = image.sha256
    store.save(old, store.load(old))
    displays.display_response(old)
    thumbnail(old, "small")
    # As someone who clears the cache would: the file is hidden, and still there.
    hidden = f"{hosts.bucket.prefix}files/{displays.name_of(old, preview=True)}"
    hosts.client.delete_object(Bucket=hosts.bucket.name, Key=hidden)
    assert sum(old in name for name in hosts.in_bucket()) == 5

    mask_image(image=image, regions=[Box(0, 0, 72, 40)], reason="A name", by=cora)
    hosts.be("worker")
    cast.finish(image.exam.patient.collection.scope.jobs.get(kind="purge"))

    assert [name for name in hosts.in_bucket() if old in name] == [f"files/{store.pointer_of(old)}"]
    assert list(verify_site()) == []
    hosts.client.put_object(Bucket=hosts.bucket.name, Key=hidden, Body=b"pixels")
    hosts.client.delete_object(Bucket=hosts.bucket.name, Key=hidden)
    assert ["still holds pixels" in problem for problem in verify_site()] == [True]


def test_a_bucket_that_forbids_deleting_is_refused(hosts):
    default_storage.try_out()
    assert hosts.in_bucket() == []
    locked = {"Bucket": f"{hosts.bucket.name}-locked"}
    hosts.client.create_bucket(**locked, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    lock = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    hosts.client.put_object_lock_configuration(**locked, ObjectLockConfiguration=lock)
    hosts.connect(name=locked["Bucket"])
    with pytest.raises(OutageError, match="object lock"):
        default_storage.try_out()


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"name": "misspelt"}, "no such bucket"),
        ({"access_key": "other"}, "refuses READERSTUDY_S3_ACCESS_KEY"),
        ({"secret_key": "other"}, "or READERSTUDY_S3_SECRET_KEY"),
    ],
)
def test_a_wrong_setting_is_named_and_never_taken_for_a_missing_image(hosts, wrong, words):
    store.save(SHA256, DATA)
    hosts.connect(**wrong)
    for ask in (store.load, store.remove, default_storage.exists, default_storage.listdir):
        with pytest.raises(OutageError, match=words):
            ask(SHA256)


@pytest.mark.parametrize(("status", "length"), [(404, 4), (503, 4), (200, 64)])
def test_a_proxys_error_page_or_half_an_answer_is_an_outage(hosts, status, length):
    class Broken(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(b"oops")

    with HTTPServer(("127.0.0.1", 0), Broken) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hosts.connect(endpoint=f"http://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(OutageError):
                store.load(SHA256)
            with pytest.raises(OutageError), default_storage.streaming("a") as stream:
                io.BytesIO().writelines(stream.chunks())
        finally:
            server.shutdown()


def test_in_an_outage_a_reader_is_told_to_wait_and_learns_nothing_of_the_bucket(
    hosts, image, collection, cora, rita, nowhere
):
    cast.add_exam(cast.add_woman(collection), "cancer", files=True)
    study = cast.opened_study(collection, cora, [rita])
    cast.sit(study, rita)
    client = cast.client_of(rita, raise_request_exception=False)
    url = f"/api/v1/reading/{study.enrolments.get().token}/cases/1/images/0/"
    served = client.get(url)
    hosts.connect(endpoint=nowhere)
    refused = client.get(url)

    assert (served.status_code, refused.status_code) == (200, 503)
    assert client.get("/health/ready").status_code == 503
    said = f"{served.headers} {refused.headers} {refused.text}"
    assert not [word for word in (hosts.bucket.name, "127.0.0.1", "display/") if word in said]
    hosts.connect()
    assert client.get(url).getvalue() == served.getvalue() != b""


def test_in_an_outage_a_run_waits_and_fails_no_case(hosts, image, collection, cora, nowhere):
    run = score_collection(collection=collection, scorer="Example detector", by=cora)
    hosts.connect(endpoint=nowhere)
    run_job(run.job.pk, patient=True)
    run.job.refresh_from_db()
    assert (run.job.state, run.scores.count()) == ("queued", 0)
    assert "does not answer" in run.job.outage
    hosts.connect()
    cast.finish(run.job)
    assert run.scores.get().score is not None
