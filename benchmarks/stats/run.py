"""The statistics' speed beside MRMCaov, iMRMC and pROC, their memory, and the time a user waits."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Collection
from pathlib import Path

from benchmarks.processes import BenchmarkError
from benchmarks.report import Report, machine, note
from benchmarks.stats import methods, peers, whole
from benchmarks.stats.studies import SIZES

PARTS = ("memory", *SIZES, "bootstrap", "interfaces")
MANY_CASES = 250_000


def run(parts: Collection[str], without: Collection[str], folder: Path) -> int:
    report = Report()
    versions = {name: one for name, one in peers.installed().items() if name not in without}
    found = [f"{name} {version}" for name, version in versions.items()]
    report.paragraph(f"{'; '.join([machine(), *found])}.")
    if absent := [name for name in peers.PACKAGES if name not in versions]:
        report.paragraph(
            f"Not installed for Rscript, or left out: {', '.join(absent)}. Those rows stand beside "
            "a plain baseline in NumPy, which is the AUC's jackknife whatever the method, and have "
            "no goal."
        )
    # First, since a new process counts the peak memory of the one that started it as its own.
    if "memory" in parts:
        heads = [f"{MANY_CASES:,} cases", "seconds", "peak MB", "goal"]
        report.table(heads, whole.memory_rows(report, MANY_CASES, folder))
    titles = {name: f"{size[0]} readers x {size[1]:,} cases x 2" for name, size in SIZES.items()}
    for name in (name for name in SIZES if name in parts):
        rows = sorted(methods.mrmc_rows(report, SIZES[name], versions, folder))
        report.table([titles[name], *methods.HEADS], rows)
    if "bootstrap" in parts:
        heads = [f"bootstrap of {methods.SCREENED:,} cases", *methods.HEADS]
        report.table(heads, [methods.bootstrap_row(report, versions, folder)])
    if "interfaces" in parts:
        timed = (f"{whole.command(*size, folder):.2f}" for size in SIZES.values())
        row = ["`readerstudy analyze`", *timed]
        report.table(["seconds by the clock", *titles.values()], [row])
    return report.finish()


def main(arguments: list[str] | None = None) -> int:
    parser = ArgumentParser("python -m benchmarks.stats", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--without",
        nargs="+",
        choices=peers.PACKAGES,
        default=(),
        help="leave out these peers; iMRMC takes minutes for each row of the large size",
    )
    options = parser.parse_args(arguments)
    try:
        with tempfile.TemporaryDirectory(prefix="readerstudy-bench-") as folder:
            return run(options.only, options.without, Path(folder))
    except BenchmarkError as error:
        note(str(error))
        return 2
