import errno
import math
import subprocess
import sys
from pathlib import Path

import pytest

from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.claim import Claim, ClaimLostError
from readerstudy.jobs.models import Job
from readerstudy.jobs.processes import Children
from readerstudy.jobs.runner import run_job
from readerstudy.jobs.sweep import MAX_STALLS, sweep
from tests import cast
from tests.readerstudy.jobs.conftest import fall_silent
from tests.sites import wait_for


def test_a_job_delivered_twice_runs_once(start):
    runs = []
    job = cast.finish(start(runs.append))
    run_job(job.pk)
    assert len(runs) == 1


def test_a_stalled_job_is_requeued_and_its_old_attempt_cannot_write(start):
    job = start()
    old = Claim.take(job.pk)
    sweep()
    assert Claim.take(job.pk) is None
    fall_silent()
    sweep()
    new = Claim.take(job.pk)
    with pytest.raises(ClaimLostError), old.batch():
        pass
    with new.batch():
        assert Job.objects.get().attempt == 2


def test_a_job_that_keeps_killing_its_worker_is_given_up(start):
    job = start()
    for _ in range(MAX_STALLS):
        assert Claim.take(job.pk)
        fall_silent()
        sweep()
    job.refresh_from_db()
    assert (job.state, "worker died" in job.error) == ("failed", True)
    assert job.scope.events.filter(action="chore failed").count() == 1


def test_a_cancelled_job_stops_at_its_next_step_and_can_be_resumed(start, cora):
    steps = []

    def work(claim):
        if not steps:
            cancel_job(job=Job.objects.get(), by=cora)
        steps.append("begun")
        claim.progress("working", 1, 2)
        steps.append("ended")

    job = start(work)
    run_job(job.pk)
    assert (Job.objects.get().state, steps) == ("cancelled", ["begun"])
    resume_job(job=job, by=cora)
    cast.finish(job)
    assert steps[-1] == "ended"
    with pytest.raises(RefusedError, match="already done"):
        cancel_job(job=job, by=cora)


def test_a_stranger_cannot_cancel(start, sam):
    with pytest.raises(NotAllowedError):
        cancel_job(job=start(), by=sam)


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (RefusedError("Choose a table."), "Choose a table."),
        (OSError(errno.ENOSPC, "full", "Jane_Doe.dcm"), "disk is full"),
        (KeyError("Jane_Doe.dcm"), "unexpected KeyError"),
    ],
)
def test_a_failure_is_explained_without_source_names(start, caplog, error, told):
    def work(claim):
        raise error

    run_job(start(work).pk)
    job = Job.objects.get()
    assert (job.state, told in job.error) == ("failed", True)
    assert "Jane" not in job.error + caplog.text
    assert job.scope.events.filter(action="chore failed").exists()


def test_the_page_shows_progress_and_reloads_when_the_job_ends(start, cora):
    job, client = start(), cast.client_of(cora)
    claim = Claim.take(job.pk)
    claim.progress("reading headers", 1200, 3400)
    assert "Reading headers: 1,200 of 3,400" in client.get(f"/jobs/{job.pk}/").text
    claim.update(state="done")
    assert client.get(f"/jobs/{job.pk}/")["HX-Refresh"] == "true"


def test_children_give_results_in_order():
    with Children() as children:
        assert list(children.map(math.isqrt, (n * n for n in range(50)))) == list(range(50))


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")
def test_children_exit_when_their_parent_is_killed():
    script = (
        "import operator, os, time; from readerstudy.jobs.processes import Children\n"
        "children = Children()\n"
        "print(next(children.map(operator.call, [os.getpid])), flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        status = Path(f"/proc/{int(parent.stdout.readline())}/status")
        assert status.exists()
        parent.kill()
    wait_for(lambda: not status.exists() or "zombie" in status.read_text(), 10)
