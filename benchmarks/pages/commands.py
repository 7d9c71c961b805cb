"""Times the commands, each from its start to its exit."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.pages.figures import Figure, Figures
from benchmarks.pages.goals import UNTIMED
from benchmarks.processes import BenchmarkError
from benchmarks.readers import write_exams
from benchmarks.site import COMMAND
from readerstudy.cli import COMMANDS

Environment = Mapping[str, str]


def time_commands(
    name: str,
    folder: Path,
    only: str,
    env: Environment,
    empty_site: Callable[[Path], AbstractContextManager[Environment]],
) -> None:
    figures = Figures(folder)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        archive, backup, exam = (Path(scratch, part) for part in ("study.zip", "backup", "exam"))
        # A new one each time, or a kept site would only find that it is there.
        cohort = write_exams(exam, 1, seed=time.time_ns())
        steps: dict[str, tuple[str | Path, ...]] = {
            "setup": (),
            "analyze": (folder / "reads.csv",),
            "export": (name, archive),
            "verify, an archive": (archive,),
            "verify, the site": (),
            "score, listing a collection's runs": ("--collection", name),
            "backup": (backup,),
            "restore": (backup,),
            "import_cases, of one more exam": (cohort.folder, "--collection", name),
        }
        known = {f"command {step.partition(',')[0]}" for step in steps} | UNTIMED.keys()
        if forgotten := {f"command {command}" for command in COMMANDS} - known:
            raise BenchmarkError(f"Not timed, for no reason: {', '.join(sorted(forgotten))}.")
        for step, arguments in steps.items():
            command = step.partition(",")[0]
            if not re.search(only, f"command {step}"):
                continue
            if command == "restore":
                with empty_site(Path(scratch, "empty")) as empty:
                    figure = _run(empty, command, *arguments)
            else:
                figure = _run(env, command, *arguments)
            figures.add(f"command {step}", figure)


def _run(env: Environment, *arguments: str | Path) -> Figure:
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        with subprocess.Popen([*COMMAND, *arguments], env=env, stdout=said, stderr=said) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            said.seek(0)
            raise BenchmarkError(f"{arguments[0]} failed:\n{said.read(2000)}")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return Figure(seconds, cpu, megabytes=usage.ru_maxrss * 1024 / 1e6)
