"""Simulated four-view exams at full size, each as source files and as the library stores it."""

import hashlib
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import pydicom

from cases.imaging.prepare import prepare
from cases.imaging.stored import load_stored
from demo.phantoms.anatomy import FULL, Size
from demo.phantoms.files import write_woman
from demo.phantoms.plan import Woman, plan_cohort
from readerstudy.jobs.processes import Children
from scoring.contract import CaseInput, ImageInput


@dataclass(frozen=True)
class Exam:
    case: CaseInput
    # Uncompressed, which is the best case for the plain loop. In the order of the case's images.
    sources: list[Path]

    def first_image(self) -> "Exam":
        return Exam(replace(self.case, images=self.case.images[:1]), self.sources[:1])


def write_exams(folder: Path, count: int) -> list[Exam]:
    women = plan_cohort(7, {"cancer": count // 2, "normal": count - count // 2})
    with Children() as children:
        return list(children.map(partial(write_exam, folder, FULL), women))


def write_exam(folder: Path, size: Size, woman: Woman) -> Exam:
    sources = write_woman(replace(woman, exams=woman.exams[:1]), folder, size)
    images = []
    for source in sources:
        pixels, dataset = load_stored(source.read_bytes()).pixels, pydicom.dcmread(source)
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        del dataset.PixelData
        dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
        dataset.save_as(source)
        side, view = dataset.ImageLaterality, dataset.ViewPosition
        image = prepare(
            source, key=bytes(32), patient="P", exam="1", side=side, view=view, shift=timedelta()
        )
        stored = source.with_suffix(".stored")
        stored.write_bytes(image.data)
        load = partial(_checked, stored, image.sha256)
        images.append(ImageInput(image.sha256, side, view, image.hanging, image.spacing, load))
    return Exam(CaseInput(woman.patient, woman.exams[0].age, tuple(images)), sources)


def _checked(path: Path, sha256: str) -> bytes:
    """As the site's store does it."""
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise OSError(f"{path} has changed.")
    return data
