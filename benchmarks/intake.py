"""Times one folder of images going into readerstudy, and into Orthanc."""

import json
import os
import resource
import shutil
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import uid

from benchmarks import orthanc
from benchmarks.exams import Cohort
from benchmarks.processes import BenchmarkError, local_url
from benchmarks.site import Site


@dataclass(frozen=True)
class Timing:
    images: int
    seconds: float
    # Of the product's own processes: not of the client that feeds Orthanc.
    cpu_seconds: float
    stored_bytes: int = 0
    peak_bytes: int = 0

    @property
    def rate(self) -> float:
        return self.images / self.seconds


def files_of(cohort: Cohort) -> list[Path]:
    return [file for exam in cohort.exams for file in exam.files]


def into_ours(cohort: Cohort, folder: Path) -> Timing:
    """The whole command, from its start to its exit, on a site that is set up but empty."""
    site, images = Site(folder), len(files_of(cohort))
    site.run("setup")
    os.sync()
    cpu, start = _cpu_of_children(), time.perf_counter()
    peak = peak_during(lambda: site.import_cases(cohort, "Benchmark"))
    seconds, cpu = time.perf_counter() - start, _cpu_of_children() - cpu
    sizes = [path.stat().st_size for path in folder.rglob("*.dcm")]
    shutil.rmtree(folder)
    if len(sizes) != images:
        raise BenchmarkError(f"readerstudy stored {len(sizes)} of {images} images.")
    return Timing(images, seconds, cpu, sum(sizes), peak)


def into_orthanc(cohort: Cohort, folder: Path, *, compress: bool) -> Timing:
    """From the first upload to the last answer, on a server that is already running."""
    files = files_of(cohort)
    os.sync()
    cpu = _cpu_of_children()
    with orthanc.running(folder, compress=compress, dicomweb=False) as peer:
        start = time.perf_counter()
        peer.store(files)
        timing = Timing(len(files), time.perf_counter() - start, 0)
        ids = json.loads(_get(peer.port, "instances"))
        syntax = _get(peer.port, f"instances/{ids[0]}/metadata/TransferSyntax")
        stored = int(json.loads(_get(peer.port, "statistics"))["TotalDiskSize"])
    shutil.rmtree(folder)
    if len(ids) != len(files) or (syntax == uid.JPEGLSLossless) != compress:
        raise BenchmarkError(f"Orthanc stored {len(ids)} of {len(files)} images, as {syntax}.")
    return replace(timing, cpu_seconds=_cpu_of_children() - cpu, stored_bytes=stored)


def _get(port: int, path: str) -> str:
    with urllib.request.urlopen(f"{local_url(port)}/{path}") as answer:
        return str(answer.read().decode())


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_during(work: Callable[[], None]) -> int:
    """The most that the processes which `work` starts held together, by their high-water marks."""
    peak, others = 0, set(_descendants(os.getpid()))
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while wait([working], timeout=0.1).not_done:
            with suppress(OSError, IndexError):  # a process ended just now
                started = set(_descendants(os.getpid())) - others
                peak = max(peak, sum(map(_high_water, started)))
        working.result()
    return peak


def _descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return children + [below for child in children for below in _descendants(child)]


def _high_water(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
