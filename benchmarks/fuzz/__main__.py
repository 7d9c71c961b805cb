"""make bench NAME=fuzz"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path

from benchmarks.fuzz.harness import ACCEPTED, REFUSED, Caps, Target, fuzz
from benchmarks.processes import BenchmarkError
from benchmarks.report import Goal, Report, note
from benchmarks.site import Site

# Where each is made, and its number of inputs in a full run.
TARGETS = {
    "display": ("display.display_target", 2500),
    "dicom": ("images.dicom_target", 5000),
    "pictures": ("images.picture_target", 1500),
    "imports": ("imports.import_target", 300),
    "reads": ("reads.reads_target", 1250),
    "workbooks": ("reads.workbook_target", 500),
    "case-tables": ("imports.case_table_target", 400),
    "result-tables": ("imports.result_table_target", 300),
    "cad-reports": ("imports.report_target", 200),
    "archives": ("sealed.archive_target", 100),
    "backups": ("sealed.backup_target", 60),
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench NAME=fuzz ARGS=", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seed", default="1", help="another gives other mutants")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the number of inputs")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="replay these inputs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save each finding's input")
    parser.add_argument(
        "--database", default="", metavar="URL", help="an empty PostgreSQL database, for the jobs"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - TARGETS.keys():
        parser.error(f"there is no target {min(unknown)}")
    if arguments.database and "backups" in (arguments.targets or TARGETS):
        parser.error("backups are restored on SQLite alone: name the targets, and leave that out")
    return arguments


def _run(name: str, folder: Path, arguments: argparse.Namespace) -> Counter[str]:
    place, count = TARGETS[name]
    module, _, function = place.partition(".")
    target: Target = getattr(import_module(f"benchmarks.fuzz.{module}"), function)(folder)
    numbers = arguments.only or range(max(1, round(count * arguments.scale)))
    keys = {f"{arguments.seed} {name} {number}": number for number in numbers}
    counts: Counter[str] = Counter()
    for key, seed, outcome in fuzz(target, list(keys), Caps()):
        counts[outcome.kind] += 1
        if outcome.is_finding or arguments.only:
            replay = f"{name} --seed {arguments.seed} --only {keys[key]}"
            note(f"{outcome.kind.upper()} from {seed} ({replay}): {outcome.detail}")
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                kept = arguments.keep / f"{name}-{keys[key]}-{seed}"
                kept.write_bytes(target.mutant(key)[1].data)
    note(f"{name}: {dict(counts)}")
    return counts


def main() -> int:
    arguments, report, rows = _arguments(), Report(), []
    # The cap on time counts all threads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory(prefix="readerstudy-fuzz-") as scratch:
        Site(Path(scratch, "home"), arguments.database).attach()
        for name in arguments.targets or TARGETS:
            try:
                counts = _run(name, Path(scratch), arguments)
            except BenchmarkError as error:
                note(f"{name} did not run. {error}")
                report.missed.append(f"{name} did not run")
                continue
            findings = counts.total() - counts[ACCEPTED] - counts[REFUSED]
            figures = (counts.total(), counts[ACCEPTED], counts[REFUSED], findings)
            goal = report.judge(f"{name}, findings", findings, Goal(0, "", at_most=True))
            rows.append([name, *(f"{figure:,}" for figure in figures), goal])
    report.table(["target", "inputs", "accepted", "refused", "findings", "goal"], rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
