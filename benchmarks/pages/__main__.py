"""Every page, endpoint, job and command: at the paper's size, and at ten times that."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.pages import goals
from benchmarks.pages.figures import Size
from benchmarks.pages.sites import Run
from benchmarks.report import Report, exit_status, machine

PAPER, TENFOLD = Size(26_000, 6, 500), Size(260_000, 15, 2000)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.pages", description=__doc__)
    add, shape = parser.add_argument, ("EXAMS", "READERS", "CASES")
    add("--postgres", action="store_true", help="the production stack's, in place of SQLite")
    add("--stale", action="store_true", help="the same, with a tiny site's planner statistics")
    add("--small", nargs=3, type=int, default=PAPER, metavar=shape)
    add("--large", nargs=3, type=int, default=TENFOLD, metavar=shape)
    add("--keep", type=Path, metavar="FOLDER", help="build the sites there, or use them again")
    add("--only", default="", metavar="PATTERN", help="on built sites, take only these steps")
    options, report = parser.parse_args(), Report()
    run = Run(options.postgres or options.stale, options.stale, options.only)
    database = "stale" if run.stale else "postgres" if run.postgres else "sqlite"
    sizes = Size(*options.small), Size(*options.large)
    report.paragraph(f"{'PostgreSQL' if run.postgres else 'SQLite'}; {machine()}.")
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        small, large = (
            run.measure(size, root / "-".join(map(str, (database, *size)))) for size in sizes
        )
    goals.judge(report, sizes, small, large)
    return report.finish()


if __name__ == "__main__":
    sys.exit(exit_status(main))
