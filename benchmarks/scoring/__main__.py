"""The built-in models beside a plain loop. docs/scoring-speed.md gives the method."""

import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.processes import BenchmarkError
from benchmarks.report import Goal, Report, exit_status, machine, note
from benchmarks.scoring import ours
from benchmarks.scoring.apart import apart
from benchmarks.scoring.exams import Exam, write_exams
from demo.phantoms.anatomy import FULL
from scoring.contract import CaseScore, ScorerError
from scoring.networks.scorer import missing_extra, unload_models

# By device: how much faster, and how far apart the scores may be, in millionths.
SPEED = {"CPU": Goal(2), "CUDA": Goal(10)}
APART = {"CPU": Goal(100, "e-6", at_most=True), "CUDA": Goal(2000, "e-6", at_most=True)}
# The scores must vary by far more than that, or the comparison could not fail.
SPREAD = Goal(0.02, "")
MEMORY = Goal(1.25, at_most=True)
ON_AN_H100 = Goal(30, " s", at_most=True)
# The smaller of the two runs, in cases. The larger is ten times that.
CASES = {"CPU": {"mammoscreen": 1, "ensemble": 4}, "CUDA": {"mammoscreen": 50, "ensemble": 50}}
DISTINCT = {"CPU": 4, "CUDA": 16}


def pairs(found: Sequence[CaseScore], plain: Sequence[CaseScore]) -> Iterator[tuple[float, float]]:
    for one, other in zip(found, plain, strict=True):
        yield one.score, other.score
        yield from ((one.breasts[side], score) for side, score in other.breasts.items())
        yield from ((one.members[name], score) for name, score in other.members.items())


class Bench:
    def __init__(self, device: str, exams: Sequence[Exam]) -> None:
        self.device, self.exams, self.report = device, exams, Report()
        self.rows: list[list[str]] = []

    def add(
        self, name: str, what: str, text: str, figure: float = 0, goal: Goal | None = None
    ) -> None:
        verdict = self.report.judge(f"{name}, {what}", figure, goal) if goal else ""
        self.rows.append([name, what, text, verdict])
        note(f"{name}, {what}: {text}")

    def measure(self, name: str, count: int) -> None:
        exams = self.exams[: 2 * count]
        files = apart("benchmarks.scoring.weights:random_files", name, self.exams[:2])
        scorer, began = ours.scorer_for(name, files), time.perf_counter()
        runtime = scorer.runtime()
        self.add(name, "runs on", ", ".join(runtime.values()))
        self.add(name, "loading, once for each worker", f"{time.perf_counter() - began:.0f} s")
        few, many = (ours.timed(scorer, ours.repeated(exams, n)) for n in (count, 10 * count))
        unload_models()

        fast = many.seconds / len(many.scores)
        self.add(name, "ours, a case", f"{fast:.3f} s")
        slow, expected = apart("benchmarks.scoring.plain:timed", name, files, exams)
        self.add(name, "the plain loop, a case", f"{slow:.3f} s")
        self.add(name, "ours is", f"{slow / fast:.2f}x", slow / fast, SPEED[self.device])
        if self.device == "CUDA":
            goal = ON_AN_H100 if "H100" in runtime["device"] else None
            self.add(name, "500 cases", f"{500 * fast:.1f} s", 500 * fast, goal)

        # Every repeat of a case is compared, since each had other neighbours in its batch.
        expected = [expected[n % len(exams)] for n in range(len(many.scores))]
        error = max(abs(one - other) for one, other in pairs(many.scores, expected))
        self.add(
            name, "largest difference in a score", f"{error:.1e}", 1e6 * error, APART[self.device]
        )
        breasts = [score for case in many.scores for score in case.breasts.values()]
        spread = max(breasts) - min(breasts)
        self.add(name, "range of the breasts' scores", f"{spread:.3f}", spread, SPREAD)

        growth = many.peak_bytes / few.peak_bytes
        peaks = " and ".join(f"{each.peak_bytes / 1e6:,.0f}" for each in (few, many))
        what = f"peak memory, {count} and {10 * count} cases"
        self.add(name, what, f"{peaks} MB: {growth:.2f}x", growth, MEMORY)


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.scoring", description=__doc__)
    add = parser.add_argument
    add("--model", choices=list(ours.BUILDS), help="only this one (default: both)")
    add("--cases", type=int, help="in the smaller run; the larger has ten times as many")
    options = parser.parse_args()
    if options.cases is not None and options.cases < 1:
        parser.error("--cases is at least 1")
    if missing_extra():
        raise BenchmarkError("This needs the ai extra: pip install --editable '.[ai]'")
    device = "CUDA" if apart("torch.cuda:is_available") else "CPU"
    with tempfile.TemporaryDirectory(prefix="readerstudy-bench-") as folder:
        heading = f"{machine()}. Simulated four-view cases of {FULL.columns} x {FULL.rows}."
        bench = Bench(device, write_exams(Path(folder), DISTINCT[device]))
        for name in [options.model] if options.model else ours.BUILDS:
            bench.measure(name, options.cases or CASES[device][name])
    bench.report.paragraph(heading)
    bench.report.table(("model", "measure", "figure", "goal"), bench.rows)
    return bench.report.finish()


if __name__ == "__main__":
    sys.exit(exit_status(main, ScorerError))
