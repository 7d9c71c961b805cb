"""Backup during reading and restore, by the real commands on real servers."""

import json
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest

from tests.cases.real_site import count, query
from tests.readerstudy.backup import in_use
from tests.sites import Site, wait_for

READS = """
    SELECT u.username, a.position, v.suspicion, v.seconds FROM studies_revision v
    JOIN studies_read r ON r.id = v.read_id JOIN studies_assignment a ON a.id = r.assignment_id
    JOIN studies_enrolment e ON e.id = a.enrolment_id JOIN accounts_user u ON u.id = e.reader_id
"""
HEADS = (
    "SELECT hash FROM audit_event WHERE id IN (SELECT max(id) FROM audit_event GROUP BY scope_id)"
)


def stored(site):
    """Every file of the data folder that is neither the database nor a cache."""
    files = {str(path.relative_to(site.home)): path for path in site.home.rglob("*")}
    passing = ("site.sqlite3", "files/display/", "files/thumbnails/", "uploads/")
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file() and not name.startswith(passing) and not name.endswith(".before-restore")
    }


def test_a_backup_made_during_reading_restores_every_read_and_people_read_on(site, tmp_path):
    secret, tokens = in_use.build(site)
    phone, out = pyotp.TOTP(secret), tmp_path / "site.backup"
    (site.home / "scorers.toml").write_text("# The site's own models.\n")
    (site.home / "uploads").mkdir()
    (site.home / "uploads" / "waiting").write_text("not yet de-identified")
    site.start()
    readers = {
        "rita": in_use.Reader(site, "rita", tokens["rita"], phone.now()),
        "ravi": in_use.Reader(site, "ravi", tokens["ravi"]),
    }
    for reader in [*readers.values()] * 3:
        reader.read_next()
    wait_for(lambda: not count(site, "jobs_job WHERE state = 'running'"))
    # With a fresh heartbeat, a worker leaves it alone.
    running = "state = 'running', finished_at = NULL, heartbeat = '2999-01-01 00:00:00'"
    query(site, f"UPDATE jobs_job SET {running} WHERE kind = 'purge'")

    def read_during(reader, backup):
        wait_for(lambda: backup.done() or list(tmp_path.glob("*.part")))
        while not backup.done() and len(reader.acknowledged) < in_use.CASES - 1:
            reader.read_next()

    before = {(n, p, p, 0.125 + p) for n, reader in readers.items() for p in reader.acknowledged}
    with ThreadPoolExecutor(3) as threads:
        backup = threads.submit(site.run, "backup", out)
        list(threads.map(read_during, readers.values(), [backup] * 2))
    made = backup.result()
    assert made.returncode == 0, made.stderr
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert count(site, "audit_event WHERE action IN ('backup begun', 'backup made')") == 2
    assert "This site has data" in site.run("restore", out).stderr
    for name in list(site.processes):
        site.stop(name)

    with Site(tmp_path / "restored") as restored:
        done = restored.run("restore", out)
        assert (done.returncode, "The site is intact." in done.stdout) == (0, True), done.stderr
        assert made.stdout.splitlines()[1] in done.stdout  # the fingerprint
        assert before <= set(query(restored, READS)) <= set(query(site, READS))
        assert stored(restored) == stored(site)
        assert len(stored(restored)) == in_use.CASES + 4  # a pointer, an archive and two keys
        assert not {"uploads", "display"} & {path.name for path in restored.home.rglob("*")}
        assert count(restored, "django_session") == 0

        restored.start()
        for name, code in (("rita", phone.at(time.time() + 30)), ("ravi", None)):
            reader = in_use.Reader(restored, name, tokens[name], code)
            position = reader.queue()["done"] + 1
            assert reader.send(f"{reader.api}cases/{position}/images/0/")[1]
            assert reader.read_next() == position
        wait_for(lambda: count(restored, "jobs_job WHERE kind = 'purge' AND state = 'done'"))
        assert restored.run("verify").returncode == 0


def test_a_site_moves_from_sqlite_to_postgresql_and_back_with_every_value(tmp_path):
    if not os.environ.get("DATABASE_URL"):
        pytest.skip("the suite is running on SQLite")
    with (
        Site(tmp_path / "first") as first,
        Site(tmp_path / "second") as second,
        Site(tmp_path / "third") as third,
    ):
        first.env["DATABASE_URL"] = third.env["DATABASE_URL"] = first.env["REDIS_URL"] = ""
        _, tokens = in_use.build(first, cases=6)
        odd = """'{"a": [1e-07, 0.1, 12345678901234567890, null], "é": "\\t\\\\ \\u2028"}'"""
        query(first, f"UPDATE cases_image SET spacing = {odd} WHERE id = 1")
        query(first, "UPDATE cases_image SET spacing = 'null' WHERE id = 2")
        query(first, "UPDATE cases_image SET spacing = NULL WHERE id = 3")
        read, heads = [], []
        for source, target in ((first, second), (second, third)):
            # The chains are begun on one database, and go on from their heads on the other.
            reader = in_use.Reader(source.start(), "ravi", tokens["ravi"])
            read += [reader.read_next(), reader.read_next()]
            assert reader.send(f"{reader.api}cases/{read[-1] + 1}/images/0/")[1]
            wait_for(lambda site=source: not count(site, "jobs_job WHERE state != 'done'"))
            for name in list(source.processes):
                source.stop(name)
            heads += [f"--head={head}" for (head,) in query(source, HEADS)]
            assert source.run("backup", tmp_path / "moving").returncode == 0
            done = target.run("restore", tmp_path / "moving")
            assert (done.returncode, "The site is intact." in done.stdout) == (0, True), done.stderr
            assert sorted(query(target, READS)) == [("ravi", p, p, 0.125 + p) for p in read]
            assert stored(target) == stored(source)
        assert (read, len(heads)) == ([1, 2, 3, 4], 6)
        assert third.run("verify", *heads).returncode == 0

        spacings = "SELECT spacing FROM cases_image WHERE id < 4 ORDER BY id"
        was, now = ([t and [json.loads(t)] for (t,) in query(s, spacings)] for s in (first, third))
        assert (now, now[1:]) == (was, [[None], None])
        events = "SELECT * FROM audit_event WHERE action NOT LIKE 'backup%' ORDER BY id"
        begun = query(first, events)
        assert query(third, events)[: len(begun)] == begun
        # Ravi has signed in since.
        others = "SELECT * FROM accounts_user WHERE username != 'ravi' ORDER BY id"
        for same in ("SELECT * FROM accounts_scope", others):
            assert query(third, same) == query(first, same)
