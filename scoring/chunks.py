"""Cuts a run into chunks, and lends each to one worker at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from cases.models import Collection, Exam, Image
from readerstudy.accounts.models import Scope
from readerstudy.audit import trail
from readerstudy.audit.canonical import digest
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import SILENCE, Claim
from readerstudy.jobs.sweep import MAX_STALLS
from scoring.models import Chunk, Listing, ScoringRun
from scoring.offer import Offer

IMAGE_FACTS = ("sha256", "side", "view", "hanging", "spacing")
# Exams for each transaction, while a collection is listed.
PAGE = 1000


def case_input(code: str, age: int | None, images: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """All that is kept of a case for the scorer."""
    facts = [{fact: image[fact] for fact in IMAGE_FACTS} for image in images]
    return {"case": code, "age": age, "images": facts}


def exams_in(collection: Collection, splits: Sequence[str]) -> QuerySet[Exam]:
    exams = Exam.objects.filter(patient__collection=collection, case__isnull=False)
    return exams.filter(patient__split__in=splits) if splits else exams


def prepare(claim: Claim, run: ScoringRun, offer: Offer) -> int:
    """Make the missing chunks, and count the cases. Any number of workers may do so at once."""
    if run.scope.kind == Scope.Kind.COLLECTION:
        _list_collection(claim, run, offer)
    with claim.batch():
        if not run.chunks.exists():
            _add(run, run.inputs, _size(offer, len(run.inputs)))
        total: int = run.chunks.aggregate(cases=Sum("size", default=0))["cases"]
        report(claim, run, total)
    return total


def report(claim: Claim, run: ScoringRun, total: int) -> None:
    """The progress of all workers together."""
    left = run.chunks.filter(done=False).aggregate(cases=Sum(F("size") - F("passed"), default=0))
    claim.progress("scoring cases", total - left["cases"], total, now=True)


def _size(offer: Offer, cases: int) -> int:
    return max(1, min(offer.batch_size, ceil(cases / offer.parallel)))


def _add(run: ScoringRun, cases: list[dict[str, Any]], size: int) -> None:
    chunks = (Chunk(run=run, size=len(part), inputs=part) for part in batched(cases, size))
    Chunk.objects.bulk_create(chunks, batch_size=50)


def _list_collection(claim: Claim, run: ScoringRun, offer: Offer) -> None:
    listing = Listing.objects.filter(run=run)
    if listing.exists():
        return
    exams = exams_in(run.scope.collection, run.splits)
    total = exams.count()
    size = _size(offer, total)
    # As a subquery, so that the database walks the codes' index and does not sort for each page.
    by_code = Exam.objects.filter(Exists(exams.filter(pk=OuterRef("pk"))))
    listed = run.chunks.aggregate(cases=Sum("size", default=0))["cases"]
    while True:
        claim.progress("listing cases", min(listed, total), total)
        last = run.chunks.order_by("pk").last()
        # Codes are pseudonyms, so no chunk follows the order of import.
        later = by_code.filter(code__gt=last.inputs[-1]["case"] if last else "").order_by("code")
        page = _inputs(later[: size * ceil(PAGE / size)])
        sealed = None if page else seal(run)
        with claim.batch():
            if listing.exists():
                return
            if run.chunks.filter(pk__gt=last.pk if last else 0).exists():
                continue  # another worker was quicker
            if sealed:
                made = Listing.objects.create(run=run, cases=sealed[0], sha256=sealed[1])
                new = {"run": run.pk, "cases": made.cases}
                by, subject = claim.job.actor, run.scorer
                trail.record(
                    run.scope, "cases listed", by=by, subject=subject, new=new, records=[made]
                )
                return
            _add(run, page, size)
        listed += len(page)


def _inputs(exams: QuerySet[Exam]) -> list[dict[str, Any]]:
    rows = list(exams.values_list("pk", "code", "age"))
    shown = Image.objects.filter(exam__in=[pk for pk, _, _ in rows]).exclude(use=Image.Use.ASIDE)
    images = defaultdict(list)
    # In the order of `cases.presentation`, so that a study's run sees the same.
    for image in sorted(
        shown.values("exam", *IMAGE_FACTS), key=lambda i: (i["side"], i["view"], i["sha256"])
    ):
        images[image["exam"]].append(image)
    return [case_input(code, age, images[pk]) for pk, code, age in rows]


def seal(run: ScoringRun) -> tuple[int, str]:
    """The number of cases in the run's chunks, and a hash over all that they hold."""
    cases, hashed = 0, hashlib.sha256()
    for inputs in run.chunks.order_by("pk").values_list("inputs", flat=True).iterator(20):
        cases += len(inputs)
        hashed.update(digest(inputs).encode())
    return cases, hashed.hexdigest()


def chunks_hold_what_was_sealed() -> Iterator[str]:
    """For `verify`: a chunk is an ordinary row, and decides which images get a case's score."""
    for pk in ScoringRun.objects.order_by("pk").values_list("pk", flat=True):
        run = ScoringRun.objects.get(pk=pk)
        if listing := Listing.objects.filter(run=run).first():
            whole = seal(run) == (listing.cases, listing.sha256)
        else:
            sealed = {case["case"]: case for case in run.inputs}
            held = run.chunks.values_list("inputs", flat=True).iterator(20) if sealed else ()
            whole = all(sealed.get(case["case"]) == case for inputs in held for case in inputs)
        if not whole:
            yield f"In {run.scope}, the cases of scoring run {run.pk} were altered."


def free(run: ScoringRun) -> QuerySet[Chunk]:
    """Those that nobody has in hand, or whose worker has fallen silent."""
    unheld = Q(heartbeat=None) | Q(heartbeat__lt=timezone.now() - SILENCE)
    return run.chunks.filter(unheld, done=False)


def take(run: ScoringRun) -> Chunk | None:
    """Of all who try for one chunk at once, one gets it, and the others get the next."""
    while chunk := free(run).order_by("pk").first():
        died = chunk.heartbeat is not None
        if died and chunk.deaths + 1 >= MAX_STALLS:
            _held(chunk).update(deaths=0, heartbeat=None)
            raise RefusedError(
                f"{MAX_STALLS} workers died on the same cases, perhaps for lack of memory. "
                "Look at the workers' logs, then resume."
            )
        mine = {"attempt": chunk.attempt + 1, "heartbeat": timezone.now(), "passed": 0}
        if _held(chunk).update(**mine, deaths=F("deaths") + int(died)):
            chunk.attempt += 1
            return chunk
    return None


def renew(chunk: Chunk, passed: int) -> None:
    _held(chunk).update(heartbeat=timezone.now(), passed=min(passed, chunk.size))


def give_back(chunk: Chunk) -> None:
    _held(chunk).update(heartbeat=None, passed=0)


def finish(chunk: Chunk) -> bool:
    """Call it in the transaction that stores the scores. False if a later attempt has it."""
    return bool(_held(chunk).update(done=True))


def _held(chunk: Chunk) -> QuerySet[Chunk]:
    return Chunk.objects.filter(pk=chunk.pk, attempt=chunk.attempt, done=False)
