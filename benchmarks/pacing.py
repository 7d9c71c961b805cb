"""Readers who submit on a fixed schedule, and what the site's processes spend on them."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import psutil

from benchmarks.processes import BenchmarkError
from benchmarks.readers import Reader

# A reader who is this far behind leaves out the rest, so that an overloaded site ends the run.
MAX_BEHIND_SECONDS = 10
LOOK_SECONDS = 0.5
GENERATOR, MACHINE = "simulated readers", "all"


@dataclass
class Stretch:
    # For each submit, from when it was due until it was acknowledged. Infinite if left out.
    waits: list[float] = field(default_factory=list)
    images: list[float] = field(default_factory=list)
    seconds: float = 0
    # Processor seconds by service.
    spent: Counter[str] = field(default_factory=Counter)
    # At each look, how many of PostgreSQL's connections were waiting for a lock.
    blocked: list[int] = field(default_factory=list)

    def add(self, other: "Stretch") -> None:
        self.waits += other.waits
        self.images += other.images
        self.seconds += other.seconds
        self.spent.update(other.spent)
        self.blocked += other.blocked

    def percentile(self, percent: float) -> float:
        return float(np.percentile(self.waits, percent, method="inverted_cdf"))

    @property
    def rate(self) -> float:
        return float(np.isfinite(self.waits).sum() / self.seconds)

    def cores(self, service: str) -> float:
        return self.spent[service] / self.seconds


def keep_pace(
    readers: Sequence[Reader],
    period: float,
    rounds: int,
    services: Callable[[], Mapping[str, Sequence[int]]],
) -> Stretch:
    """Each submits once a period, from a random moment on, however late the last answer came."""
    pids, phases = services(), [random.uniform(0, period) for _ in readers]
    before, start = _spent(pids), time.perf_counter() + 0.1

    def follow(reader: Reader, phase: float) -> list[float]:
        reader.image_seconds.clear()
        return [_submit(reader, start + phase + number * period) for number in range(rounds)]

    with futures.ThreadPoolExecutor(len(readers)) as threads:
        following = [threads.submit(follow, *each) for each in zip(readers, phases, strict=True)]
        blocked = []
        while futures.wait(following, LOOK_SECONDS).not_done:
            blocked.append(sum(map(_is_blocked, pids.get("database", ()))))
    waits = [wait for own in following for wait in own.result()]
    for reader in readers:
        reader.wait_for_images()
    seconds = max(time.perf_counter() - start, period * rounds)
    images = [took for reader in readers for took in reader.image_seconds]
    return Stretch(waits, images, seconds, _spent(services()) - before, blocked)


def _submit(reader: Reader, due: float) -> float:
    if not reader.cases:
        raise BenchmarkError("A reader has no case left. Give more with --cases.")
    if time.perf_counter() > due + MAX_BEHIND_SECONDS:
        return float("inf")
    time.sleep(max(0, due - time.perf_counter()))
    reader.read()
    wait = time.perf_counter() - due
    reader.stay_present()
    return wait


def _is_blocked(pid: int) -> bool:
    """PostgreSQL says so in the title of the process."""
    with suppress(psutil.Error):
        return " ".join(psutil.Process(pid).cmdline()).rstrip().endswith(" waiting")
    return False


def _spent(services: Mapping[str, Sequence[int]]) -> Counter[str]:
    spent: dict[str, float] = {GENERATOR: time.process_time()}
    for service, pids in services.items():
        spent[service] = sum(map(_seconds_of, pids))
    times = psutil.cpu_times(percpu=True)
    spent[MACHINE] = sum(
        sum(times[core]) - times[core].idle - times[core].iowait for core in os.sched_getaffinity(0)
    )
    return Counter(spent)


def _seconds_of(pid: int) -> float:
    """With its children that have ended."""
    with suppress(psutil.Error):
        times = psutil.Process(pid).cpu_times()
        return times.user + times.system + times.children_user + times.children_system
    return 0
