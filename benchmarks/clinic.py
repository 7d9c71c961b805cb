"""Operating points and a clinical comparison, at the paper's UK size and at ten times that."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.apart import apart
from benchmarks.report import Goal, Report, machine

EXAMS = 25_856
# Ten times the exams, and a little for sorting them.
GROWTH = Goal(12, at_most=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", default="", metavar="URL", help="in place of SQLite")
    server, report = parser.parse_args().postgres, Report()
    report.paragraph(f"{'PostgreSQL' if server else 'SQLite'}; {machine()}.")
    sizes, found = (EXAMS, 10 * EXAMS), []
    with tempfile.TemporaryDirectory() as folder:
        for exams in sizes:
            maker = "benchmarks.clinic_site.ClinicSite"
            with apart(Path(folder, str(exams)), server, maker, exams) as site:
                found.append(site.ask("time_all"))
    small, large = found
    rows = [
        [work, f"{few:.2f}", f"{large[work]:.2f}", report.judge(work, large[work] / few, GROWTH)]
        for work, few in small.items()
    ]
    report.table(["Work", *(f"{exams:,} exams, CPU s" for exams in sizes), "Growth"], rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
