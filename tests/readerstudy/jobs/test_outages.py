"""A worker's job waits out an outage, and goes on by itself."""

import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from django.db import InterfaceError

from readerstudy import outages
from readerstudy.jobs import worker
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_claim, run_job
from readerstudy.jobs.sweep import MAX_STALLS, sweep
from tests import cast
from tests.outages import database_away, gone, no_room, no_space
from tests.readerstudy.jobs.conftest import fall_silent


def raising(*errors):
    """Work that raises each in turn, and then succeeds."""
    left = list(errors)

    def work(claim):
        if left:
            raise left.pop(0)

    return work


def delivered(job):
    """A sweep that is due, and a worker's turn."""
    fall_silent()
    sweep()
    run_job(job.pk, patient=True)
    job.refresh_from_db()
    return job


def test_a_job_says_what_it_waits_for_and_then_goes_on(start, cora):
    away = [outages.OutageError(outages.STORAGE_AWAY)] * 2 * MAX_STALLS
    job = start(raising(*away))
    for _ in away:
        assert (delivered(job).state, job.error) == ("queued", "")
    assert outages.STORAGE_AWAY.words in cast.client_of(cora).get(f"/jobs/{job.pk}/").text
    told = cast.program_of(cora).get(f"/api/v1/jobs/{job.pk}/").json()
    assert told["waits_for"] == outages.STORAGE_AWAY.words
    assert (delivered(job).state, job.outage) == ("done", "")


def test_a_job_leaves_the_last_room_to_the_readers_for_as_long_as_it_takes(start):
    steps = []
    job = start(lambda claim: steps.append(claim.progress("writing")))
    with no_room():
        for _ in range(2 * MAX_STALLS):
            assert (delivered(job).state, job.outage) == ("queued", outages.DISK_FULL.words)
    assert not steps
    assert (delivered(job).state, len(steps)) == ("done", 1)


def test_on_a_full_disk_any_failure_is_tried_again(start):
    job = start(raising(ValueError()))
    with no_room():
        assert delivered(job).state == "queued"
    assert delivered(job).state == "done"


def test_the_page_names_a_full_disk_that_no_worker_could_write_down(start, cora):
    job, client = start(), cast.client_of(cora)
    Claim.take(job.pk)
    assert "disk is full" not in client.get(f"/jobs/{job.pk}/").text
    with no_room():
        assert "disk is full" in client.get(f"/jobs/{job.pk}/").text


def test_a_job_that_itself_fills_the_disk_is_given_up(start):
    job = start(raising(*[no_space()] * 99))
    states = [delivered(job).state for _ in range(MAX_STALLS + 1)]
    assert states == ["queued"] * MAX_STALLS + ["failed"]
    assert outages.DISK_FULL.words in job.error


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("is_back", [True, False])
def test_a_job_that_lost_the_database_is_run_again(start, is_back):
    with ExitStack() as outage:

        def work(claim):
            if claim.job.attempt == 1:
                if not is_back:
                    outage.enter_context(database_away())
                raise gone()

        job = start(work)
        run_job(job.pk, patient=True)
    assert Job.objects.get().state == ("queued" if is_back else "running")
    assert (delivered(job).state, job.attempt) == ("done", 2)


def test_one_helpers_outage_takes_no_shared_job_from_the_others(start):
    job = start(raising(no_space()))
    first = Claim.take(job.pk)
    run_claim(Claim(first.job, joined=True), alone=False, patient=True)
    assert Job.objects.get().waits_for == outages.DISK_FULL.words
    first.progress("scoring")
    assert Job.objects.get().waits_for == ""


@pytest.mark.parametrize(("advances", "state"), [(True, "queued"), (False, "failed")])
def test_only_a_batch_that_advances_counts_as_progress(start, advances, state):
    job = start()
    for _ in range(MAX_STALLS):
        with Claim.take(job.pk).batch(advances=advances):
            pass
        fall_silent()
        sweep()
    assert Job.objects.get().state == state


@pytest.mark.django_db(transaction=True)
def test_no_error_ends_the_sweeping(monkeypatch):
    stopped, errors = threading.Event(), [gone(), InterfaceError(), KeyError()]

    def fail():
        if not errors:
            return stopped.set()
        raise errors.pop()

    monkeypatch.setattr(worker, "sweep", fail)
    monkeypatch.setattr(worker, "SWEEP_SECONDS", 0)
    worker._sweep_until(stopped, SimpleNamespace(report=lambda: None, queues=()))
    assert errors == []
