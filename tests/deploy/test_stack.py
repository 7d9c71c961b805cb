"""docker-compose.yml's own commands and nginx configuration, run natively."""

import hashlib
import io
import os
import random
import signal
import socket
import ssl
import zipfile
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from benchmarks.processes import BenchmarkError
from benchmarks.readers import on_site, write_exams
from benchmarks.stack import Stack
from readerstudy.certificates import self_signed
from tests.cast import DISPLAY
from tests.deploy.curl import Curl
from tests.sites import wait_for

pytestmark = pytest.mark.usefixtures("programs")

BYTES = "application/octet-stream"


def query(env, statement):
    with psycopg.connect(env["DATABASE_URL"]) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def stack(programs, tmp_path_factory):
    """Filled as under the earlier compose file, by its one role, and then brought up."""
    with Stack(tmp_path_factory.mktemp("stack"), WEB_CONCURRENCY="1") as stack:
        stack.start("database")
        earlier = stack.owner_env | {"READERSTUDY_SITE_ROLE": ""}
        stack.run("setup", env=earlier)
        stack.holds = on_site(earlier, "tests.deploy.contents.build")
        stack.events_before = query(earlier, "SELECT * FROM audit_event ORDER BY id")
        yield stack.start()


@pytest.fixture(scope="module")
def rita(stack):
    return Curl(stack).sign_in("rita")


@pytest.fixture(scope="module")
def cora(stack):
    return Curl(stack).sign_in("cora")


@pytest.fixture(scope="module")
def sitting(stack, rita):
    return rita.post(f"{stack.holds['reading']}sittings/", **DISPLAY).json()["number"]


@pytest.fixture
def case(stack, rita, sitting):
    return rita.send(stack.holds["reading"]).json()["cases"][0]


@pytest.fixture
def image(case):
    return case["current"]["images"][0]["url"]


def assert_sent_by_nginx(stack, client, path):
    """With the stored file's bytes and the site's own headers, no more and no fewer."""
    own, sent = client.past_the_proxy(path), client.send(path)
    (redirect,) = own.headers.pop("x-accel-redirect")
    stored = stack.home / "files" / redirect.removeprefix("/stored/")
    assert (own.body, stored.stat().st_mode & 0o077) == (b"", 0)
    assert (sent.status, sent.version, sent.body) == (200, "2", stored.read_bytes())
    assert sent.headers["content-length"] == [str(len(sent.body))]
    for answer in (own, sent):
        for passing in ("connection", "content-length", "date", "server"):
            answer.headers.pop(passing, None)
        for timed in {"expires", "set-cookie"} & answer.headers.keys():
            answer.headers[timed] = len(answer.headers[timed])
    assert sent.headers == own.headers
    assert "no-store" in sent.headers["cache-control"][0]
    return sent


def test_a_site_from_before_the_restricted_role_keeps_its_data(stack):
    events = query(stack.env, "SELECT * FROM audit_event ORDER BY id")
    assert events[: len(stack.events_before)] == stack.events_before != []
    assert query(stack.env, "SELECT current_user") == [("readerstudy_site",)]


def test_the_checks_for_deployment_are_clean(stack):
    assert "no issues" in stack.run("check", "--deploy", "--fail-level", "DEBUG").stdout


def test_nginx_sends_an_image_just_as_the_site_would(stack, rita, image):
    assert_sent_by_nginx(stack, rita, image)


@pytest.mark.parametrize("header", ["If-Modified-Since", "If-Unmodified-Since"])
def test_no_answer_depends_on_when_an_image_was_stored(rita, image, header):
    dates = ("Sat, 01 Jan 2000 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT")
    assert len({rita.send(image, **{header: date}).status for date in dates}) == 1


def test_a_stored_file_is_reached_only_through_its_permission(stack, rita, cora, image):
    assert (Curl(stack).send(image).status, cora.send(image).status) == (401, 404)
    (inner,) = rita.past_the_proxy(image).headers["x-accel-redirect"]
    for path in (inner, f"/{inner}", f"/static/..{inner}", "/stored/../secret-key", "/stored/"):
        assert rita.send(path).status == 404, path
    assert rita.send("/nowhere/", X_Accel_Redirect=inner).status == 404


def test_an_archive_is_checked_and_recorded_before_nginx_sends_it(stack, cora):
    path, sha256 = stack.holds["archive"], stack.holds["sha256"]
    sent = assert_sent_by_nginx(stack, cora, path)
    assert hashlib.sha256(sent.body).hexdigest() == sha256
    assert sent.headers["content-disposition"][0].startswith("attachment; filename=")
    downloads = "SELECT count(*) FROM audit_event WHERE action = 'export downloaded'"
    assert query(stack.env, downloads) == [(2,)]

    (stored,) = stack.home.rglob(f"{sha256}*")
    stored.write_bytes(sent.body[:-1])
    altered = cora.send(path)
    stored.write_bytes(sent.body)
    assert (altered.status, b"was altered" in altered.body) == (409, True)


def test_a_read_is_stored(stack, rita, sitting, case):
    answers = {"screening": 0, "forced": "4A", "suspicion": 73, "seconds": 12.5, "displayed": [0]}
    assert rita.post(f"{case['url']}read/", sitting=sitting, **answers).status == 200
    stored = query(stack.env, "SELECT forced, seconds FROM studies_revision WHERE suspicion = 73")
    assert stored == [("4A", 12.5)]


def test_a_large_upload_is_imported_by_the_worker(stack, cora, tmp_path):
    exams = write_exams(tmp_path / "exams", women=1)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("padding.bin", random.Random(1).randbytes(10**8))
        for file in exams.folder.rglob("*.dcm"):
            archive.write(file, file.relative_to(exams.folder))
    slug = cora.post("/api/v1/collections/", name="Uploaded").json()["slug"]
    imports = f"/api/v1/collections/{slug}/imports/"
    run = f"{imports}{cora.post(imports).json()['id']}/"
    upload = {"body": packed.getvalue(), "Content_Type": BYTES, "X_File_Name": "exams.zip"}

    sent = cora.send(f"{run}files/", **upload).json()
    assert sent == {"received": len(upload["body"]), "whole": True}
    job = f"/api/v1/jobs/{cora.post(f'{run}start/').json()['job']['id']}/"
    wait_for(lambda: cora.send(job).json()["finished_at"], 300)
    assert cora.send(job).json()["state"] == "done"
    assert cora.send(run).json()["fates"]["imported"] == 4


@pytest.mark.parametrize("megabytes", [2, 100])
def test_an_upload_that_is_refused_unread_gets_the_sites_own_words(stack, megabytes):
    # Over HTTP/2, some versions of curl take nginx's "send no more" for an error.
    stranger, body = Curl(stack, "--http1.1"), bytes(megabytes * 10**6)
    for _ in range(1 + 60 // megabytes):
        refusal = stranger.send("/api/v1/collections/trial/imports/1/files/", body=body, Expect="")
        assert (refusal.status, b"detail" in refusal.body) == (401, True)
    assert "upstream" not in stack.log("proxy").replace("while connecting to upstream", "")


def test_a_sign_in_records_the_clients_address_whatever_it_claims(stack):
    forged = dict.fromkeys(("X-Forwarded-For", "X-Real-IP", "Remote-Addr"), "127.0.0.9")
    Curl(stack, "--interface", "127.0.0.2").sign_in("ravi", **forged)
    recorded = "SELECT * FROM audit_event WHERE action = 'signed in' AND subject = 'ravi'"
    (event,) = map(str, query(stack.env, recorded))
    assert ("127.0.0.2" in event, "127.0.0.9" in event) == (True, False)


def test_plain_http_is_sent_to_the_sites_address(stack):
    answer = Curl(stack, "--http1.1").send("/read/", url=stack.url.replace("https", "http"))
    assert (answer.status, answer.headers["location"]) == (308, [f"{stack.url}/"])


def test_no_log_holds_a_link_a_search_or_a_row(stack, cora):
    secret = "marker-of-what-is-private"
    paths = [f"/invitation/{secret}/", f"/collections/trial/?q={secret}", f"/?{secret}"]
    for path in (*paths, f"/{secret}", f"/api/v1/reading/{secret}/"):
        cora.send(path, Referer=f"{stack.url}/{secret}/", User_Agent=secret)
    with pytest.raises(psycopg.errors.NotNullViolation, match=secret):
        query(stack.env, f"INSERT INTO django_session (session_key) VALUES ('{secret}')")
    # With the site away, nginx has an error to log.
    web = stack.place("web", "/sockets/web")
    away = web.rename(web.with_name("away"))
    failed = cora.send(paths[0], Referer=f"{stack.url}/{secret}/")
    away.rename(web)
    assert failed.status == 502
    wait_for(lambda: "127.0.0.1 GET /invitation HTTP/2.0 502" in stack.log("proxy"))
    assert "failed (2: No such file or directory)" in stack.log("proxy")
    wait_for(lambda: "violates not-null constraint" in stack.log("database"))
    assert [name for name in stack.services if secret in stack.log(name)] == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE studies_revision SET suspicion = 0",
        "DELETE FROM audit_event",
        "TRUNCATE audit_event CASCADE",
        "TRUNCATE django_session",
        "ALTER TABLE audit_event DISABLE TRIGGER USER",
        "DROP TRIGGER audit_event_no_update ON audit_event",
        "DROP TABLE studies_revision CASCADE",
        "DROP FUNCTION refuse_change CASCADE",
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS ''",
        "CREATE TRIGGER t BEFORE INSERT ON audit_event EXECUTE FUNCTION refuse_change()",
        "CREATE TABLE other (id int)",
        "DROP SCHEMA public CASCADE",
        "DELETE FROM django_migrations",
        "SELECT setval('audit_event_id_seq', 1)",
        "SET session_replication_role = replica",
        "SET ROLE readerstudy",
    ],
)
def test_the_sites_role_cannot_alter_records_or_their_protection(stack, statement):
    with pytest.raises(InsufficientPrivilege):
        query(stack.env, statement)


def test_the_sites_role_may_change_no_table_that_a_trigger_guards(stack):
    rights = query(
        stack.env,
        "SELECT DISTINCT has_table_privilege(tgrelid, 'UPDATE, DELETE, TRUNCATE, TRIGGER') "
        "FROM pg_trigger WHERE NOT tgisinternal",
    )
    assert rights == [(False,)]


def test_only_the_owner_puts_a_trigger_back_and_takes_surplus_rights_away(stack):
    query(stack.owner_env, "ALTER TABLE audit_event DISABLE TRIGGER audit_event_no_delete")
    query(stack.owner_env, "GRANT DELETE ON audit_event TO readerstudy_site")
    refused = stack.run("setup", check=False)
    stack.setup()
    assert refused.returncode == 1
    assert "only the database's owner can put back the missing triggers" in refused.stderr
    assert query(stack.env, "SELECT 1 FROM audit_event WHERE action = 'protection restored'")
    assert query(stack.env, "SELECT has_table_privilege('audit_event', 'DELETE')") == [(False,)]


def test_a_command_that_would_migrate_asks_for_the_owner(stack):
    rename = "UPDATE django_migrations SET app = '{}' WHERE app = '{}'"
    query(stack.owner_env, rename.format("hidden", "sessions"))
    refused = stack.run("export", "done", stack.folder / "done.zip", check=False)
    query(stack.owner_env, rename.format("sessions", "hidden"))
    assert refused.stderr == (
        "CommandError: The role readerstudy_site is restricted, and only the database's owner can "
        "bring it up to this version. Run `readerstudy setup` as the owner first.\n"
    )


@pytest.mark.parametrize(
    ("variable", "told"),
    [("READERSTUDY_SITE_ROLE", "owner's powers"), ("READERSTUDY_SITE_ROLE_PASSWORD", "owner's.")],
)
def test_the_site_is_never_given_the_owners_name_or_password(stack, variable, told):
    value = stack.variables["POSTGRES_PASSWORD"] if "PASSWORD" in variable else "readerstudy"
    refused = stack.run("setup", env=stack.owner_env | {variable: value}, check=False)
    assert (refused.returncode, told in refused.stderr) == (1, True)


def test_the_sites_role_backs_up_and_only_the_owner_restores(stack, tmp_path):
    reads = "SELECT * FROM studies_revision ORDER BY id"
    stack.run("backup", out := tmp_path / "site.backup")
    with Stack(tmp_path / "new") as new:
        new.start("database").setup()
        refused = new.run("restore", out, check=False)
        assert "only the database's owner can restore a backup" in refused.stderr
        new.run("restore", out, env=new.owner_env)
        assert "The site is intact" in new.run("verify").stdout
        assert query(new.env, reads) == query(stack.env, reads) != []


def test_a_supplied_certificate_is_checked_served_and_renewed(tmp_path):
    (folder := tmp_path / "supplied").mkdir()

    def supply(host):
        pair = self_signed(host, datetime.now(UTC) + timedelta(days=90)).decode()
        key, begin, rest = pair.partition("-----BEGIN CERTIFICATE-----")
        (folder / "key.pem").write_text(key)
        (folder / "chain.pem").write_text(begin + rest)
        return ssl.PEM_cert_to_DER_cert(begin + rest)

    def served():
        return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", port)))

    with Stack(tmp_path / "stack", READERSTUDY_CERTIFICATES=str(folder)) as stack:
        port = stack.ports[8443]
        supply("elsewhere.example.org")
        with pytest.raises(BenchmarkError, match=r"is not for 127\.0\.0\.1"):
            stack.start("proxy")
        first = supply("127.0.0.1")
        stack.start("proxy")
        assert served() == first

        renewed = supply("127.0.0.1")
        os.kill(stack.pids("proxy")[0], signal.SIGHUP)
        wait_for(lambda: served() == renewed)
        stack.stop("proxy")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_only_a_named_proxy_in_front_may_say_who_the_client_is(tmp_path):
    with Stack(tmp_path, READERSTUDY_TRUSTED_PROXY="127.0.0.2") as stack:
        stack.start("proxy")
        for source, area in (("127.0.0.2", "/trusted"), ("127.0.0.3", "/other")):
            Curl(stack, "--interface", source).send(area, X_Forwarded_For="127.0.0.8, 127.0.0.9")
        for line in ("127.0.0.9 GET /trusted", "127.0.0.3 GET /other"):
            wait_for(lambda line=line: line in stack.log("proxy"))
