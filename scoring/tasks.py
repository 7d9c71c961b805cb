"""The scoring job. Every worker that fits takes chunks, and each chunk's scores commit together."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.dispatch import receiver

from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import resuming
from readerstudy.jobs.claim import Claim, UnfitError
from readerstudy.jobs.kinds import job_kind
from readerstudy.jobs.models import Job
from scoring import chunks
from scoring.batches import Batch, score_batch, stored_case
from scoring.contract import ScorerError
from scoring.imported import tasks as _imports  # noqa: F401 (it declares its kinds)
from scoring.models import Chunk, RunLog, Runtime, Score, ScoringRun
from scoring.models.runs import JOB, MAY_SCORE
from scoring.offer import Offer
from scoring.overlap import require_cleared
from scoring.pretrained import actions as _download_job  # noqa: F401
from scoring.registry import identity_of, offer_named
from scoring.slots import Slots
from scoring.training import job as _training  # noqa: F401 (it declares its kind)

POLL_SECONDS = 0.5
RENEW_SECONDS = 2


@receiver(resuming)
def refuse_an_overlap(job: Job, **_: object) -> None:
    """A source may have been declared since the run began."""
    if job.kind == JOB:
        run = ScoringRun.objects.defer("inputs").get(pk=job.subject_id)
        require_cleared(run.scope, run.collection, run)


@job_kind(JOB, MAY_SCORE, queue="gpu", shared=True)
def score_cases(claim: Claim) -> None:
    run = ScoringRun.objects.defer("inputs").select_related("scope").get(pk=claim.job.subject_id)
    try:
        offer = offer_named(run.scorer)
    except RefusedError as error:
        raise UnfitError(str(error)) from None
    if not claim.joined:
        claim.progress("loading the model", claim.job.done, claim.job.total)
    _require_fit(claim, run, offer)
    Share(claim, run, offer).work()


class Share:
    """This process's part in a run. Only the calling thread uses the database."""

    def __init__(self, claim: Claim, run: ScoringRun, offer: Offer) -> None:
        self.claim, self.run, self.offer = claim, run, offer
        self.slots = Slots(run.scorer, offer.parallel)
        self.in_hand: dict[Future[None], tuple[Chunk, Batch]] = {}
        self.total = chunks.prepare(claim, run, offer)
        self.stop = threading.Event()
        self.renewed = self.reported = time.monotonic()
        self.has_news = False

    def work(self) -> None:
        """Stay until the last chunk is done, in case the worker that has it dies."""
        try:
            with ThreadPoolExecutor(self.offer.parallel) as threads:
                try:
                    while self.run.chunks.filter(done=False).exists():
                        self._start(threads)
                        self._collect()
                        self._beat()
                    chunks.report(self.claim, self.run, self.total)
                finally:
                    self.stop.set()
                    self.slots.leave_line()
                    for chunk, _ in self.in_hand.values():
                        chunks.give_back(chunk)
        finally:
            for _ in self.in_hand:
                self.slots.give_back()

    def _start(self, threads: ThreadPoolExecutor) -> None:
        while len(self.in_hand) < self.offer.parallel and chunks.free(self.run).exists():
            if not self.slots.take():
                return
            before = len(self.in_hand)
            try:
                _require_fit(self.claim, self.run, self.offer)
                if chunk := chunks.take(self.run):
                    self._submit(chunk, threads)
            finally:
                if len(self.in_hand) == before:
                    self.slots.give_back()
        self.slots.leave_line()

    def _submit(self, chunk: Chunk, threads: ThreadPoolExecutor) -> None:
        offer, batch = self.offer, Batch([stored_case(case) for case in chunk.inputs])
        try:
            scorer = offer.for_batch(batch.cases) if offer.for_batch else offer.scorer
            future = threads.submit(score_batch, scorer, batch, self.stop.is_set)
            self.in_hand[future] = chunk, batch
        except BaseException:
            chunks.give_back(chunk)
            raise

    def _collect(self) -> None:
        if not self.in_hand:
            time.sleep(POLL_SECONDS)
        for future in wait(self.in_hand, POLL_SECONDS, FIRST_COMPLETED).done:
            future.result()
            self._keep(*self.in_hand[future])
            del self.in_hand[future]
            self.slots.give_back()

    def _beat(self) -> None:
        self.claim.require_held()
        if self.in_hand and time.monotonic() - self.renewed > RENEW_SECONDS:
            self.renewed = time.monotonic()
            for chunk, batch in self.in_hand.values():
                chunks.renew(chunk, len(batch.results))
            self.has_news |= any(batch.results for _, batch in self.in_hand.values())
        if self.has_news and time.monotonic() - self.reported > POLL_SECONDS:
            chunks.report(self.claim, self.run, self.total)
            self.reported, self.has_news = time.monotonic(), False

    def _keep(self, chunk: Chunk, batch: Batch) -> None:
        claim, run = self.claim, self.run
        if not batch.error:
            # The model's files or its precision may have changed under the batch.
            _require_fit(claim, run, self.offer)
        with claim.batch():
            if batch.log:
                RunLog.objects.create(run=run, text="".join(batch.log).replace("\0", ""))
            if not batch.error and chunks.finish(chunk):
                scores = Score.objects.bulk_create(Score(run=run, **row) for row in batch.rows)
                failed = sum(score.score is None for score in scores)
                trail.record(
                    run.scope,
                    "cases scored",
                    by=claim.job.actor,
                    subject=run.scorer,
                    new={"run": run.pk, "scored": len(scores) - failed, "failed": failed},
                    records=scores,
                )
                self.has_news = True
        if batch.error:
            raise batch.error


def _require_fit(claim: Claim, run: ScoringRun, offer: Offer) -> None:
    """That this worker has the run's very model, at the run's precision. Records its device."""
    if offer.unavailable:
        raise UnfitError(offer.unavailable)
    try:
        identity, details = identity_of(offer.scorer), dict(offer.runtime())
    except (RefusedError, ScorerError) as error:
        raise UnfitError(str(error)) from None
    if identity != run.identity:
        raise UnfitError(
            f"{run.scorer} has changed since this run began, and one run never mixes two models. "
            "Start a new run."
        )
    if details and not _is_recorded(run, details):
        with claim.batch():
            # Again, now that no other worker can be recording its own.
            if not _is_recorded(run, details):
                runtime = Runtime.objects.create(run=run, details=details)
                trail.record(
                    run.scope,
                    "runtime recorded",
                    by=claim.job.actor,
                    subject=run.scorer,
                    new={**details, "run": run.pk},
                    records=[runtime],
                )


def _is_recorded(run: ScoringRun, details: dict[str, str]) -> bool:
    known = list(run.runtimes.values_list("details", flat=True))
    if known and (theirs := known[0].get("precision")) != (ours := details.get("precision")):
        raise UnfitError(
            f"This run began at precision {theirs}, and one run never mixes precisions, but the "
            f"worker at hand computes in {ours}. Start a worker that uses {theirs} and resume, "
            "or start a new run."
        )
    return details in known
