"""What is measured of each step, and the file that keeps it beside the site."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import note


class Size(NamedTuple):
    exams: int
    readers: int
    cases: int


class Figure(NamedTuple):
    seconds: float
    cpu: float
    # Not of a command.
    queries: int | None = None
    # The peak, of a step that has a process to itself.
    megabytes: float | None = None


class Figures(dict[str, Figure]):
    """By step. Taking a step again replaces its figure."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "figures.jsonl"
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        super().__init__((step, Figure(*values)) for step, *values in map(json.loads, lines))

    def add(self, step: str, figure: Figure) -> None:
        self[step] = figure
        with self._file.open("a") as file:
            print(json.dumps([step, *figure]), file=file)
        if figure.seconds > 1:
            note(f"{step}: {figure.seconds:.1f} s")
