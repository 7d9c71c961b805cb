"""Child processes import this module, so it must not need Django."""

import os

from readerstudy.jobs import pool as pooling
from readerstudy.jobs.pool import Pool


def halve_or_die(number):
    return os._exit(1) if number == 40 else number / 2


def test_a_file_that_kills_its_process_costs_only_itself():
    with Pool() as pool:
        results = [r for some in pool.map(halve_or_die, range(400), lambda _: 0) for r in some]
    assert results == [None if number == 40 else number / 2 for number in range(400)]


def halve_or_overreach(number):
    while number == 2:
        pass
    return bytes(2**60) if number == 4 else number / 2


def test_a_file_that_takes_endless_time_or_memory_costs_only_itself(monkeypatch):
    monkeypatch.setattr(pooling, "MAX_SECONDS", 0.5)
    with Pool() as pool:
        results = [r for some in pool.map(halve_or_overreach, range(6), lambda _: 0) for r in some]
    assert results == [0, 0.5, None, 1.5, None, 2.5]
