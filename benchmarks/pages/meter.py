"""Measures work in this process: the clock, the processor, the queries and the memory."""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from django.db import connection

from benchmarks.pages.figures import Figure


def measure(work: Callable[[], object]) -> Figure:
    queries = 0

    def counted(execute: Callable[..., object], *arguments: object) -> object:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    connection.ensure_connection()
    used, began = _processor_seconds(), time.perf_counter()
    with connection.execute_wrapper(counted):
        work()
    return Figure(time.perf_counter() - began, _processor_seconds() - used, queries)


def _processor_seconds() -> float:
    """Of this process, its finished children, and the PostgreSQL process that serves it."""
    seconds = time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if connection.vendor == "postgresql":
        counts = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat").read_text()
        seconds += int(counts.split()[0]) / 1e9
    return seconds


# A fork inherits the work, which could not be pickled.
_work: Callable[[], object]


def measure_apart(work: Callable[[], object]) -> Figure:
    """In a fork, whose peak memory is then its own. Only what it stores outlives it."""
    global _work
    _work = work
    connection.close()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_measure_inherited).result()


def _measure_inherited() -> Figure:
    try:
        figure = measure(_work)
    finally:
        connection.close()
    status = Path(f"/proc/{os.getpid()}/status").read_text()
    return figure._replace(megabytes=int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
