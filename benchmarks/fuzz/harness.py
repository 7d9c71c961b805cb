"""Runs a target's inputs in a child process, under a cap on memory and on time for each."""

import multiprocessing
import os
import re
import resource
import signal
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.processes import BenchmarkError

ACCEPTED, REFUSED = "accepted", "refused"
LONGEST_MESSAGE = 2000
# What gives away a message that was written for a programmer.
_JARGON = re.compile(r"Traceback|\w(Error|Exception)\b|NoneType|object at 0x|\bunexpected\b")
_WATCH_SECONDS = 0.1


class RefusalError(Exception):
    """The product said no, in these words."""


class WrongError(Exception):
    """The product went on, and did what it must not."""


class Mutant(NamedTuple):
    data: bytes
    # Whether the format can show this change, so that acceptance must give the seed's result.
    is_evident: bool = False


@dataclass(frozen=True)
class Target:
    # Whole files by name, which must be accepted.
    seeds: Mapping[str, bytes]
    mutate: Callable[[Random, str, bytes], Mutant]
    # Gives the product a named file. Returns a digest of the result, or raises RefusalError.
    feed: Callable[[str, bytes], str]
    # Called in each new child.
    begin: Callable[[], None] = lambda: None

    def mutant(self, key: str) -> tuple[str, Mutant]:
        """The seed's name and the mutant, which depend on the key alone."""
        random = Random(key)
        name = random.choice(sorted(self.seeds))
        return name, self.mutate(random, name, self.seeds[name])


@dataclass(frozen=True)
class Caps:
    megabytes: int = 2000
    cpu_seconds: float = 10
    # For an input that waits without using the processor.
    wall_seconds: float = 300


class Outcome(NamedTuple):
    # ACCEPTED, REFUSED, or the kind of a finding.
    kind: str
    detail: str

    @property
    def is_finding(self) -> bool:
        return self.kind not in (ACCEPTED, REFUSED)


def fuzz(target: Target, keys: Sequence[str], caps: Caps) -> Iterator[tuple[str, str, Outcome]]:
    """Each key with its seed's name and its outcome."""
    expected: dict[str, str] = {}
    with _Child(target, caps) as child:
        for key in keys:
            name, mutant = target.mutant(key)
            if name not in expected:
                kind, expected[name] = child.run(name, target.seeds[name])
                if kind != ACCEPTED:
                    raise BenchmarkError(f"The seed {name} is not accepted: {expected[name]}")
            outcome = child.run(name, mutant.data)
            if outcome.kind == ACCEPTED and mutant.is_evident and outcome.detail != expected[name]:
                outcome = Outcome("wrong", "The damage shows, but it gave another result.")
            yield key, name, outcome


def _outcome(target: Target, name: str, data: bytes) -> Outcome:
    try:
        return Outcome(ACCEPTED, target.feed(name, data))
    except RefusalError as refusal:
        words = str(refusal)
        is_clear = " " in words and len(words) <= LONGEST_MESSAGE and not _JARGON.search(words)
        return Outcome(REFUSED if is_clear else "unclear", words[:LONGEST_MESSAGE])
    except WrongError as error:
        return Outcome("wrong", str(error))
    # A library that is written in Rust raises what is no Exception.
    except BaseException as error:
        kind = "memory" if isinstance(error, MemoryError) else "exception"
        return Outcome(kind, "".join(traceback.format_exception(error, limit=-12)))


def _serve(target: Target, pipe: Connection, parent: Connection) -> None:
    parent.close()
    os.setsid()  # so that what it starts is watched and stopped with it
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    target.begin()
    with suppress(EOFError):
        while True:
            outcome = _outcome(target, *pipe.recv())
            whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
            pipe.send((outcome, max(resource.getrusage(who).ru_maxrss for who in whose) / 1000))


class _Child:
    """Forked, so that another is ready at once when an input has killed it."""

    def __init__(self, target: Target, caps: Caps) -> None:
        self._target, self._caps = target, caps

    def __enter__(self) -> "_Child":
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._target, theirs, self._pipe))
        self._process.start()
        theirs.close()
        return self

    def __exit__(self, *_: object) -> None:
        assert self._process.pid
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def run(self, name: str, data: bytes) -> Outcome:
        self._pipe.send((name, data))
        outcome = self._await()
        if outcome.is_finding:
            self.__exit__()
            self.__enter__()
        return outcome

    def _await(self) -> Outcome:
        caps, began, cpu_before = self._caps, time.monotonic(), None
        too_large = Outcome("memory", f"It took over {caps.megabytes:,} MB.")
        while not self._pipe.poll(_WATCH_SECONDS):
            cpu, megabytes = self._usage()
            cpu_before = cpu if cpu_before is None else cpu_before
            if megabytes > caps.megabytes:
                return too_large
            if cpu - cpu_before > caps.cpu_seconds or time.monotonic() - began > caps.wall_seconds:
                return Outcome("hang", f"It took over {caps.cpu_seconds:g} s.")
        try:
            outcome: Outcome
            outcome, peak = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            return Outcome("crash", f"The process ended with {self._process.exitcode}.")
        return too_large if peak > caps.megabytes else outcome

    def _usage(self) -> tuple[float, float]:
        """The CPU seconds and the resident megabytes of its session, by proc_pid_stat(5)."""
        ticks = pages = 0
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):
                fields = (path / "stat").read_text().rpartition(")")[2].split()
                if int(fields[3]) == self._process.pid:
                    ticks += sum(map(int, fields[11:15]))
                    pages += int(fields[21])
        return ticks / os.sysconf("SC_CLK_TCK"), pages * resource.getpagesize() / 1e6
