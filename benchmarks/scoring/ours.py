"""The product's pipeline, called as a worker calls it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import psutil

from benchmarks.processes import BenchmarkError
from benchmarks.report import note
from benchmarks.scoring.exams import Exam
from scoring.contract import CaseFailure, CaseInput, CaseScore, Identity
from scoring.networks.mammoscreen import published
from scoring.networks.scorer import BATCH_SIZE, NetworkScorer

BUILDS = {"mammoscreen": published.BUILD, "ensemble": "scoring.networks.ensemble.inference:build"}


@dataclass(frozen=True)
class Pass:
    seconds: float
    scores: list[CaseScore]
    # Of this process and the model's, together.
    peak_bytes: int


def scorer_for(name: str, files: Mapping[str, bytes]) -> NetworkScorer:
    return NetworkScorer(Identity(f"benchmark of {name}", "0", ""), BUILDS[name], lambda: files)


def repeated(exams: Sequence[Exam], count: int) -> list[CaseInput]:
    """The pipeline keeps nothing of a case, so one that comes again costs as much again."""
    return [replace(exam.case, id=str(n)) for n, exam in enumerate(islice(cycle(exams), count))]


def timed(scorer: NetworkScorer, cases: Sequence[CaseInput]) -> Pass:
    child = scorer.host().child
    assert child is not None
    processes, peak, scores = [psutil.Process(), psutil.Process(child.process.pid)], 0, []

    def sample_memory() -> bool:
        nonlocal peak
        peak = max(peak, sum(process.memory_info().rss for process in processes))
        return False

    began = time.perf_counter()
    for start in range(0, len(cases), BATCH_SIZE):
        chunk = cases[start : start + BATCH_SIZE]
        for result in scorer.score(chunk, cancelled=sample_memory, log=note):
            if isinstance(result, CaseFailure):
                raise BenchmarkError(f"A case failed: {result.cause}")
            scores.append(result)
    return Pass(time.perf_counter() - began, scores, peak)
