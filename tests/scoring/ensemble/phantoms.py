"""Small phantoms as the ensemble takes them, and as a collection holds them."""

import hashlib
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import store
from cases.imaging.facts import Hanging
from cases.models import Image, Lesion
from demo.phantoms.anatomy import Size
from demo.phantoms.files import write_woman
from demo.phantoms.lesions import box_of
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
                Finding(box_of(woman, lesion, view, SIZE), lesion.malignant)
                for lesion in biopsied
                if lesion.side == side
            )
            image = ImageInput(name, side, view, Hanging(), None, partial(bytes, data))
            films.append(Film(image, tuple(findings)))
    sides = frozenset(lesion.side for lesion in biopsied if lesion.malignant)
    return Example(tuple(films), woman.exams[0].age, bool(sides), sides)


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
