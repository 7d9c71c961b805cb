"""Studies with reads and AI scores, their analyses, and their archives."""

import csv
import io
import zipfile
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

from analysis.actions import download_export, start_analysis, start_export
from cases.models import Attribute, Lesion, Outcome
from readerstudy.audit import trail
from readerstudy.jobs.models import Job
from scoring.models import Score, ScoringRun
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.correcting import adopt_corrections
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample, draw_training
from studies.actions.opening import open_study
from studies.actions.readers import add_reader, replace_reader
from studies.actions.reading import Submission, amend_read, reopen_read
from studies.actions.signing import unblind_study
from studies.form import Answers
from studies.models import AttachedRun
from studies.queue import waiting
from studies.sampling import CANCER, NORMAL, Design
from tests import cast
from tests.cast import CONSOLE, confirmed, finish, read_all, sit


def cancers(study):
    return sorted(study.cases.filter(truth__outcome="cancer").values_list("code", flat=True))


def codes(study):
    return sorted(study.cases.values_list("code", flat=True))


def read_well(study, reader):
    """Recall each cancer, and the first case that this reader sees."""

    def answer(assignment):
        suspect = assignment.case.truth.outcome == "cancer" or assignment.position == 1
        return (0, "4B", 60 + assignment.position) if suspect else (1, "1", assignment.position)

    return read_all(study, reader, answer)


def amend(study, reader, position, answers, reason="Looked again", marks=()):
    submission = Submission(Answers(*answers), seconds=3, marks=marks)
    return amend_read(
        sitting=sit(study, reader),
        position=position,
        replaces=1,
        submission=submission,
        reason=reason,
        by=reader,
    )


def attach_ai(study, scores=None, threshold=None):
    """`scores` is by case code: None is a failure, and a case left out is not yet scored."""
    if scores is None:
        scores = {code: number / 7 for number, code in enumerate(codes(study))}
    run = ScoringRun.objects.create(
        scope=study.scope,
        scorer="example",
        identity={"name": "example", "version": "1", "sha256": "0" * 64, "details": {}},
        inputs=[{"case": code} for code in codes(study)],
    )
    attached = AttachedRun.objects.create(study=study, run=run, threshold=threshold)
    Job.objects.create(kind="scoring run", scope=study.scope, subject_id=run.pk, state="done")
    rows = Score.objects.bulk_create(
        Score(run=run, case=code, score=score, failure="No view" if score is None else "")
        for code, score in scores.items()
    )
    trail.record(study.scope, "AI chosen", by=CONSOLE, records=[run, attached, *rows])


def correct(case, outcome, by):
    Outcome.objects.filter(exam=case.exam).update(value=outcome)
    adopt_corrections(study=case.study, reason="Registry", by=by)


QUESTIONS = [
    {"name": "density", "label": "Density", "kind": "choice", "choices": ["a", "b"]},
    {"name": "size", "label": "Size", "kind": "number", "per_breast": True, "required": False},
    {"name": "note", "label": "=Note", "kind": "text", "required": False},
]


def plausibly(assignment):
    cancer = assignment.case.exam.outcome.value == "cancer"
    score = 30 * cancer + (assignment.position * 37 + assignment.enrolment_id * 11) % 60
    extras = {"density": "b"}
    if assignment.position == 4:
        extras |= {"size": {"L": 2.5, "R": 0}, "note": "=1+1"}
    return int(score < 45), "4A" if score >= 45 else "2", score, extras


def eventful_study(collection, cora, design="crossover", blocks=2, **settings):
    """Locked, after training, three exclusions, a correction, an amendment and two late readers.

    Of 12 cases one is replaced and one dropped; the third exclusion is of a reserve case.
    """
    for exam in cast.fill(collection, normal=14, cancer=13):
        Attribute.objects.create(exam=exam, name="density", value="c")
        if exam.outcome.value == "cancer":
            box = {"x": 1, "y": 2, "width": 3, "height": 4}
            image = exam.images.get(side="L", view="CC")
            Lesion.objects.create(exam=exam, side="L", malignant=True, image=image, box=box)
    study = create_study(name="Pilot", collection=collection, by=cora)
    settings |= {"scorer": "Example detector", "threshold": 0.5, "questions": QUESTIONS}
    edit_draft(study=study, design=design, blocks=blocks, **settings, by=cora)
    strata = (replace(NORMAL, share=50), replace(CANCER, share=50))
    draw_sample(study=study, design=Design(strata, 12, reserve=50), seed="1", by=cora)
    lessons = Design.for_training({"normal": 1, "cancer": 1})
    draw_training(study=study, design=lessons, seed="2", by=cora)
    *readers, successor, latecomer = (cast.person(f"reader{number}") for number in range(5))
    for reader in readers:
        add_reader(study=study, reader=reader, by=cora)
    open_study(study=study, by=cora)
    if study.is_aided:
        cast.release(study, cora)
    else:
        cast.score(study)
    for reader in readers:
        read_all(study, reader, plausibly)
    if design == "crossover":
        with cast.later(days=3):
            reopen_read(enrolment=study.enrolments.get(code="R1"), position=3, by=readers[0])

    with cast.later(days=4):
        first, second, third = study.cases.filter(kind="sample").order_by("code")[:3]
        exclude_case(case=first, reason="Wrong woman", replace=True, by=cora)
        replace_reader(
            study=study, reader=readers.pop(), successor=successor, reason="Ill", by=cora
        )
        exclude_case(case=second, reason="Blurred", replace=False, by=cora)
        spare = study.cases.filter(kind="reserve", replaces=None).last()
        exclude_case(case=spare, reason="Implant", replace=False, by=cora)
        add_reader(study=study, reader=latecomer, by=cora)
        correct(third, "benign", cora)
        amend_protocol(study=study, reason="Clearer", instructions="Look twice", by=cora)
    for days in (5, 40):
        with cast.later(days=days):
            for reader in (*readers, successor, latecomer):
                cast.agree(study, reader)
                if waiting(study.enrolments.get(reader=reader)).exists():
                    read_all(study, reader, plausibly)
    with cast.later(days=41):
        cast.lock(study, cora)
    return study


def unblind(study, by):
    unblind_study(study=study, reason="Safety review", confirmation=confirmed(by), by=by)


def analysed(study):
    finish(start_analysis(study=study, by=CONSOLE))
    return study.analyses.latest("pk")


def undrawn():
    """Drawing the report takes longer than all the rest of a small archive."""
    files = [(name, b"a drawing") for name in ("report.pdf", "roc.svg", "roc.png")]
    return patch("analysis.archive.writing.drawn_files", return_value=files)


def exported(study, drawn=False):
    """The files of a new archive, by name."""
    with nullcontext() if drawn else undrawn():
        export = finish(start_export(study=study, by=CONSOLE)).export
    with download_export(export=export, by=CONSOLE) as file, zipfile.ZipFile(file) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def zipped(files, path):
    with zipfile.ZipFile(path, "w") as out:
        for name, data in files.items():
            out.writestr(name, data)
    return path


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))
