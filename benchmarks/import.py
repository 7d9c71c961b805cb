"""Importing beside Orthanc. docs/performance.md gives the method."""
# ruff: noqa: N999 (it is only run, by the name that `make bench` is given)

import shutil
import sys
import tempfile
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import pydicom
from pydicom.encaps import encapsulate

from benchmarks import exams, orthanc
from benchmarks.intake import Timing, files_of, into_orthanc, into_ours
from benchmarks.processes import isolate
from benchmarks.report import Goal, Report, exit_status, machine, note
from readerstudy.jobs.processes import cores

SPEED = Goal(2)
MEMORY = Goal(1.25, at_most=True)
HEADS = ("input", "into", "images/s", "CPU ms/image", "MB/image stored", "ours is", "goal")


def compress(path: Path) -> None:
    """Rewrite a file in JPEG lossless, as hospital archives keep it."""
    dataset = pydicom.dcmread(path)
    frame = imagecodecs.jpeg8_encode(
        dataset.pixel_array, lossless=True, predictor=1, bitspersample=dataset.BitsStored
    )
    dataset.add_new("PixelData", "OB", encapsulate([bytes(frame)]))
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    dataset.save_as(path)


def cells(timing: Timing) -> list[str]:
    return [
        f"{timing.rate:.1f}",
        f"{1000 * timing.cpu_seconds / timing.images:.0f}",
        f"{timing.stored_bytes / 1e6 / timing.images:.1f}",
    ]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.report = folder, Report()
        self.rows: list[list[str]] = []

    def cohort(self, views: exams.Views, women: int) -> exams.Cohort:
        """In place of the one before, to spare the disk."""
        shutil.rmtree(self.folder / "images", ignore_errors=True)
        return exams.write_cohort(self.folder / "images", views, women=women, priors=0)

    def compare(self, name: str, cohort: exams.Cohort, goal: Goal | None = None) -> Timing:
        note(f"Timing {name}")
        ours = into_ours(cohort, self.folder / "site")
        self.rows.append([f"{ours.images} {name}", "readerstudy", *cells(ours), "", ""])
        for peer, compressing in (("Orthanc, to JPEG-LS", True), ("Orthanc, as it comes", False)):
            theirs = into_orthanc(cohort, self.folder / "orthanc", compress=compressing)
            ratio = ours.rate / theirs.rate
            verdict = self.report.judge(name, ratio, goal) if goal and compressing else ""
            self.rows.append(["", peer, *cells(theirs), f"{ratio:.2f}x", verdict])
        return ours

    def run(self, data: Path, women: int) -> int:
        digital = exams.digital(data)
        few = into_ours(self.cohort(digital, women // 10), self.folder / "site")
        many = self.compare("digital, uncompressed", self.cohort(digital, women), SPEED)
        self.compare("film, uncompressed", self.cohort(exams.film(data), women // 2), SPEED)
        cohort = self.cohort(digital, women // 2)
        with ThreadPoolExecutor(cores()) as threads:
            list(threads.map(compress, files_of(cohort)))
        self.compare("digital, JPEG lossless", cohort)
        self.report.table(HEADS, self.rows)

        growth = many.peak_bytes / few.peak_bytes
        verdict = self.report.judge("peak memory", growth, MEMORY)
        self.report.table(
            [*(f"peak MB, {each.images} images" for each in (few, many)), "growth", "goal"],
            [
                [
                    *(f"{each.peak_bytes / 1e6:.0f}" for each in (few, many)),
                    f"{growth:.2f}x",
                    verdict,
                ]
            ],
        )
        return self.report.finish()


def main() -> int:
    parser = ArgumentParser("python -m benchmarks.import", description=__doc__)
    add = parser.add_argument
    add("--exams", type=int, default=80, help="four-view exams in the largest run (default: 80)")
    add("--data", type=Path, default=exams.DATA, help="the folder of public mammograms")
    options = parser.parse_args()
    if options.exams < 10:
        parser.error("--exams is at least 10")
    orthanc.installed()
    isolate()
    with tempfile.TemporaryDirectory(prefix="readerstudy-bench-") as folder:
        bench = Bench(Path(folder))
        bench.report.paragraph(f"{machine()}. Orthanc {orthanc.version()}.")
        return bench.run(options.data, options.exams)


if __name__ == "__main__":
    sys.exit(exit_status(main))
