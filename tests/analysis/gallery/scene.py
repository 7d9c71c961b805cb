"""A study whose every answer is set down here, with lesions that are really in the pixels."""

import hashlib
import itertools
from dataclasses import asdict
from datetime import date

import numpy as np
from pydicom import uid

from cases import store
from cases.imaging.facts import Hanging
from cases.models import Attribute, Image, Lesion
from readerstudy.audit import trail
from readerstudy.jobs.models import Job
from scoring.models import Score, ScoringRun
from studies.form import Finding
from studies.models import AttachedRun, ComparedRun
from studies.queue import waiting
from studies.sampling import Design
from tests import cast, dicoms

# By age, which tells the women apart: the outcome, the AI's score, how many of the three readers
# recall, and the attributes. The threshold is 0.5.
CASES = {
    50: ("cancer", 0.9, 0, {"cancer_type": "invasive", "grade": "3", "size": "10"}),
    51: ("cancer", 0.5, 1, {"cancer_type": "invasive", "grade": "2", "size": "10.5"}),
    52: ("cancer", 0.8, 2, {"cancer_type": "<b>DCIS</b>", "size": "60"}),
    53: ("cancer", 0.1, 3, {"cancer_type": "<b>DCIS</b>", "grade": "2"}),
    54: ("cancer", 0.7, 3, {}),
    55: ("cancer", None, 3, {}),
    56: ("normal", 0.6, 0, {"density": "d"}),
    57: ("benign", 0.2, 2, {"density": "b"}),
    58: ("normal", 0.3, 0, {}),
}
# Here the AI recalls, but its mark is beside the cancer.
ASTRAY = 51
SHAPE = (240, 180)
HANGINGS = [Hanging(*turns) for turns in itertools.product((False, True), repeat=3)]


def _store_turned(image, hanging):
    """Stores the image so that `hanging` rights it, and returns the box of its bright spot."""
    hung = dicoms.breast(image.side, image.view, shape=SHAPE, seed=image.pk)
    pixels = hung[:: -1 if hanging.flip_y else 1, :: -1 if hanging.flip_x else 1]
    pixels = np.ascontiguousarray(pixels.T if hanging.transpose else pixels)
    made = dicoms.make_dataset(pixels=pixels, seed=image.pk, syntax=uid.HTJ2KLossless)
    data = dicoms.to_bytes(made)
    sha256, (rows, columns) = hashlib.sha256(data).hexdigest(), pixels.shape
    store.save(sha256, data)
    Image.objects.filter(pk=image.pk).update(
        sha256=sha256, rows=rows, columns=columns, hanging=asdict(hanging)
    )
    y, x = np.nonzero(pixels == round(0.9 * 4095))
    box = {"x": x.min(), "y": y.min(), "width": np.ptp(x) + 1, "height": np.ptp(y) + 1}
    return {name: int(value) for name, value in box.items()}


def _fill(collection):
    """The first two cancers have a lesion in each view, under all eight hangings between them."""
    hangings = itertools.cycle(HANGINGS)
    for age, (outcome, _, _, attributes) in CASES.items():
        woman = cast.add_woman(collection)
        exam = cast.add_exam(woman, outcome, age=age, date=date(2020, 6, 1))
        if age == 50:
            cast.add_exam(woman, date=date(2018, 6, 1), files=True)
        for name, value in attributes.items():
            Attribute.objects.create(exam=exam, name=name, value=value)
        for image in exam.images.order_by("pk")[: 4 if age < 52 else 1]:
            box = _store_turned(image, next(hangings))
            if outcome == "cancer" and age != 54:
                facts = {"side": image.side, "kind": "Mass", "malignant": True, "box": box}
                Lesion.objects.create(exam=exam, image=image, **facts)


def boxes(case):
    return [{"image": one["image"], **one["box"]} for one in case.truth.lesions]


def add_model(study, scorer, threshold, scores, *, further=False):
    """`scores` is by age. It marks the lesions of the cases that it scores at 0.5 or more."""
    cases = list(study.cases.select_related("truth"))
    identity = {"name": scorer, "version": "1", "sha256": "0" * 64, "details": {}}
    inputs = [{"code": case.code} for case in cases]
    run = ScoringRun.objects.create(
        scope=study.scope, scorer=scorer, identity=identity, inputs=inputs
    )
    Job.objects.create(kind="scoring run", scope=study.scope, subject_id=run.pk, state="done")
    chosen = {"study": study, "run": run, "threshold": threshold}
    records = [run]
    if further:
        records.append(ComparedRun.objects.create(**chosen, active=True))
    else:
        records.append(AttachedRun.objects.create(**chosen))
    for case in cases:
        score = scores[case.age]
        marks = [{**box, "score": score} for box in boxes(case)] if (score or 0) >= 0.5 else []
        if case.age == ASTRAY:
            marks = [{**mark, "x": 1, "y": 1} for mark in marks]
        failure = "No view" if score is None else ""
        result = {"score": score, "marks": marks, "failure": failure}
        records.append(Score.objects.create(run=run, case=case.code, **result))
    trail.record(study.scope, "AI chosen", by=cast.CONSOLE, records=records)


def scene(collection, cora, readers, threshold=0.5):
    """Read and scored, and still open."""
    _fill(collection)
    study = cast.opened_study(collection, cora, readers, sample=Design.everyone())
    for place, reader in enumerate(readers):
        sitting = cast.sit(study, reader)
        while assignment := waiting(sitting.enrolment).first():
            case = assignment.case
            if place < CASES[case.age][2]:
                marks = [Finding(**box, finding="mass", suspicion=80) for box in boxes(case)]
                cast.submit(sitting, assignment.position, (0, "4B", 80), marks=marks)
            else:
                cast.submit(sitting, assignment.position)
        cast.sign(study, reader)
    add_model(study, "Own", threshold, {age: one[1] for age, one in CASES.items()})
    return study
