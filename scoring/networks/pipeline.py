"""Scoring within one process: threads decode the next cases while the networks run."""

import math
import traceback
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Any

import torch

from scoring.contract import CaseFailure, CaseInput, CaseScore, Result, ScorerError
from scoring.networks.ahead import ahead
from scoring.networks.backend import Backend
from scoring.networks.model import Model, UnscorableError

_OUT_OF_MEMORY = (torch.OutOfMemoryError, MemoryError)


def score_cases(
    model: Model[Any], cases: Iterable[CaseInput], backend: Backend
) -> Iterator[Result]:
    """One result for each case, in order."""
    depth = max(backend.decoders, backend.cases_at_once)
    prepared = ahead(model.prepare, cases, threads=backend.decoders, depth=depth)
    while group := list(islice(prepared, backend.cases_at_once)):
        yield from _together(model, group, backend)


def _together(
    model: Model[Any], group: Sequence[tuple[CaseInput, Future[Any]]], backend: Backend
) -> list[Result]:
    try:
        with torch.inference_mode():
            scores = model.score([prepared.result() for _, prepared in group])
        return [_checked(case, score) for (case, _), score in zip(group, scores, strict=True)]
    except ScorerError:
        raise
    except _OUT_OF_MEMORY:
        if len(group) == 1:
            raise ScorerError(
                "This worker ran out of memory on a single case. Free some, or use a larger "
                "worker, and resume the run."
            ) from None
        backend.cases_at_once = len(group) // 2
        backend.log(f"Out of memory: now {backend.cases_at_once} cases at a time.\n")
    except Exception as error:
        if len(group) == 1:
            return [CaseFailure(group[0][0].id, _cause(error, backend))]
        backend.log(f"A batch failed ({error!r}), so its cases are tried one at a time.\n")
    # Alone, and from the start, since it may be the upload that found no memory.
    again = ahead(model.prepare, (case for case, _ in group), threads=1, depth=0)
    return [result for each in again for result in _together(model, [each], backend)]


def _checked(case: CaseInput, score: CaseScore) -> Result:
    if score.case_id != case.id:
        raise ScorerError("The model gave its scores in another order than its cases.")
    figures = (score.score, *score.breasts.values(), *score.members.values())
    if all(map(math.isfinite, (*figures, *(mark.score for mark in score.marks)))):
        return score
    return CaseFailure(case.id, "The model's score for this case is not a number.")


def _cause(error: Exception, backend: Backend) -> str:
    if isinstance(error, UnscorableError):
        return str(error)
    if backend.device.type == "cuda":
        # A faulty GPU fails every later call, this one too, and then the case is not to blame.
        torch.cuda.synchronize()
    backend.log("".join(traceback.format_exception(error)))
    return f"The model failed on this case ({type(error).__name__}). The run's log says more."
