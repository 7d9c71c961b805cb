"""The reading room beside OHIF and Orthanc. docs/performance.md gives the method."""

import sys
import tempfile
from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path

from benchmarks import exams, orthanc
from benchmarks.browser import chromium_path
from benchmarks.processes import isolate
from benchmarks.report import exit_status, machine
from benchmarks.viewer import ohif
from benchmarks.viewer.bench import Bench

PARTS = ("digital", "film", "tissue", "frames", "memory")


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.viewer", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=PARTS, help="run this part alone; repeatable")
    add("--repeats", type=int, default=3, help="timings for each median (default: 3)")
    add("--cases", type=int, default=200, help="read for the memory part (default: 200)")
    add("--data", type=Path, default=exams.DATA, help="the folder of public mammograms")
    options = parser.parse_args()
    if options.repeats < 1 or options.cases < 4:
        parser.error("--repeats is at least 1, and --cases at least 4")

    # All that may be missing or need the network comes before the network is closed.
    for find in (chromium_path, orthanc.installed, ohif.nginx, ohif.installed):
        find()
    isolate()

    conditions = machine()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="readerstudy-bench-")))
        bench = Bench(stack, folder, options.data, options.repeats)
        bench.report.paragraph(
            f"{conditions}. Chromium {bench.browser.version} without a GPU, "
            f"OHIF {ohif.VERSION}, Orthanc {orthanc.version()}."
        )
        # In this order, since the memory part adds cases to the collections.
        for part in (part for part in PARTS if part in (options.only or PARTS)):
            if part == "digital":
                bench.digital()
            elif part == "frames":
                bench.frames()
            elif part == "memory":
                bench.memory(options.cases)
            else:
                bench.waits(part)
    return bench.report.finish()


if __name__ == "__main__":
    sys.exit(exit_status(main))
