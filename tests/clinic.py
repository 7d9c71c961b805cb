"""Simulated screening clinics: women, outcomes, clinical reads and an AI's scores, made in bulk."""

import itertools
from datetime import date, timedelta

import numpy as np

from analysis.clinical.actions import start_comparison
from cases.models import Attribute, Biopsy, Case, ClinicalRead, Exam, Image, Outcome, Patient
from cases.truth.outcomes import refresh_outcomes, terms_for
from readerstudy.audit import trail
from readerstudy.audit.verify import verify_site
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from scoring.models import Score, ScoringRun
from scoring.points.actions import fix_point
from scoring.registry import identity_of, offer_named

SCORER = "Example detector"
DAY = date(2020, 1, 15)
_serial = itertools.count()


def add_exams(collection, split, outcomes, women=None):
    """An exam with one image for each outcome, or None. Equal labels in `women` are one woman."""
    women = range(len(outcomes)) if women is None else women
    patients = {
        label: Patient(collection=collection, code=f"W{next(_serial):012}", split=split)
        for label in dict.fromkeys(women)
    }
    Patient.objects.bulk_create(patients.values())
    exams = Exam.objects.bulk_create(
        Exam(patient=patients[label], code=f"E{next(_serial):016}", date=DAY, age=60)
        for label in women
    )
    Case.objects.bulk_create(Case(exam=exam) for exam in exams)
    image = {"use": "standard", "side": "L", "view": "CC", "rows": 9, "columns": 9, "hanging": {}}
    Image.objects.bulk_create(
        Image(exam=exam, sha256=exam.code, pixel_key=exam.code, **image) for exam in exams
    )
    Outcome.objects.bulk_create(
        Outcome(exam=exam, value=value)
        for exam, value in zip(exams, outcomes, strict=True)
        if value
    )
    return exams


def add_reads(exams, role, recalls, readers=None):
    """A recall is true, false, "technical", or None for no read."""

    def fields(recall):
        if role != "us":
            return {
                "opinion": recall if recall == "technical" else ("normal", "abnormal")[int(recall)]
            }
        grounds = "technique" if recall == "technical" else "images"
        return {"birads": "0", "grounds": grounds} if recall else {"birads": "1"}

    readers = [""] * len(exams) if readers is None else readers
    ClinicalRead.objects.bulk_create(
        ClinicalRead(exam=exam, role=role, reader=str(reader), **fields(recall))
        for exam, recall, reader in zip(exams, recalls, readers, strict=True)
        if recall is not None
    )


def add_run(collection, by, scores, scorer=SCORER, **fields):
    """A finished run with these scores by exam code. None is a failure."""
    scope = collection.scope
    fields.setdefault("identity", identity_of(offer_named(SCORER).scorer))
    run = ScoringRun.objects.create(scope=scope, scorer=scorer, inputs=[], **fields)
    Job.objects.create(
        kind="scoring run", scope=scope, subject_id=run.pk, state="done", username=by.username
    )
    rows = Score.objects.bulk_create(
        Score(run=run, case=code, score=score, failure="Unreadable" * (score is None))
        for code, score in scores.items()
    )
    trail.record(scope, "cases scored", by=by, records=[run, *rows])
    return run


def smallest_comparison(collection, by):
    """A rule-out point, and a finished comparison at it on the exams that the collection has."""
    codes = Exam.objects.filter(patient__collection=collection).values_list("code", flat=True)
    run = add_run(collection, by, {code: place / 10 for place, code in enumerate(codes)})
    point = fix_point(
        collection=collection, scorer=SCORER, threshold=0.1, basis="Made up", rule_out=True, by=by
    )
    comparison = start_comparison(collection=collection, run=run, by=by)
    run_job(comparison.job.pk)
    return point, comparison


def problems():
    """What `verify` finds, but for the files that these images do not have."""
    return [problem for problem in verify_site() if "stored image is missing" not in problem]


def fill_clinic(
    collection,
    by,
    *,
    validation=600,
    test=1200,
    prevalence=0.04,
    roles=("first", "second", "consensus"),
    readers=12,
    derived=False,
    repeats=0.0,
    seed=1,
) -> ScoringRun:
    """Fill both splits with that many exams, and return a finished run over them.

    The AI is a little better than a single reader. `derived` gives biopsies and follow-up in place
    of outcomes, with a third of the cancers found after the first year. `repeats` is the share of
    exams whose woman has another.
    """
    rng, scores = np.random.default_rng(seed), {}
    for split, size in (("validation", validation), ("test", test)):
        women = np.cumsum(rng.random(size) >= repeats)
        cancer = (rng.random(size + 1) < prevalence)[women]
        benign = ~cancer & (rng.random(size + 1) < 0.03)[women]
        outcomes = np.select([cancer, benign], ["cancer", "benign"], "normal").tolist()
        exams = add_exams(collection, split, [None] * size if derived else outcomes, women.tolist())
        late = cancer & (rng.random(size + 1) < 1 / 3)[women]
        if derived:
            _add_history(collection, exams, outcomes, late)
        # What the images show, which the readers and the AI each see through noise of their own.
        signs = 2.9 * cancer - 1.3 * late + 0.7 * benign + 0.8 * rng.normal(size=size)
        values = 1 / (1 + np.exp(2.5 - 1.5 * (signs + 0.4 * rng.normal(size=size))))
        scores |= zip((exam.code for exam in exams), values.round(6).tolist(), strict=True)
        who = rng.integers(readers, size=(2, size))
        seen = signs + 0.75 * rng.normal(size=(2, size)) + 0.15 * rng.normal(size=readers)[who]
        first, second = seen > 1.65
        consensus = np.where(first == second, first, seen.mean(axis=0) > 1.65)
        reads = {"first": first, "second": second, "consensus": consensus, "us": seen[0] > 1.3}
        for role in roles:
            names = None if role == "consensus" else [f"R{n}" for n in who[int(role == "second")]]
            add_reads(exams, role, reads[role].tolist(), names)
        Attribute.objects.bulk_create(
            Attribute(exam=exam, name=name, value=str(value))
            for exam in itertools.compress(exams, cancer)
            for name, value in (("grade", rng.integers(1, 4)), ("size, mm", rng.integers(4, 45)))
        )
    refresh_outcomes(collection, by)
    return add_run(collection, by, scores)


def _add_history(collection, exams, outcomes, late):
    collection.patients.update(followed_until=DAY + timedelta(days=1100))
    texts = {"cancer": "invasive ductal carcinoma", "benign": "fibroadenoma"}
    terms = terms_for(collection, texts.values())
    hers = {exam.patient_id: row for exam, *row in zip(exams, outcomes, late, strict=True)}
    Biopsy.objects.bulk_create(
        Biopsy(
            patient_id=woman,
            date=DAY + timedelta(days=600 if is_late else 30),
            term=terms[texts[outcome]],
        )
        for woman, (outcome, is_late) in hers.items()
        if outcome in texts
    )
