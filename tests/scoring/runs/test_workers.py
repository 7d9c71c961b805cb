"""Real Celery workers share a run, on PostgreSQL and Redis, and one of them is killed."""

import json
import os
import sys
from collections import Counter

import psycopg
import pytest

from tests import dicoms
from tests.sites import COMMAND, wait_for

CASES = 8
# Notes which worker started it, and waits until it is let go. The score is the woman's age.
SCRIPT = """
import json, os, pathlib, sys, time
source, output, notes = map(pathlib.Path, sys.argv[1:])
cases, worker = json.loads((source / "manifest.json").read_text())["cases"], os.getppid()
(notes / f"{worker}-{cases[0]['age']}.call").touch()
while not (notes / "go").exists() and os.getppid() == worker:
    time.sleep(0.05)
rows = [f"{case['case']},{case['age']}" for case in cases]
(output / "cases.csv").write_text("\\n".join(["case,score", *rows]))
"""


@pytest.mark.skipif(not os.environ.get("REDIS_URL"), reason="it needs PostgreSQL and Redis")
def test_workers_share_a_run_and_a_killed_one_loses_and_doubles_nothing(site, tmp_path):
    source, notes, rows = tmp_path / "source", tmp_path / "notes", ["file,patient,age"]
    source.mkdir(), notes.mkdir()
    for n in range(CASES):
        made = dicoms.make_dataset(seed=n)
        made.PatientID, made.PatientAge = f"p{n}", f"05{n}Y"
        (source / f"{n}.dcm").write_bytes(dicoms.to_bytes(made))
        rows.append(f"{n}.dcm,p{n},5{n}")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    imported = site.run("import_cases", source, "--collection", "C", "--table", tmp_path / "t.csv")
    assert imported.returncode == 0, imported.stderr + imported.stdout
    command = [sys.executable, "-I", "-c", SCRIPT, "{input}", "{output}", str(notes)]
    declared = f"[Ages]\nversion = '1'\nbatch_size = 2\ncommand = {json.dumps(command)}"
    (site.home / "scorers.toml").write_text(declared)

    def calls():
        return Counter(int(path.name.split("-")[0]) for path in notes.glob("*.call"))

    names = ("killed", "stopped", "survivor")
    for name in names:
        site.spawn(name, *COMMAND, "worker", "--queue", "gpu")
    killed, stopped, survivor = (site.processes[name].pid for name in names)
    site.spawn("score", *COMMAND, "score", "Ages", "--collection", "C", "--on-workers")
    wait_for(lambda: len(calls()) == 3, 240)
    assert calls() == {killed: 1, stopped: 1, survivor: 1}

    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:

        def rows_of(query):
            return database.execute(query).fetchall()

        site.stop("killed", kill=True)
        # One that is asked to stop hands its chunk back; the killed one's waits out the silence.
        site.processes["stopped"].terminate()
        site.processes["stopped"].wait(60)
        assert rows_of("SELECT count(heartbeat) FROM scoring_chunk") == [(2,)]
        (notes / "go").touch()
        assert site.processes["score"].wait(240) == 0, site.log.read_text()
        scores = rows_of(
            'SELECT score, age FROM scoring_score JOIN cases_exam ON code = "case" ORDER BY age'
        )
        assert scores == [(age, age) for age in range(50, 50 + CASES)]
        chunks = rows_of("SELECT attempt, deaths FROM scoring_chunk ORDER BY 1, 2")
        assert chunks == [(1, 0), (1, 0), (2, 0), (2, 1)]
    assert calls() == {killed: 1, stopped: 1, survivor: 4}
    assert site.run("verify").returncode == 0
