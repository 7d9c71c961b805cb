import sys
from subprocess import run

import pytest

from benchmarks import exams, intake, orthanc, processes
from benchmarks.processes import BenchmarkError
from tests.dicoms import breast


def test_a_timing_counts_what_the_real_command_stored(tmp_path):
    views = {(side, "CC"): breast(side) for side in "LR"}
    cohort = exams.write_cohort(tmp_path / "images", views, women=2, priors=0)
    timing = intake.into_ours(cohort, tmp_path / "site")
    assert timing.images == 4
    assert min(timing.cpu_seconds, timing.stored_bytes, timing.peak_bytes) > 0


def test_peak_memory_includes_grandchildren():
    grandchild = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    child = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {grandchild!r}])"
    assert intake.peak_during(lambda: run([sys.executable, "-c", child], check=True)) > 2e8


def test_orthanc_is_not_started_beside_a_real_network(tmp_path, monkeypatch):
    monkeypatch.setattr(processes.socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    monkeypatch.setattr(orthanc, "server", lambda *_: pytest.fail("It was started."))
    with pytest.raises(BenchmarkError, match="only in isolation"):
        intake.into_orthanc(exams.Cohort(tmp_path, tmp_path, []), tmp_path / "o", compress=True)
