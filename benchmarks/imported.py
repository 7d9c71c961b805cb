"""Importing a vendor's results for 26,000 simulated exams, and for ten times as many.

A table has a row for each of an exam's four images, in random order, and one in ten has a mark.
Each size is a site of its own. Times are those of the jobs, which every interface shares.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.apart import apart
from benchmarks.report import Goal, Report, machine

# Of the time for each exam, at ten times the size.
GROWTH = Goal(1.5, at_most=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exams", type=int, default=26_000, help="of the smaller site")
    parser.add_argument("--postgres", default="", metavar="URL", help="in place of SQLite")
    options, report = parser.parse_args(), Report()
    report.paragraph(f"{'PostgreSQL' if options.postgres else 'SQLite'}; {machine()}.")
    sizes, figures = (options.exams, 10 * options.exams), []
    for exams in sizes:
        maker = "benchmarks.imported_site.VendorSite"
        with (
            tempfile.TemporaryDirectory() as folder,
            apart(Path(folder, "site"), options.postgres, maker, exams) as site,
        ):
            figures.append(site.ask("measure"))
    rows = []
    for step, (small, small_cpu) in figures[0].items():
        large, large_cpu = figures[1][step]
        growth = large_cpu / small_cpu / 10
        times = f"{small:.1f} ({small_cpu:.1f})", f"{large:.1f} ({large_cpu:.1f})"
        rows.append([step, *times, f"{growth:.2f}x", report.judge(step, growth, GROWTH)])
    heads = (f"{exams:,} exams, s (CPU s)" for exams in sizes)
    report.table(("Step", *heads, "CPU for each exam", "Goal"), rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
