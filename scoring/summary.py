"""Scorers and runs as plain values, the same for pages, the API and the command."""

from collections.abc import Iterator
from typing import Any

from django.db.models import OuterRef, Subquery

from cases.models import Exam
from readerstudy.accounts.models import Scope
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.tables import write_csv
from scoring.models import ScoringRun
from scoring.offer import Offer
from scoring.overlap import Overlap
from scoring.registry import identity_of

KINDS = {
    "command": "External command",
    "pretrained": "Pretrained model",
    "trained": "Trained here",
    "imported": "Imported results",
}
ROWS_AT_ONCE = 2000


def of_offer(name: str, offer: Offer) -> dict[str, Any]:
    identity, unavailable = None, offer.unavailable
    try:
        identity = identity_of(offer.scorer)
    except RefusedError as refusal:
        unavailable = unavailable or str(refusal)
    return {
        "name": name,
        "kind": offer.kind,
        "identity": identity,
        "trained_on": list(offer.trained_on),
        "unavailable": unavailable,
        "url": offer.url,
    }


def of_run(run: ScoringRun) -> dict[str, Any]:
    """It holds no score, so a blinded team may see it."""
    overlap = Overlap.of_run(run.scope, run.collection, run)
    failed = run.scores.filter(score=None).count()
    return {
        "id": run.pk,
        "scope": {"kind": run.scope.kind, "slug": run.scope.slug},
        "scorer": run.scorer,
        "identity": run.identity,
        "trained_on": run.trained_on,
        "splits": run.splits,
        "started_at": run.started_at,
        "runtimes": list(run.runtimes.order_by("pk").values_list("details", flat=True)),
        "job": run.job,
        "scored": run.scores.count() - failed,
        "failed": failed,
        "unsigned_overlap": overlap.unsigned(),
        "notices": [override.notice for override in overlap.overrides()],
    }


def members_of(run: ScoringRun) -> list[str]:
    some = run.scores.exclude(score=None).order_by("case").values_list("members", flat=True)
    return sorted({name for members in some[:ROWS_AT_ONCE] for name in members})


def scores_csv(run: ScoringRun) -> Iterator[str]:
    """A collection's finished run, piece by piece. Any refusal comes before the first."""
    if run.scope.kind != Scope.Kind.COLLECTION:
        raise RefusedError("A study's scores leave the site in its archive.")
    if not run.is_finished:
        raise RefusedError("The run is not finished. Wait for it, or resume it.")
    overrides = Overlap.of_run(run.scope, run.collection, run).require_cleared()
    return _pieces(run, " ".join(override.notice for override in overrides))


def _pieces(run: ScoringRun, notice: str) -> Iterator[str]:
    members, last = members_of(run), [notice] if notice else []
    header = ["exam", "patient", "split", "score", "left", "right"]
    header += [*(f"member_{name}" for name in members), "failure", *["notice"] * len(last)]
    exam = Exam.objects.filter(code=OuterRef("case"))
    rows = run.scores.order_by("case").values_list(
        "case",
        Subquery(exam.values("patient__code")),
        Subquery(exam.values("patient__split")),
        *("score", "breasts", "members", "failure"),
    )
    lines = (
        [*first, sides.get("L"), sides.get("R"), *map(parts.get, members), failure, *last]
        for *first, sides, parts, failure in rows.iterator(ROWS_AT_ONCE)
    )
    yield write_csv(header, ())
    for some in batched(lines, ROWS_AT_ONCE):
        yield write_csv(some[0], some[1:])
