"""The simulated exams that are imported and scored again and again, and their scorer."""

import hashlib
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pydicom

from benchmarks.faults import scorer
from benchmarks.readers import write_exams

# One scorer under many names, since a name has one run at a time and some wait for the sweep.
SCORERS = [f"Pixel hash {number}" for number in range(1, 31)]


@dataclass(frozen=True)
class Exams:
    archive: Path
    table: Path
    # The SHA-256 of each file's pixels, by its name.
    pixels: dict[str, str]


def make_exams(folder: Path, women: int) -> Exams:
    cohort = write_exams(folder, women)
    pixels = {
        file.name: hashlib.sha256(pydicom.dcmread(file).PixelData).hexdigest()
        for file in folder.iterdir()
    }
    return Exams(Path(shutil.make_archive(str(folder), "zip", folder)), cohort.table, pixels)


def declare_scorer(home: Path, seconds_per_case: float) -> None:
    arguments = ["{input}", "{output}", str(seconds_per_case)]
    command = json.dumps([sys.executable, "-I", "-S", scorer.__file__, *arguments])
    fields = f'version = "1"\nbatch_size = 8\ncommand = {command}\n'
    (home / "scorers.toml").write_text("".join(f'["{name}"]\n{fields}' for name in SCORERS))
