"""Sets up a site on disks of its own, for a trial."""

import multiprocessing
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import cast

from benchmarks.faults.disks import own_disk
from benchmarks.faults.findings import Findings
from benchmarks.stack import Embedded, Stack

VICTIMS = {"stack": ("web", "worker", "redis", "database"), "embedded": ("serve",)}


@dataclass(frozen=True)
class Plan:
    site: str
    # A victim for each.
    rounds: list[str]
    seed: int
    full_disk: bool
    logs: Path | None


@contextmanager
def begun(plan: Plan) -> Iterator[Callable[[], Findings]]:
    """Gives what waits for its end. It has a process, since Django can be set up only once."""
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe(duplex=False)

    def findings() -> Findings:
        try:
            return cast(Findings, ours.recv())
        except EOFError:
            return Findings(faults=["The trial broke off."])

    with tempfile.TemporaryDirectory(prefix="faults-") as scratch:
        child = spawn.Process(target=_answer, args=(theirs, plan, Path(scratch)))
        with theirs:
            child.start()
        try:
            yield findings
        finally:
            child.terminate()
            child.join()


def _answer(pipe: Connection, plan: Plan, folder: Path) -> None:
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    findings = _try(plan, folder)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe.send(findings)


def _try(plan: Plan, folder: Path) -> Findings:
    with ExitStack() as stack:
        disks = {"data folder": stack.enter_context(own_disk(folder / "home"))}
        if plan.site == "stack":
            disks["database"] = stack.enter_context(own_disk(folder / "database"))
        temporary = folder / "home" / "temporary"
        temporary.mkdir()
        site = (Stack if plan.site == "stack" else Embedded)(folder, TMPDIR=str(temporary))
        if plan.logs:
            stack.callback(_keep_logs, folder, plan.logs)
        stack.enter_context(site).start()
        site.attach()
        from benchmarks.faults.trial import run_trial

        return run_trial(site, plan.rounds, plan.seed, disks if plan.full_disk else {})


def _keep_logs(folder: Path, logs: Path) -> None:
    logs.mkdir(parents=True, exist_ok=True)
    for log in folder.glob("*.log"):
        shutil.copy(log, logs)
