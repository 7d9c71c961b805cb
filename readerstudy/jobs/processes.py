"""Child processes for heavy work. They import only the function's module, and need no Django."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

NICER = 5


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Children:
    """A pool of spawned processes, one per core, which exit when their parent does."""

    def __init__(self) -> None:
        self.size = min(cores(), 16)
        self._pool = ProcessPoolExecutor(
            self.size, multiprocessing.get_context("spawn"), initializer=follow_parent
        )

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Only a few items are in flight, so memory does not grow with them."""
        waiting: deque[Future[Result]] = deque()
        for item in items:
            with interrupts_held():
                waiting.append(self._pool.submit(function, item))
            if len(waiting) >= 4 * self.size:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """A child started now inherits this, so Ctrl+C cannot make it print a traceback as it loads."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def yield_to_readers(pid: int) -> None:
    """Give a process that has just started a lower priority than this one has."""
    if hasattr(os, "setpriority"):
        # It may have ended, or become another user's.
        with suppress(ProcessLookupError, PermissionError):
            os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + NICER)


def follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield_to_readers(os.getpid())
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
