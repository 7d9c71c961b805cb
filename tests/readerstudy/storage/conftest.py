import socket
from dataclasses import replace
from types import SimpleNamespace

import pytest

from readerstudy.bucket import bucket_from
from tests.conftest import missing


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    try:
        from benchmarks.seaweed import Seaweed, weed
    except ImportError:
        missing("The s3 extra")
    if not weed():
        missing("SeaweedFS (put weed on PATH)")
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def nowhere():
    """An address of the test's own that refuses connections."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


class Hosts:
    """Lets this process be one host or another of a site that keeps its files in a bucket."""

    def __init__(self, seaweed, settings, folder):
        self.client, self.settings, self.folder = seaweed.client, settings, folder
        environment = seaweed.new_bucket(versioned=True, folder="a/site")
        self.bucket = bucket_from(SimpleNamespace(ENVIRON=environment))
        self.connect()
        self.be("web")

    def connect(self, **changes):
        settings = self.settings
        settings.S3 = replace(self.bucket, **changes)
        options = {"bucket": settings.S3, "folder": "files/"}
        default = {"BACKEND": "readerstudy.s3.BucketStorage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": default}

    def be(self, host):
        self.settings.HOME = self.folder / host
        self.settings.HOME.mkdir(parents=True, exist_ok=True)

    def on_disk(self, host):
        return [path for path in (self.folder / host).rglob("*") if path.is_file()]

    def in_bucket(self, prefix=""):
        """The name of every version, as the server itself tells it."""
        root = self.bucket.prefix
        found = self.client.list_object_versions(Bucket=self.bucket.name, Prefix=root + prefix)
        return [each["Key"].removeprefix(root) for each in found.get("Versions", [])]


@pytest.fixture
def hosts(seaweed, settings, tmp_path, monkeypatch, _own_files):
    monkeypatch.setenv("no_proxy", "*")
    return Hosts(seaweed, settings, tmp_path / "hosts")
