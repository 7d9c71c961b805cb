import json
import urllib.request
from datetime import timedelta
from urllib.error import HTTPError

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.utils import timezone

from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.kinds import job_kind
from readerstudy.jobs.models import Worker
from readerstudy.jobs.presence import Presence
from readerstudy.jobs.runner import run_job
from readerstudy.status.overview import overview
from tests import cast
from tests.sites import free_port, wait_for


@pytest.fixture(autouse=True)
def _no_broker(settings):
    settings.REDIS_URL = ""


@pytest.fixture
def worker(db):
    presence = Presence(("default", "gpu"), 4)
    presence.report()
    return presence


def failing(name):
    answer = Client().get(f"/health/{name}")
    failed = {check for check, works in answer.json()["checks"].items() if not works}
    assert (answer.status_code, answer.json()["healthy"]) == (
        (503, False) if failed else (200, True)
    )
    return failed


def test_a_probe_needs_no_database_account_tls_or_host_name(settings):
    settings.SITE_URL = "https://reading.test"
    answer = Client().get("/health/live", headers={"Host": "10.0.0.7:8000"})
    assert (answer.status_code, answer.json()) == (200, {"healthy": True, "checks": {}})
    assert not answer.cookies


def test_only_what_reading_needs_makes_the_site_unready(worker, settings):
    assert failing("all") == set()
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}/0"
    worker.leave()
    assert (failing("ready"), failing("all")) == (set(), {"broker", "workers"})


def test_a_store_that_cannot_be_read_makes_the_site_unready(worker, settings, tmp_path):
    (tmp_path / "file").touch()
    unusable = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path / "file"}}
    settings.STORAGES = {**settings.STORAGES, "default": unusable}
    assert failing("ready") == {"storage"}


@pytest.mark.django_db(transaction=True)
def test_an_absent_database_is_an_answer_and_no_error():
    def away(*_):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(away):
        assert (failing("live"), failing("all")) == (set(), {"database"})
    assert failing("ready") == set()


def test_each_queue_needs_a_worker_that_has_reported_lately(ada):
    Presence(("default",), 2).report()
    (problem,) = overview(by=ada).problems
    assert "No worker serves the gpu queue" in problem
    with cast.later(minutes=2):
        page = cast.client_of(ada).get("/status/").text
    assert "the default or the gpu queue" in page
    assert "Silent since" in page
    Worker.objects.update(process=1, seen_at=timezone.now() - timedelta(days=2))
    Presence(("gpu",), 2).report()
    assert [each.queues for each in Worker.objects.all()] == [["gpu"]]


def test_a_full_disk_or_another_version_on_a_worker_is_a_problem(ada, worker):
    assert overview(by=ada).problems == []
    Worker.objects.update(free_bytes=10**8, version="0.0.1")
    disk, version = overview(by=ada).problems
    assert "under 1 GB" in disk
    assert "another version" in version


def test_work_that_no_backup_holds_becomes_a_problem_after_a_missed_night(ada, collection, cora):
    def back_up(action="backup made"):
        trail.record(Scope.site(), "backup begun", by=cast.CONSOLE)
        trail.record(collection.scope, "changed meanwhile", by=cora)
        trail.record(Scope.site(), action, by=cast.CONSOLE, new={"fingerprint": "ab12"})

    def seen(**later):
        with cast.later(**later):
            found = overview(by=ada)
        return [problem for problem in found.problems if "backup" in problem], found

    assert seen(hours=30)[0] == []
    (problem,), before = seen(hours=40)
    assert "is in no backup" in problem
    assert (before.last_backup, before.unsaved_changes) == (None, collection.scope.events.count())

    back_up()
    # One that never ended holds nothing.
    trail.record(Scope.site(), "backup begun", by=cast.CONSOLE)
    problems, after = seen(hours=1)
    assert (problems, after.last_backup.fingerprint, after.unsaved_changes) == ([], "ab12", 1)
    back_up("incomplete backup made")
    assert "lacks stored files" in seen(hours=1)[0][0]


def test_the_page_and_the_endpoint_show_the_jobs_of_every_scope(ada, worker, draft, cora):
    @job_kind("chore", Permission.MANAGE_STUDY)
    def refuse(claim):
        raise RefusedError("It <needs> soap.")

    failed, waiting = (
        start_job(kind="chore", scope=draft.scope, subject_id=n, by=cora) for n in (1, 2)
    )
    run_job(failed.pk)
    page = cast.client_of(ada).get("/status/").text
    assert "It &lt;needs&gt; soap." in page
    assert "Waiting for a worker" in page
    assert draft.scope.get_absolute_url() in page
    told = cast.program_of(ada).get("/api/v1/site/status/").json()
    assert [job["id"] for job in told["active_jobs"]] == [waiting.pk]
    assert [job["error"] for job in told["ended_jobs"]] == ["It <needs> soap."]
    assert told["disk_bytes"] >= told["free_bytes"] > 0 < told["database_bytes"]
    assert told["workers"][0]["queues"] == ["default", "gpu"]


def test_a_real_site_is_healthy_while_its_worker_runs(site):
    def everything():
        try:
            with urllib.request.urlopen(f"{site.url}/health/all", timeout=20) as answer:
                return json.load(answer)["healthy"]
        except HTTPError:
            return False

    assert site.run("setup").returncode == 0
    without = site.run("health", "--worker")
    assert (without.returncode, "No worker on this host" in without.stderr) == (1, True)
    site.start()
    wait_for(everything)
    assert site.run("health", "--worker").returncode == 0
