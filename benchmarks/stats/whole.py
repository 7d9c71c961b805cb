"""What a user waits for, start-up and files included, and the memory that it takes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.processes import BenchmarkError
from benchmarks.report import Goal, Report, note
from benchmarks.stats import studies
from readerstudy.stats import METHODS, METRICS, STANDALONE, analyze, bootstrap

MEMORY = Goal(1_000, " MB", at_most=True)
REPEATS = 5
_COMMAND = ("-c", "from readerstudy.cli import main; main()", "analyze")


def command(readers: int, cases: int, folder: Path) -> float:
    file = studies.write(studies.study(readers, cases), folder / "reads.csv")
    return median(_run(*_COMMAND, str(file))[0] for _ in range(REPEATS))


def memory_rows(report: Report, cases: int, folder: Path) -> Iterator[list[str]]:
    pair = studies.study(1, cases, auc={STANDALONE: 0.89, "clinical": 0.85})
    file = studies.write(pair, folder / "screening.csv")
    runs = {
        "6 readers in 2 modalities: each method, with every reader's intervals": _own("methods"),
        "the same, with weights and 2 cases a woman: each metric": _own("metrics"),
        "the bootstrap of an AUC": _own("bootstrap"),
    }
    runs = {what: (*arguments, str(cases)) for what, arguments in runs.items()}
    runs["`readerstudy analyze`, one reader and an AI"] = (*_COMMAND, str(file), "--fixed=readers")
    for what, arguments in runs.items():
        note(what)
        seconds, megabytes = _run(*arguments)
        yield [what, f"{seconds:.1f}", f"{megabytes:,.0f}", report.judge(what, megabytes, MEMORY)]


def _own(part: str) -> tuple[str, ...]:
    return "-m", __name__, part


def _run(*arguments: str) -> tuple[float, float]:
    """The seconds by the clock, and the peak megabytes, of a new Python process."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise BenchmarkError(f"this failed: python {' '.join(arguments)}")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def _at_scale(part: str, cases: int) -> None:
    if part == "methods":
        reads = studies.study(6, cases, "continuous")
        for method in METHODS:
            analyze(reads, method=method).as_dict()
    elif part == "metrics":
        reads = studies.study(6, cases, "weights", cases_per_woman=2)
        for metric in (name for name, one in METRICS.items() if not one.localized):
            analyze(reads, metric=metric, weighted=True).as_dict()
    else:
        bootstrap(*studies.screening(cases), metric="auc", seed=1)


if __name__ == "__main__":
    _at_scale(sys.argv[1], int(sys.argv[2]))
