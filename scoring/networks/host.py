"""A model in a child process, which lives as long as its worker.

The embedded worker shares its process with the web server. In a child, the model has a lower
priority than readers, cannot take the site down with it, and is stopped at once.
"""

import multiprocessing
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from cases.imaging.errors import ImageError
from readerstudy.jobs.processes import follow_parent, interrupts_held
from scoring.contract import CaseInput, ImageInput, Result, ScorerError, ScoringCancelledError
from scoring.networks.ahead import ahead
from scoring.networks.model import UnscorableError

POLL_SECONDS = 0.1
# Files are read and hashed in threads, as the store may be across a network.
READERS = 4


@dataclass(frozen=True)
class Watch:
    """The caller's part in a wait."""

    cancelled: Callable[[], bool] = lambda: False
    log: Callable[[str], None] = lambda text: None

    def check(self) -> None:
        if self.cancelled():
            raise ScoringCancelledError


@dataclass(frozen=True)
class Loaded:
    """Stands in for `ImageInput.load` in the child."""

    data: bytes = b""
    cause: str = ""

    def __call__(self) -> bytes:
        if self.cause:
            raise UnscorableError(self.cause)
        return self.data


class Child:
    def __init__(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        self.process: BaseProcess = spawn.Process(target=_serve, args=(theirs,), daemon=True)
        with interrupts_held(), theirs:
            self.process.start()
        self.runtime: dict[str, str] = {}
        self._fault: Exception | None = None

    def send(self, messages: Iterator[object]) -> None:
        """In a thread, since the pipe takes each message only when the child has room for it."""

        def feed() -> None:
            try:
                for message in messages:
                    try:
                        self.pipe.send(message)
                    except OSError:
                        return  # the child has gone, and `receive` says so
            except Exception as error:
                self._fault = error

        threading.Thread(target=feed, daemon=True).start()

    def receive(self, watch: Watch) -> Any:
        while True:
            watch.check()
            if isinstance(self._fault, ScorerError):
                raise self._fault
            if self._fault:
                raise ScorerError(
                    f"This worker cannot read the store: {self._fault}"
                ) from self._fault
            if not self.pipe.poll(POLL_SECONDS):
                continue
            try:
                kind, value = self.pipe.recv()
            except (EOFError, OSError):
                self.stop()
                raise ScorerError(
                    f"The model's process ended with status {self.process.exitcode}. "
                    "Check that the worker has enough memory, and resume the run."
                ) from None
            if kind == "error":
                raise ScorerError(value)
            if kind != "log":
                return value
            watch.log(value)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


class Host:
    """One model, for one caller at a time. Its child starts when needed."""

    def __init__(self, build: str, files: Callable[[], Mapping[str, bytes]]) -> None:
        self.build, self.files = build, files
        self.child: Child | None = None
        self._lock = threading.Lock()
        # What loading had to say, for the log of each batch that this model scores.
        self._notes: list[str] = []

    def runtime(self) -> dict[str, str]:
        if (child := self.child) and child.process.is_alive():
            return child.runtime
        with self._turn(Watch()) as child:
            return child.runtime

    def score(self, cases: Sequence[CaseInput], watch: Watch) -> Iterator[Result]:
        if not cases:
            # A turn must await an answer, or its sending thread could run into the next turn's.
            return
        with self._turn(watch) as child:
            for note in self._notes:
                watch.log(note)
            child.send(_messages(cases))
            for _ in cases[1:]:
                yield child.receive(watch)
            last = child.receive(watch)
        # Outside the turn, so that a caller who stops here does not cost the loaded model.
        yield last

    def stop_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            if self.child:
                self.child.stop()
            self.child = None
            self._lock.release()

    @contextmanager
    def _turn(self, watch: Watch) -> Iterator[Child]:
        """A turn that is cut short ends the child, so that no stale result can be received."""
        while not self._lock.acquire(timeout=POLL_SECONDS):
            watch.check()
        child = None
        try:
            child = self.child if self.child and self.child.process.is_alive() else Child()
            if child is not self.child:
                self._load(child, watch)
            yield child
        except BaseException:
            self.child = None
            if child:
                child.stop()
            raise
        finally:
            self._lock.release()

    def _load(self, child: Child, watch: Watch) -> None:
        self._notes = []
        child.send((self.build, dict(files())) for files in [self.files])
        try:
            child.runtime = child.receive(replace(watch, log=self._notes.append))
        except ScorerError:
            watch.log("".join(self._notes))
            raise
        self.child = child


def _serve(pipe: Connection) -> None:
    follow_parent()
    # Only the child imports PyTorch.
    from scoring.networks.engine import serve

    serve(pipe)


def _messages(cases: Sequence[CaseInput]) -> Iterator[object]:
    yield len(cases)
    for _, case in ahead(_with_files, cases, threads=READERS, depth=READERS):
        yield case.result()


def _with_files(case: CaseInput) -> CaseInput:
    return replace(case, images=tuple(replace(each, load=_read(each)) for each in case.images))


def _read(image: ImageInput) -> Loaded:
    try:
        return Loaded(image.load())
    except ImageError as error:
        return Loaded(cause=str(error))
