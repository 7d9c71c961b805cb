"""Files in an S3 bucket beside files on disk. docs/storage.md gives the method."""

import multiprocessing
import statistics
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import exams
from benchmarks.report import Report, exit_status, machine, note
from benchmarks.seaweed import Seaweed
from benchmarks.site import Site

STEPS = ("import", "verify", "backup", "restore", "an image for a reader")
FETCHED = 20


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def fetch_seconds(site: Site) -> float:
    """The median time to get a display file that exists, in a process of the site's."""
    site.attach()
    from cases.displays import display_response
    from cases.models import Image

    def fetch(sha256: str) -> None:
        response = display_response(sha256)
        response.getvalue()
        response.close()

    hashes = list(Image.objects.values_list("sha256", flat=True)[:4])
    for sha256 in hashes:
        fetch(sha256)
    return statistics.median(seconds_of(fetch, sha256) for sha256 in hashes * FETCHED)


def measure(
    cohort: exams.Cohort, parent: Path, storage: Callable[[], dict[str, str]]
) -> list[float]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        site, copy, backup = (
            Site(Path(folder, "site")),
            Site(Path(folder, "copy")),
            Path(folder, "b"),
        )
        for each in (site, copy):
            each.env |= storage()
            each.run("setup")
        timed = [
            seconds_of(site.import_cases, cohort, "Benchmark"),
            seconds_of(site.run, "verify"),
            seconds_of(site.run, "backup", backup),
            seconds_of(copy.run, "restore", backup),
        ]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            return [*timed, child.submit(fetch_seconds, site).result()]


def spelled(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds > 0.5 else f"{1000 * seconds:.1f} ms"


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.storage", description=__doc__)
    add = parser.add_argument
    add("--large", type=int, default=15, help="exams of full size (default: 15)")
    add("--small", type=int, default=500, help="exams of small images (default: 500)")
    add("--data", type=Path, default=exams.DATA, help="the folder of public mammograms")
    options, report, rows = parser.parse_args(), Report(), []
    report.paragraph(f"{machine()}.")
    large = exams.digital(options.data)
    # Each exam's rows are rolled by its number, so there must be more rows than exams.
    small = {view: pixels[::4, ::32].copy() for view, pixels in large.items()}
    with (
        tempfile.TemporaryDirectory(prefix="readerstudy-bench-") as name,
        Seaweed(Path(name, "seaweed")) as seaweed,
    ):
        for kind, views, women in (
            ("large", large, options.large),
            ("small", small, options.small),
        ):
            note(f"Timing {kind} images")
            cohort = exams.write_cohort(Path(name, kind), views, women=women, priors=0)
            for storage, settings in (("disk", dict), ("bucket", seaweed.new_bucket)):
                timed = measure(cohort, Path(name), settings)
                rows.append([f"{4 * women:,} {kind}", storage, *map(spelled, timed)])
    report.table(["images", "kept on", *STEPS], rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(exit_status(main))
