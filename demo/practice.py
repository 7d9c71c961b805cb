"""`readerstudy phantoms`: a small folder of simulated cases, to practise an import on."""

import sys
from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from demo.phantoms.anatomy import Size
from demo.phantoms.files import write_table, write_woman
from demo.phantoms.plan import Outcome, Woman, plan_cohort
from readerstudy.jobs.processes import Children

SEED = 2031
# Few enough to read in one short sitting.
WOMEN: dict[Outcome, int] = {"normal": 6, "benign": 3, "cancer": 3}
SIZE = Size(columns=800, rows=1040)


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        "readerstudy phantoms",
        description="Write simulated mammograms and their case table, to practise on.",
    )
    parser.add_argument("folder", type=Path, help="a new folder, for images/ and cases.csv")
    folder: Path = parser.parse_args(argv).folder
    images, table = folder / "images", folder / "cases.csv"
    women = [_plain(woman) for woman in plan_cohort(SEED, WOMEN)]
    try:
        folder.mkdir(parents=True)
        with Children() as children:
            written = children.map(partial(write_woman, folder=images, size=SIZE), women)
            drawn = track(written, "Drawing phantoms", len(women), console=Console(stderr=True))
            files = sum(map(len, drawn))
        write_table(women, table)
    except FileExistsError:
        print(f"{folder} exists. Name a new folder.", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Cannot write to {folder}: {error.strerror}.", file=sys.stderr)
        return 1
    print(f"{files} DICOM files of {len(women)} simulated women are in {images}.")
    print(f"Their table is {table}.")
    return 0


def _plain(woman: Woman) -> Woman:
    """Whoever practises may be no radiologist, and should still find the cancers."""
    lesions = (replace(one, conspicuity=1.0) if one.malignant else one for one in woman.lesions)
    return replace(woman, lesions=tuple(lesions))
