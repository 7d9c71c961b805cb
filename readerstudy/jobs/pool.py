"""Works through files in child processes, and outlives a file that kills one."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import TypeVar

from readerstudy.jobs.processes import Children

Item = TypeVar("Item")
Result = TypeVar("Result")

# Small files travel together, since a round trip to a child costs more than they do.
PARCEL_BYTES = 2**21
PARCEL_ITEMS = 32
# Of processor time for one file.
MAX_SECONDS = 300.0


def _each(
    function: Callable[[Item], Result], seconds: float, items: Sequence[Item]
) -> list[Result | None]:
    results: list[Result | None] = []
    for item in items:
        _end_process_after(seconds)
        try:
            results.append(function(item))
        except MemoryError:
            results.append(None)
        finally:
            _end_process_after(0)
    return results


def _end_process_after(seconds: float) -> None:
    """Of processor time, or never for 0. Nothing less stops a codec that loops."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _parcels(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    parcel, weight = [], 0
    for item in items:
        parcel.append(item)
        weight += size(item)
        if weight >= PARCEL_BYTES or len(parcel) == PARCEL_ITEMS:
            yield parcel
            parcel, weight = [], 0
    if parcel:
        yield parcel


class Pool:
    def __init__(self) -> None:
        self._children = Children()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self._children.__exit__()

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], size: Callable[[Item], int]
    ) -> Iterator[list[Result | None]]:
        """Results in order, a few at a time; None for an item that took too much memory or time,
        or that its process died of."""
        parcels = _parcels(items, size)
        in_flight: deque[list[Item]] = deque()

        def sent() -> Iterator[list[Item]]:
            for parcel in parcels:
                in_flight.append(parcel)
                yield parcel

        while True:
            try:
                for results in self._children.map(partial(_each, function, MAX_SECONDS), sent()):
                    in_flight.popleft()
                    yield list(results)
            except BrokenProcessPool:
                self._restart(function)
                # Any of them could be the cause, so each runs again by itself.
                while in_flight:
                    yield [self._alone(function, item) for item in in_flight.popleft()]
            else:
                return

    def _alone(self, function: Callable[[Item], Result], item: Item) -> Result | None:
        try:
            return next(self._children.map(partial(_each, function, MAX_SECONDS), [[item]]))[0]
        except BrokenProcessPool:
            self._restart(function)
            return None

    def _restart(self, function: Callable[[Item], Result]) -> None:
        self._children.__exit__()
        self._children = Children()
        # If a child dies even with nothing to do, the job fails here and no file is blamed.
        nothing: list[Item] = []
        next(self._children.map(partial(_each, function, MAX_SECONDS), [nothing]))
