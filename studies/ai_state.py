"""A study's runs and what each serves for, the same for its page and the API."""

from typing import Any

from readerstudy.errors import RefusedError
from scoring.overlap import Overlap
from scoring.registry import usable_offer
from studies.models import AttachedRun, ComparedRun, Study

OWN, COMPARED, UNUSED = "ai", "compared", "none"


def uses(study: Study) -> dict[int, AttachedRun | ComparedRun]:
    """By run id: the study's own AI first, then the compared ones."""
    rows: list[AttachedRun | ComparedRun | None] = [study.ai, *study.compared]
    return {row.run_id: row for row in rows if row and row.run_id}


def runs(study: Study) -> list[dict[str, Any]]:
    """Those in use first. Nothing here tells of a score, or of accuracy before unblinding."""
    used = uses(study)
    every = {run.pk: run for run in study.scope.scoring_runs.defer("inputs").order_by("-pk")}
    found = []
    for pk in dict.fromkeys([*used, *every]):
        row = used.get(pk)
        found.append(
            {
                "run": every[pk],
                "use": UNUSED if row is None else OWN if isinstance(row, AttachedRun) else COMPARED,
                "threshold": row and row.threshold,
                "from_point": bool(row and row.basis),
                "basis": row.basis if row and study.unblinded else "",
            }
        )
    return found


def unsigned_overlaps(study: Study) -> list[tuple[Overlap, dict[str, str | int]]]:
    """Each with what its override is asked for: the draft's scorer, or a run in use."""
    scope, collection = study.scope, study.collection
    found: list[tuple[Overlap, dict[str, str | int]]] = []
    if study.state != Study.State.DRAFT:
        in_use = (row.run for row in uses(study).values() if row.run)
        found = [(Overlap.of_run(scope, collection, run), {"run": run.pk}) for run in in_use]
    elif study.scorer:
        try:
            offer = usable_offer(study.scorer, collection)
            overlap = Overlap.of_offer(scope, collection, study.scorer, offer)
        except RefusedError:
            return []  # `ai_rules.draft_obstacles` tells of that
        found = [(overlap, {"scorer": study.scorer})]
    return [(overlap, what) for overlap, what in found if overlap.unsigned()]
