"""A web server and a worker that share no disk, on PostgreSQL, Redis and SeaweedFS."""

import os
import subprocess
import sys
import zipfile

import pytest

from demo.phantoms.anatomy import SMALL
from demo.phantoms.files import write_table, write_woman
from demo.phantoms.plan import plan_cohort
from docs.run_study import Api, import_cases
from tests.cases.real_site import count, query
from tests.readerstudy.backup import in_use
from tests.sites import ROOT, Site, wait_for

IMAGES = """
    SELECT e.code, i.id, i.sha256, i.columns, i.rows
    FROM cases_image i JOIN cases_exam e ON e.id = i.exam_id ORDER BY i.id
"""
_TOKEN = """
import django; django.setup()
from tests import cast
print(cast.token_of(cast.person("ada", "administrator", "coordinator"))[1])
"""


class Apart(Site):
    """`elsewhere` is what the worker's host has that the web server's has not."""

    def start_worker(self):
        own, self.env = self.env, self.env | self.elsewhere
        super().start_worker()
        self.env = own


def api_of(site):
    env = site.env | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}
    token = subprocess.check_output([sys.executable, "-c", _TOKEN], env=env, cwd=ROOT, text=True)
    return Api(site.url, token.strip(), poll=0.2)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_study_runs_through_a_bucket_and_moves_to_disk_and_back(seaweed, tmp_path, monkeypatch):
    if not (os.environ.get("DATABASE_URL") and os.environ.get("REDIS_URL")):
        pytest.skip("the suite is running on SQLite")
    monkeypatch.setenv("no_proxy", "*")
    (woman,) = plan_cohort(3, {"cancer": 1})
    write_woman(woman, source := tmp_path / "source", SMALL)
    write_table([woman], table := tmp_path / "cases.csv")
    bucket, out, worker = seaweed.new_bucket(versioned=True), tmp_path / "out", tmp_path / "worker"

    def versions(settings):
        name = settings["READERSTUDY_S3_URL"].split("/")[3]
        return [one["Key"] for one in seaweed.client.list_object_versions(Bucket=name)["Versions"]]

    with Apart(tmp_path / "web", **bucket) as site:
        _, tokens = in_use.build(site, cases=4)
        key = (site.home / "secret-key").read_text()
        site.elsewhere = {"READERSTUDY_HOME": str(worker), "READERSTUDY_SECRET_KEY": key}
        api = api_of(site.start())

        collection = f"collections/{import_cases(api, 'Uploaded', source, table)}/"
        api.finish(api.post(f"{collection}runs/", scorer="Example detector")["job"])
        assert set(query(site, "SELECT score IS NULL, failure FROM scoring_score")) == {(False, "")}
        code, pk, old, *size = query(site, IMAGES)[-1]
        api.post(
            f"{collection}exams/{code}/images/{pk}/mask/", regions=[[0, 0, *size]], reason="A name"
        )
        ravi = in_use.Reader(site, "ravi", tokens["ravi"])
        landed, seen = ravi.send(f"{ravi.api}cases/1/images/0/")
        assert landed.startswith(site.url)
        ravi.read_next()
        wait_for(lambda: not count(site, "jobs_job WHERE state != 'done'"))

        assert (files_in(site.home), files_in(worker)) == (["secret-key"], [])
        assert {name for name in versions(bucket) if old in name or "uploads" in name} == {
            f"files/images/{old[:2]}/{old}.replaced"
        }
        site.env |= {"READERSTUDY_HOME": str(tmp_path / "stranger")}
        assert "secret key here is not the site's" in site.run("worker").stderr
        site.env |= site.elsewhere
        succeeds(site.run("export", "Pilot", archive := tmp_path / "pilot.zip"))
        assert zipfile.ZipFile(archive).read("reads.csv").count(b"\n") == 2
        assert "The site is intact." in succeeds(site.run("verify"))
        succeeds(site.run("backup", out))

    with Site(tmp_path / "disk", READERSTUDY_SECRET_KEY="k" * 50) as disk:
        assert "is not the key of the site in this backup" in disk.run("restore", out).stderr
        del disk.env["READERSTUDY_SECRET_KEY"]
        assert "The site is intact." in succeeds(disk.run("restore", out))
        succeeds(disk.run("backup", out))

    bucket = seaweed.new_bucket(folder="moved")
    with Site(tmp_path / "moved", **bucket) as moved:
        assert "The site is intact." in succeeds(moved.run("restore", out))
        kept = sorted(name.rpartition("/")[2] for name in versions(bucket))
        assert kept == files_in(disk.home / "files")
        ravi = in_use.Reader(moved.start(), "ravi", tokens["ravi"])
        assert ravi.read_next() == 2
        assert ravi.send(f"{ravi.api}cases/3/images/0/")[1][:4] == seen[:4] != b""
