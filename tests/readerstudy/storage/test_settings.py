"""Settings that are missing, wrong, or not the site's."""

from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from readerstudy import bucket
from readerstudy.backup.making import make_backup
from readerstudy.errors import RefusedError
from readerstudy.home import secret_key
from tests.cast import CONSOLE

GOOD = {"URL": "https://s3.example.org/study", "ACCESS_KEY": "a", "SECRET_KEY": "$hush"}


@pytest.fixture
def read(monkeypatch):
    monkeypatch.setattr(bucket, "find_spec", lambda name: True)

    def read(**changes):
        given = {f"READERSTUDY_S3_{name}": value for name, value in (GOOD | changes).items()}
        return bucket.bucket_from(SimpleNamespace(ENVIRON=given))

    return read


def test_one_address_gives_the_endpoint_the_bucket_and_the_folder(read):
    found = read(URL="http://store:8333/study/a/b/")
    assert (found.endpoint, found.name, found.prefix) == ("http://store:8333", "study", "a/b/")
    assert (read().prefix, read().secret_key) == ("", "$hush")
    assert "hush" not in f"{found} {found!r}"
    assert read(URL="", ACCESS_KEY="", SECRET_KEY="") is None


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"URL": "s3://study/folder"}, "must be https://HOST/BUCKET"),
        ({"URL": "https://study.s3.example.org/"}, "must be"),
        ({"URL": "https://a:hush@s3.example.org/study"}, "must be"),
        ({"URL": "https://s3.example.org/study/../other"}, "must be"),
        ({"URL": ""}, "URL is not set"),
        ({"ACCESS_KEY": ""}, "needs READERSTUDY_S3_ACCESS_KEY"),
        ({"SECRET_KEY": " "}, "and READERSTUDY_S3_SECRET_KEY"),
        ({"CA": "absent.pem"}, "not a file"),
    ],
)
def test_a_wrong_setting_is_named(read, wrong, words):
    with pytest.raises(ValueError, match=words) as refusal:
        read(**wrong)
    assert "hush" not in str(refusal.value)


def test_the_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setattr(bucket, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match="needs the s3 extra"):
        read()


def test_a_key_from_the_environment_is_not_written_down_and_must_be_long(tmp_path, monkeypatch):
    monkeypatch.setenv("READERSTUDY_SECRET_KEY", "k" * 50 + "\n")
    assert (secret_key(tmp_path / "home"), list((tmp_path / "home").iterdir())) == ("k" * 50, [])
    monkeypatch.setenv("READERSTUDY_SECRET_KEY", "changeme")
    with pytest.raises(ValueError, match="50 characters"):
        secret_key(tmp_path / "home")


@pytest.fixture
def settled(transactional_db, cora, settings, tmp_path, monkeypatch):
    """A site on disk that was set up. Gives the workers that have started."""
    settings.HOME, settings.REDIS_URL, started = tmp_path, "unused", []
    worker = "readerstudy.management.commands.worker.run_worker"
    monkeypatch.setattr(worker, lambda **options: started.append(options))
    call_command("setup")
    return started


def test_another_key_stops_a_worker_and_a_backup_until_it_is_adopted(settled, settings, tmp_path):
    settings.SECRET_KEY = "another"
    for command in ("worker", "setup"):
        with pytest.raises(CommandError, match="secret key here is not the site's"):
            call_command(command)
    with pytest.raises(RefusedError, match="secret key here is not the site's"):
        make_backup(out=tmp_path / "site.backup", by=CONSOLE)
    assert not settled
    call_command("setup", "--adopt")
    call_command("worker")
    assert settled


def test_another_storage_stops_every_command(settled, settings, read, tmp_path):
    settings.HOME = tmp_path / "a disk of its own"
    with pytest.raises(CommandError, match="A worker shares that folder"):
        call_command("worker")
    settings.S3 = read()
    for command in (["worker"], ["setup"], ["verify"], ["import_cases", "x", "--collection", "y"]):
        with pytest.raises(CommandError, match="this process would use the bucket study"):
            call_command(*command)
    assert not settled
