"""Results as Markdown tables, each figure beside its goal."""

import os
import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import BenchmarkError
from readerstudy.jobs.processes import cores


@dataclass(frozen=True)
class Goal:
    limit: float
    unit: str = "x"
    at_most: bool = False

    def is_met_by(self, figure: float) -> bool:
        return figure <= self.limit if self.at_most else figure >= self.limit

    def __str__(self) -> str:
        return f"{'≤' if self.at_most else '≥'} {self.limit:,g}{self.unit}"


class Report:
    """Prints to standard output, which holds nothing else and so can be pasted into the docs."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def judge(self, what: str, figure: float, goal: Goal) -> str:
        """The cell that stands beside the figure. A miss is remembered for the exit status."""
        if goal.is_met_by(figure):
            return f"{goal}: met"
        self.missed.append(f"{what}: {figure:,.2f}{goal.unit}, against a goal of {goal}")
        return f"{goal}: **missed**"

    def table(self, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
        lines.insert(1, "|---" * len(heads) + "|")
        self.paragraph("\n".join(lines))

    def paragraph(self, text: str) -> None:
        print(text, end="\n\n", flush=True)

    def finish(self) -> int:
        """The exit status."""
        for miss in self.missed:
            note(f"Missed: {miss}")
        return 1 if self.missed else 0


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def exit_status(main: Callable[[], int], *refusals: type[Exception]) -> int:
    """That of `main`, or 2, with the reason, if nothing could be measured."""
    expected: tuple[type[Exception], ...] = (BenchmarkError, *refusals)
    try:
        return main()
    except expected as error:
        note(str(error))
        return 2


def machine() -> str:
    facts = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in facts if line.startswith("model name"))
    model = next(models, platform.machine())
    return f"{cores()} cores ({model}), load {os.getloadavg()[0]:.1f} at the start"
