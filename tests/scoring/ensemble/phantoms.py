"""Small phantoms as the ensemble takes them, and as a collection holds them."""

import hashlib
from dataclasses import asdict, replace
from functools import cache, partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import store
from cases.imaging.facts import Box, Hanging
from cases.models import Image, Lesion
from demo.phantoms.anatomy import Size, position
from demo.phantoms.files import write_woman
from demo.phantoms.plan import plan_cohort
from scoring.contract import ImageInput
from scoring.networks.ensemble.examples import Example, Film, Finding
from tests import cast

SIZE = Size(columns=240, rows=312)


@cache
def examples(prefix, **counts):
    """Their lesions are plain to see: these tests are about learning, not about its limits."""
    return tuple(map(_example, plan_cohort(7, counts, prefix=prefix)))


def _example(woman):
    plain = (replace(one, conspicuity=0.5 + one.conspicuity / 2) for one in woman.lesions)
    woman = replace(woman, exams=woman.exams[:1], lesions=tuple(plain))
    biopsied = [lesion for lesion in woman.lesions if lesion.biopsied]
    films = []
    with TemporaryDirectory() as folder:
        for path in write_woman(woman, Path(folder), SIZE):
            (*_, side, view), data = path.stem.split("_"), path.read_bytes()
            name = hashlib.sha256(data).hexdigest()
            findings = (
                Finding(_box(woman, lesion, view), lesion.malignant)
                for lesion in biopsied
                if lesion.side == side
            )
            image = ImageInput(name, side, view, Hanging(), None, partial(bytes, data))
            films.append(Film(image, tuple(findings)))
    sides = frozenset(lesion.side for lesion in biopsied if lesion.malignant)
    return Example(tuple(films), woman.exams[0].age, bool(sides), sides)


def _box(woman, lesion, view):
    """Tighter than the demo's boxes. The tests' bounds on learning were set with these."""
    x, y = position(woman, woman.exams[0], lesion.side, view).locate(lesion)
    column, row = x / SIZE.pixel_mm, y / SIZE.pixel_mm
    column = SIZE.columns - column if lesion.side == "R" else column
    span = ceil(1.2 * lesion.diameter_mm / SIZE.pixel_mm)
    return Box(round(column - span / 2), round(row - span / 2), span, span)


def add(collection, split, example):
    """Put it into the library, as a woman of her own."""
    outcome = "cancer" if example.cancer else "negative"
    exam = cast.add_exam(cast.add_woman(collection, split), outcome, age=example.age, views=())
    for film in example.films:
        image = film.image
        store.save(image.id, image.load())
        row = Image.objects.create(
            exam=exam,
            sha256=image.id,
            pixel_key=image.id,
            use="standard",
            side=image.side,
            view=image.view,
            hanging=asdict(image.hanging),
            **SIZE._asdict(),
        )
        for finding in film.findings:
            Lesion.objects.create(exam=exam, side=image.side, image=row, **asdict(finding))
    return exam
