"""One call of a scorer: from a chunk's stored inputs to checked rows. It needs no database."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from math import isfinite
from typing import Any

from django.core.files.storage import default_storage

from cases import store
from cases.imaging.errors import ImageError
from cases.imaging.facts import Hanging, Spacing
from readerstudy.errors import RefusedError
from scoring.contract import (
    CaseFailure,
    CaseInput,
    CaseScore,
    ImageInput,
    Result,
    Scorer,
    ScorerError,
)

MAX_CAUSE_CHARACTERS = 500


@dataclass
class Batch:
    cases: Sequence[CaseInput]
    # It grows while the scorer works.
    results: list[Result] = field(default_factory=list)
    # The columns of each case's `Score`; none if there is an error.
    rows: list[dict[str, Any]] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    error: Exception | None = None


def score_batch(scorer: Scorer, batch: Batch, cancelled: Callable[[], bool]) -> None:
    try:
        results = scorer.score(batch.cases, cancelled=cancelled, log=batch.log.append)
        for result in results:
            batch.results.append(result)
        batch.rows = _rows(batch.cases, batch.results)
    except ScorerError as error:
        batch.error = RefusedError(str(error))
        # An outage may lie behind it, which the job then waits out.
        batch.error.__cause__ = error
    except Exception as error:
        # Raised again once the log is stored.
        batch.error = error


def stored_case(case: dict[str, Any]) -> CaseInput:
    images = (
        ImageInput(
            id=image["sha256"],
            side=image["side"],
            view=image["view"],
            hanging=Hanging(**image["hanging"]),
            spacing=image["spacing"] and Spacing(**image["spacing"]),
            load=partial(_load, image["sha256"]),
        )
        for image in case["images"]
    )
    return CaseInput(case["case"], case["age"], tuple(images))


def _load(sha256: str) -> bytes:
    """A damaged image fails its case. A worker with no store must not fail every case for good."""
    try:
        return store.load(sha256)
    except store.DamagedImageError as damage:
        with suppress(FileNotFoundError):
            if default_storage.listdir("images")[0]:
                raise ImageError(str(damage)) from None
    raise ScorerError(
        "This worker finds no stored image at all. Give it the site's storage, then resume."
    )


def _rows(cases: Sequence[CaseInput], results: Sequence[Result]) -> list[dict[str, Any]]:
    if Counter(result.case_id for result in results) != Counter(case.id for case in cases):
        raise ScorerError(
            "The scorer did not give exactly one result for each case, so none of that batch is "
            "kept. Mend it, then resume."
        )
    by_id = {result.case_id: result for result in results}
    return [{"case": case.id, **_columns(case, by_id[case.id])} for case in cases]


def _columns(case: CaseInput, result: Result) -> dict[str, Any]:
    if isinstance(result, CaseFailure):
        # PostgreSQL cannot store NUL.
        cause = result.cause.replace("\0", "").strip()[:MAX_CAUSE_CHARACTERS]
        return {"failure": cause or "The scorer gave no cause."}
    if fault := _fault(case, result):
        return {"failure": fault}
    # As Python's own numbers, since NumPy's are not JSON.
    return {
        "score": float(result.score),
        "breasts": {side: float(score) for side, score in result.breasts.items()},
        "members": {name: float(score) for name, score in result.members.items()},
        "marks": [
            {
                "image": mark.image_id,
                **{name: int(pixels) for name, pixels in asdict(mark.box).items()},
                "score": float(mark.score),
            }
            for mark in result.marks
        ],
    }


def _fault(case: CaseInput, result: CaseScore) -> str:
    parts = (*result.breasts.values(), *result.members.values(), *(m.score for m in result.marks))
    if not all(map(isfinite, (result.score, *parts))):
        return "The scorer gave a score that is not a finite number."
    if {mark.image_id for mark in result.marks} - {image.id for image in case.images}:
        return "The scorer put a mark on an image that is not this case's."
    return ""
