"""An outage is told by its cause, whoever meets it."""

import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from django.contrib.sessions.models import Session

from readerstudy import outages
from readerstudy.outages import outage_of
from readerstudy.scratch import scratch_folder
from tests import cast
from tests.outages import database_away, database_error, database_full, no_room, no_space
from tests.sites import COMMAND, ROOT

PAGE = {"Accept": "text/html"}


@pytest.fixture
def closed_port():
    """Bound, so that nobody else can listen there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def error_of(work):
    try:
        work()
    except Exception as error:
        return error
    pytest.fail("It did not fail.")


def test_sqlites_own_errors_are_told_apart(tmp_path):
    def connect():
        return closing(sqlite3.connect(tmp_path / "db", timeout=0, isolation_level=None))

    with connect() as one, connect() as other:
        one.executescript("CREATE TABLE t (x); PRAGMA max_page_count=3")
        full = error_of(lambda: one.execute("INSERT INTO t VALUES (zeroblob(99999))"))
        one.execute("BEGIN IMMEDIATE")
        busy = error_of(lambda: other.execute("BEGIN IMMEDIATE"))
        mistake = error_of(lambda: one.execute("SELECT nothing_of_the_kind"))
    assert [*map(outage_of, (full, busy, mistake))] == [
        outages.DISK_FULL,
        outages.DATABASE_BUSY,
        None,
    ]
    vague = error_of(lambda: sqlite3.connect(tmp_path / "absent" / "db"))
    assert outage_of(vague) is None
    with no_room():
        assert outage_of(vague) is outages.DISK_FULL


@pytest.mark.parametrize(
    ("state", "outage"),
    [
        ("53100", outages.DATABASE_FULL),
        ("53300", outages.DATABASE_BUSY),
        ("57P01", outages.DATABASE_AWAY),
        ("57P03", outages.DATABASE_AWAY),
        ("08006", outages.DATABASE_AWAY),
        ("54000", None),
        ("23505", None),
    ],
)
def test_postgresqls_codes_are_told_apart(state, outage):
    assert outage_of(database_error(psycopg.errors.lookup(state)())) is outage


def test_an_outage_is_found_behind_the_error_that_followed_it():
    def roll_back():
        try:
            raise no_space()
        finally:
            raise KeyError from None

    assert outage_of(error_of(roll_back)) is outages.DISK_FULL


def test_a_page_and_a_program_get_the_cause_and_the_log_one_line(cora, caplog):
    person = cast.client_of(cora, raise_request_exception=False)
    program = cast.program_of(cora)
    program.raise_request_exception = False
    with database_away():
        page, answer = person.get("/", headers=PAGE), program.get("/api/v1/collections/")
    assert (page.status_code, answer.status_code, answer["Retry-After"]) == (503, 503, "5")
    assert "The database does not answer" in page.text
    assert "no-store" in page["Cache-Control"]
    assert answer.json() == {"code": "database_away", "detail": outages.DATABASE_AWAY.words}
    assert [record.exc_text or record.exc_info for record in caplog.records] == [None, None]
    assert person.get("/collections/").status_code == 200


def test_a_session_that_cannot_be_saved_is_no_bad_request_and_no_sign_out(cora):
    client = cast.client_of(cora, raise_request_exception=False)
    session = client.session
    session.pop("active_at", None)
    session.save()
    with database_full(Session._meta.db_table):
        page = client.get("/collections/", headers=PAGE)
    assert (page.status_code, "disk is full" in page.text) == (503, True)
    assert client.get("/collections/").status_code == 200


def test_any_other_error_stays_a_500(cora, monkeypatch):
    client = cast.client_of(cora, raise_request_exception=False)
    monkeypatch.setattr("readerstudy.accounts.idle.seconds_left", lambda request: 1 / 0)
    assert client.get("/", headers=PAGE).status_code == 500


def test_a_command_names_a_database_that_is_away(tmp_path, closed_port):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "readerstudy.settings",
        "READERSTUDY_HOME": str(tmp_path),
        "DATABASE_URL": f"postgres://nobody@127.0.0.1:{closed_port}/site",
    }
    ended = subprocess.run([*COMMAND, "score"], env=env, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert outages.DATABASE_AWAY.words in ended.stderr


def test_no_request_waits_for_an_absent_redis(tmp_path, closed_port):
    script = (
        "import django, kombu.utils.functional, types; django.setup()\n"
        "from readerstudy.jobs.delivery import send\n"
        "kombu.utils.functional.sleep = exit\n"
        "send(types.SimpleNamespace(pk=1, kind='import'))"
    )
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "readerstudy.settings",
        "READERSTUDY_HOME": str(tmp_path),
        "REDIS_URL": f"redis://127.0.0.1:{closed_port}",
    }
    command = [sys.executable, "-c", script]
    ended = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert (ended.returncode, "The sweep will deliver job 1" in ended.stderr) == (0, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot lock a folder")
def test_a_killed_process_leaves_its_scratch_folder_only_until_the_next(tmp_path):
    script = (
        "import sys, pathlib; from readerstudy.scratch import scratch_folder\n"
        "with scratch_folder('scoring', pathlib.Path(sys.argv[1])) as folder:\n"
        "    (folder / 'image').touch(); print(flush=True); input()"
    )
    command, pipe = [sys.executable, "-c", script, tmp_path], subprocess.PIPE
    (tmp_path / "scoring-of-someone-else").mkdir()
    (tmp_path / "scoring-of-someone-else" / "notes").touch()
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe) as owner:
        owner.stdout.readline()
        with scratch_folder("scoring", tmp_path):
            assert len(list(tmp_path.glob("*/image"))) == 1
        owner.kill()
    with scratch_folder("scoring", tmp_path):
        assert not list(tmp_path.glob("*/image"))
    assert [path.name for path in tmp_path.iterdir()] == ["scoring-of-someone-else"]
