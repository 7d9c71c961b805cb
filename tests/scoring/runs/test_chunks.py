"""The job that scores: its chunks, its checks of a scorer, and its workers' fitness."""

import threading
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from django.db import connection
from django.utils import timezone

from cases.imaging.facts import Box
from cases.models import Case, Image
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs import claim as claims
from readerstudy.jobs import runner, sharing
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.delivery import run_delivered
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_claim
from readerstudy.jobs.sweep import sweep
from scoring import chunks
from scoring.actions import score_collection
from scoring.contract import CaseFailure, CaseScore, Mark, ScorerError
from scoring.models import Chunk, Score
from scoring.registry import offer_named
from tests import cast
from tests.scoring.runs.conftest import ended
from tests.sites import wait_for


@pytest.fixture
def start(collection, cora, offer):
    offer(batch_size=2)
    cast.fill(collection, split="test", normal=3, cancer=2)
    return lambda **more: score_collection(collection=collection, scorer="Model", by=cora, **more)


def faults():
    # These exams have no files.
    return [problem for problem in verify_site() if "stored image" not in problem]


def test_a_run_takes_its_splits_cases_and_only_images_that_a_reader_could_see(
    collection, start, offer, monkeypatch
):
    monkeypatch.setattr(chunks, "PAGE", 2)
    first, prior, *rest = cast.fill(collection, split="validation", normal=7)
    Case.objects.filter(exam=prior).delete()
    aside = first.images.earliest("pk")
    Image.objects.filter(pk=aside.pk).update(use="aside")
    run = start(splits=["validation"])
    job = cast.finish(run.job)
    sent = {case.id: case for batch in offer().batches for case in batch}
    assert sorted(sent) == sorted(exam.code for exam in (first, *rest))
    assert [len(batch) for batch in offer().batches] == [2, 2, 2]
    shown = first.images.exclude(pk=aside.pk).values_list("sha256", flat=True)
    assert {image.id for image in sent[first.code].images} == set(shown)
    assert (job.done, job.total, run.listing.cases, run.scores.count()) == (6, 6, 6, 6)
    assert faults() == []

    chunk = run.chunks.earliest("pk")
    chunk.inputs[0]["age"] = 40
    chunk.save()
    assert faults() == [f"In collection Screening, the cases of scoring run {run.pk} were altered."]


def test_starting_is_refused_with_a_cause(collection, start, offer, sam):
    with pytest.raises(NotAllowedError):
        score_collection(collection=collection, scorer="Model", by=sam)
    for splits, cause in ((["train"], "no case in the train split"), (["x"], "The splits are")):
        with pytest.raises(RefusedError, match=cause):
            start(splits=splits)
    start()
    with pytest.raises(RefusedError, match="already scoring"):
        start()
    offer(unavailable="Install it.")
    with pytest.raises(RefusedError, match=r"cannot run\. Install it"):
        start(splits=["test"])
    offer(unavailable="", collection_id=collection.pk + 1)
    with pytest.raises(RefusedError, match="no such scorer"):
        start(splits=["test"])


def test_a_collections_coordinator_cancels_and_resumes_but_never_a_finished_run(start, cora, ada):
    job = start().job
    with pytest.raises(NotAllowedError):
        cancel_job(job=job, by=ada)
    cancel_job(job=job, by=cora)
    resume_job(job=job, by=cora)
    cast.finish(job)
    for move in (cancel_job, resume_job):
        with pytest.raises(RefusedError, match="already done"):
            move(job=job, by=cora)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda results: results[1:],
        lambda results: [*results, results[0]],
        lambda results: [results[0], results[0]],
        lambda results: [results[0], CaseScore("other", 1)],
    ],
)
def test_a_batch_without_exactly_one_result_for_each_case_is_not_kept(start, offer, spoil):
    offer().says = lambda cases: spoil([*map(cast.ai_says, cases)])
    run = start()
    assert "exactly one result" in ended(run.job).error
    assert (run.scores.count(), run.logs.count()) == (0, 1)


def test_an_unsound_result_fails_its_case_and_numpy_numbers_are_kept(collection, start, offer):
    box = Box(*np.array([1, 2, 3, 4]))
    ways = [
        lambda good: replace(good, score=float("nan")),
        lambda good: replace(good, members={"lesion": float("inf")}),
        lambda good: replace(good, marks=(Mark("elsewhere", box, 1),)),
        lambda good: CaseFailure(good.case_id, "\0"),
        lambda good: replace(
            good, score=np.float32(0.5), marks=(Mark(good.marks[0].image_id, box, np.float16(1)),)
        ),
    ]
    offer().says = lambda cases: [ways.pop(0)(cast.ai_says(case)) for case in cases]
    cast.finish(start().job)
    *failed, kept = Score.objects.order_by("pk")
    assert [score.score for score in failed] == [None] * 4
    for score, cause in zip(
        failed, ("finite", "finite", "not this case's", "no cause"), strict=True
    ):
        assert cause in score.failure
    assert (kept.score, kept.marks[0]["score"]) == (0.5, 1)
    assert faults() == []


def prepared(run):
    claim = Claim.take(run.job.pk)
    chunks.prepare(claim, run, offer_named(run.scorer))
    return claim


def test_a_silent_workers_chunk_goes_to_another_and_it_can_store_nothing(start):
    run = start()
    claim = prepared(run)
    lost = chunks.take(run)
    assert chunks.take(run) != lost
    with cast.later(seconds=31):
        again = chunks.take(run)
        assert (again, again.attempt) == (lost, 2)
        assert not chunks.finish(lost)
        chunks.give_back(again)
        run_claim(claim, alone=True)
    assert (run.is_finished, run.scores.count()) == (True, 5)


def test_cases_that_kill_every_worker_stop_the_run_until_it_is_resumed(start, cora):
    run = start()
    claim = prepared(run)
    Chunk.objects.filter(pk=chunks.take(run).pk).update(deaths=4)
    with cast.later(seconds=31):
        run_claim(claim, alone=True)
    assert "5 workers died on the same cases" in run.job.error
    resume_job(job=run.job, by=cora)
    cast.finish(run.job)


@pytest.fixture
def begun(start, offer, cora):
    """A run that stopped after one batch in fp16, and is queued again."""

    def once(cases):
        if len(scorer.batches) == 2:
            raise ScorerError("Stop")
        return map(cast.ai_says, cases)

    scorer = offer(runtime=lambda: {"device": "cuda", "precision": "fp16"})
    scorer.says = once
    run = start()
    resume_job(job=ended(run.job), by=cora)
    return run


def test_a_run_records_each_device_and_never_mixes_precisions(begun, offer, cora):
    offer(runtime=lambda: {"device": "cpu", "precision": "fp32"})
    assert "began at precision fp16" in ended(begun.job).error
    assert (begun.job.state, begun.scores.count()) == ("failed", 2)
    offer(runtime=lambda: {"device": "other card", "precision": "fp16"})
    resume_job(job=begun.job, by=cora)
    cast.finish(begun.job)
    page = cast.client_of(cora).get(begun.get_absolute_url())
    assert [one["device"] for one in page.context["run"]["runtimes"]] == ["cuda", "other card"]
    assert "fp16" in page.text
    assert faults() == []


def test_a_batch_under_which_the_precision_changed_is_not_kept(begun, offer):
    details = {"precision": "fp16"}
    scorer = offer(runtime=lambda: details)
    scorer.says = lambda cases: details.update(precision="fp32") or map(cast.ai_says, cases)
    assert "never mixes precisions" in ended(begun.job).error
    assert begun.scores.count() == 2


@pytest.mark.parametrize("helped", [True, False])
def test_an_unfit_worker_leaves_the_run_to_others_and_says_why_if_none_comes(
    begun, offer, cora, helped
):
    offer(runtime=lambda: {"precision": "fp32"})
    assert not run_claim(Claim.take(begun.job.pk), alone=False)
    page = cast.client_of(cora).get(begun.get_absolute_url()).text
    assert "Waiting for a worker that fits. This run began at precision fp16" in page
    if helped:
        offer(runtime=lambda: {"precision": "fp16"})
        assert run_claim(Claim(begun.job, joined=True), alone=False)
    with cast.later(seconds=31):
        sweep()
    assert begun.job.state == ("done" if helped else "failed")
    assert ("began at precision fp16" in begun.job.error) != helped


def test_only_a_joiner_that_has_got_to_work_keeps_the_job_alive(start, monkeypatch):
    monkeypatch.setattr(runner, "connection", Mock())
    job = Claim.take(start().job.pk).job
    joiner = Claim(job, joined=True)

    def one_beat():
        before = Job.objects.get().heartbeat
        with cast.later(seconds=5):
            runner._beat(joiner, Mock(wait=Mock(side_effect=[False, True])))
        return Job.objects.get().heartbeat > before

    assert not one_beat()
    joiner.progress("scoring cases")
    assert one_beat()


def test_the_time_left_follows_the_pace(start, monkeypatch):
    claim, clock = Claim.take(start().job.pk), [100.0]
    monkeypatch.setattr(claims, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(timezone, "now", lambda now=timezone.now(): now)  # noqa: B008
    claim.progress("scoring cases", 500, 1000)
    assert Job.objects.get().seconds_left is None
    clock[0] += 200
    claim.progress("scoring cases", 520, 1000)
    job = Job.objects.get()
    assert (job.seconds_left, job.time_left) == (4800, "about 1 h 20 min left")


@pytest.mark.django_db(transaction=True)
def test_runs_in_one_worker_take_turns_at_a_model_and_leave_its_threads_free(
    collection, start, offer, cora
):
    go, inside, most = threading.Event(), [], []

    def slowly(cases):
        inside.append(cases)
        most.append(len(inside))
        assert go.wait(60)
        time.sleep(0.02)
        inside.remove(cases)
        return map(cast.ai_says, cases)

    offer().says = slowly
    runs = [start(), start(splits=["test"])]
    try:
        for run in runs:
            # What Celery's pool calls. It must return while the model is still at work.
            run_delivered(run.job.pk)
        wait_for(lambda: inside and all(run.job.stage == "scoring cases" for run in runs))
        sharing.join_running(["gpu"])
        assert len(sharing._working) == 2
    finally:
        go.set()
    wait_for(lambda: not sharing._working)
    assert [(run.is_finished, run.scores.count()) for run in runs] == [(True, 5)] * 2
    assert max(most) == 1
    connection.close()
