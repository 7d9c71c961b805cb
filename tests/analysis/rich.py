"""A simulated study with all that results can show: marks, boxes, attributes and two models."""

import random

from cases.models import Attribute, Lesion
from readerstudy.audit import trail
from readerstudy.jobs.models import Job
from scoring.models import Score, ScoringRun
from studies.models import AttachedRun, ComparedRun, Mark, Read, Revision
from studies.queue import waiting
from tests import cast

BOX = {"x": 20, "y": 30, "width": 20, "height": 20}
ELSEWHERE = {**BOX, "y": 70}
FORCED = ("1", "2", "3", "4A", "4B", "4C", "5")


def fill(collection, cases, chance):
    """A quarter are cancers, each with a box on its left CC view."""
    quarter = cases // 4
    for exam in cast.fill(collection, normal=cases - 2 * quarter, benign=quarter, cancer=quarter):
        exam.age = chance.randrange(42, 78)
        exam.save()
        Attribute.objects.create(exam=exam, name="density", value=chance.choice("abcd"))
        if exam.outcome.value == "cancer":
            Attribute.objects.create(exam=exam, name="grade", value=chance.choice("123"))
            Attribute.objects.create(exam=exam, name="size", value=chance.randrange(4, 40))
            kind = ("invasive", "in situ")[exam.age % 2]
            Attribute.objects.create(exam=exam, name="cancer_type", value=kind)
            image = exam.images.get(side="L", view="CC")
            Lesion.objects.create(exam=exam, side="L", malignant=True, image=image, box=BOX)


def _left_cc(case):
    images = case.exams[0]["images"]
    return next(one["sha256"] for one in images if (one["side"], one["view"]) == ("L", "CC"))


def _impression(case, skill, chance):
    difficulty = random.Random(case.code).gauss(0, 0.7)
    return skill * (case.truth.outcome == "cancer") + difficulty + chance.gauss(0, 0.7)


def add_model(study, name, skill, chance, *, own, failures=0):
    """A finished run: as the study's own AI, or beside it."""
    cases = list(study.cases.select_related("truth").order_by("code"))
    identity = {"name": name, "version": "1", "sha256": name[0].encode().hex() * 32, "details": {}}
    inputs = [{"case": case.code} for case in cases]
    run = ScoringRun.objects.create(
        scope=study.scope, scorer=name, identity=identity, inputs=inputs
    )
    Job.objects.create(kind="scoring run", scope=study.scope, subject_id=run.pk, state="done")
    rows = [Score(run=run, case=case.code, failure="No view") for case in cases[:failures]]
    for case in cases[failures:]:
        value = min(max(0.3 + 0.15 * _impression(case, skill, chance), 0), 1)
        mark = {"image": _left_cc(case), **(BOX if chance.random() < 0.8 else ELSEWHERE)}
        rows.append(Score(run=run, case=case.code, score=value, marks=[{**mark, "score": value}]))
    given = {"study": study, "run": run, "threshold": 0.45}
    choice = AttachedRun(**given) if own else ComparedRun(**given, active=True)
    choice.save()
    records = [run, choice, *Score.objects.bulk_create(rows)]
    trail.record(study.scope, "cases scored", by=cast.CONSOLE, records=records)
    return run


def read_in_bulk(study, reader, chance):
    """Answer and sign all that is due. Most recalls are marked in the right place."""
    sitting, protocol = cast.sit(study, reader), study.protocol
    skill = chance.uniform(1.1, 1.8)
    due = list(waiting(sitting.enrolment).select_related("case__truth", "arm"))
    reads = Read.objects.bulk_create(Read(assignment=one) for one in due)
    revisions = []
    for read, one in zip(reads, due, strict=True):
        seen = _impression(one.case, skill + 0.3 * one.arm.aided, chance)
        revisions.append(
            Revision(
                read=read,
                number=1,
                sitting=sitting,
                protocol=protocol,
                screening=0 if seen > 0.8 else 1,
                forced=FORCED[min(max(round(1.5 * seen + 1), 0), 6)],
                suspicion=min(max(round(30 + 18 * seen), 0), 100),
                seconds=round(chance.lognormvariate(3.6 - 0.1 * one.arm.aided, 0.5), 1),
            )
        )
    marks = Mark.objects.bulk_create(
        Mark(
            revision=revision,
            image=_left_cc(one.case),
            finding="mass",
            suspicion=revision.suspicion,
            **(BOX if chance.random() < 0.85 else ELSEWHERE),
        )
        for revision, one in zip(Revision.objects.bulk_create(revisions), due, strict=True)
        if revision.screening == 0
    )
    trail.record(study.scope, "read submitted", by=reader, records=[*reads, *revisions, *marks])
    cast.sign(study, reader)


def rich_study(collection, cora, *, cases=120, readers=4, failures=2, locked=True, **settings):
    """`settings` are a draft's, such as `design="crossover"` or `plan={"margin": 0.05}`."""
    chance = random.Random(1)
    fill(collection, cases, chance)
    people = [cast.person(f"reader{number}") for number in range(1, readers + 1)]
    settings = {"scorer": "Example detector", "threshold": 0.45, **settings}
    study = cast.opened_study(collection, cora, people, **settings)
    if not study.is_aided:
        Job.objects.filter(kind="scoring run").update(state="cancelled")
        add_model(study, "Example detector", 2, chance, own=True, failures=failures)
    add_model(study, "Vendor B", 1.4, chance, own=False)
    for days in range(0, 30 * study.protocol.content["rounds"], 30):
        with cast.later(days=days):
            for reader in people:
                while waiting(study.enrolments.get(reader=reader)).exists():
                    read_in_bulk(study, reader, chance)
    if locked:
        with cast.later(days=31):
            cast.lock(study, cora)
    return study
