"""The named people of the tests, and studies at each stage.

Ada administers, Cora coordinates, Rita and Ravi read, and Sam has an account but no role.
"""

import hashlib
import itertools
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.test import Client
from django.utils import timezone
from pydicom import uid

from cases import store
from cases.actions import create_collection
from cases.imaging.facts import Box, Hanging, Spacing
from cases.models import Case, Exam, Image, Outcome, Patient
from readerstudy.accounts.actors import Console
from readerstudy.accounts.identity import Confirmation, confirm_identity
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.tokens import make_token
from readerstudy.jobs.runner import run_job
from scoring.contract import CaseScore, Mark
from scoring.external import ExternalScorer
from studies import admission
from studies.actions.ai import release_ai
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.profiles import record_profile
from studies.actions.readers import add_reader
from studies.actions.reading import Submission, start_sitting, submit_read
from studies.actions.signing import lock_study, sign_agreement, sign_reads
from studies.form import Answers
from studies.progress import unsigned
from studies.queue import waiting
from studies.sampling import Design
from tests import dicoms

PASSWORD = "quiet lantern orchard"
CONSOLE = Console("console:tester")
DISPLAY = {"width": 2560, "height": 1440, "pixel_ratio": 1, "browser": "test"}
FOUR_VIEWS = (("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO"))

_serial = itertools.count(1)


def restart_serial(start):
    global _serial
    _serial = itertools.count(start)


def person(username, *site_roles):
    name = f"{username.capitalize()} Tester"
    _, token = invite(
        username=username, name=name, identity_check="known", roles=site_roles, by=CONSOLE
    )
    return accept_invitation(token=token, password=PASSWORD)


def client_of(user, **options):
    client = Client(**options)
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def token_of(user, *, writes=True, scope=None):
    """A token and its secret."""
    options = {"name": "Tests", "writes": writes, "days": 30, "scope": scope}
    return make_token(**options, confirmation=Confirmation(user), by=user)


def program_of(user, **options):
    """A client that holds a token and no session."""
    return Client(headers={"Authorization": f"Bearer {token_of(user, **options)[1]}"})


def confirmed(user):
    return confirm_identity(username=user.username, password=PASSWORD, by=user)


def add_woman(collection, split=""):
    code = "W" + collection.pseudonym("woman", str(next(_serial)))[:12]
    return Patient.objects.create(collection=collection, code=code, split=split)


def add_exam(woman, outcome=None, *, date=None, age=55, context="", views=FOUR_VIEWS, files=False):
    """Put an exam straight into the library. Its images have stored files only if `files`."""
    code = "E" + woman.collection.pseudonym("exam", str(next(_serial)))[:16]
    exam = Exam.objects.create(patient=woman, code=code, date=date, age=age)
    Case.objects.create(exam=exam, context=context, context_approved=True)
    if outcome:
        Outcome.objects.create(exam=exam, value=outcome)
    Image.objects.bulk_create(_image(exam, side, view, files) for side, view in views)
    return exam


def _image(exam, side, view, files):
    seed = next(_serial)
    data = str(seed).encode()
    if files:
        made = dicoms.make_dataset(side=side, view=view, seed=seed, syntax=uid.HTJ2KLossless)
        data = dicoms.to_bytes(made)
    sha256 = hashlib.sha256(data).hexdigest()
    if files:
        store.save(sha256, data)
    return Image(
        exam=exam,
        sha256=sha256,
        pixel_key=sha256,
        use="standard" if view in ("CC", "MLO") else "extra",
        side=side,
        view=view,
        rows=96,
        columns=72,
        hanging=asdict(Hanging()),
        spacing=asdict(Spacing(2, 2, "detector")),
    )


def fill(collection, *, split="", files=False, **counts):
    """`fill(collection, normal=4, cancer=2)` adds that many women, with one exam each."""
    return [
        add_exam(add_woman(collection, split), outcome, files=files)
        for outcome, count in counts.items()
        for _ in range(count)
    ]


def opened_study(collection, coordinator, readers, name="Pilot", *, sample=None, **settings):
    """An open study, by default of every eligible case, whose readers may begin.

    `settings` are those of a draft, such as `design="crossover"`. An aided design gets a
    released run of `ai_says`.
    """
    study = create_study(name=name, collection=collection, by=coordinator)
    if settings.get("design", "standalone") != "standalone":
        settings.setdefault("scorer", "Example detector")
    edit_draft(study=study, **settings, by=coordinator)
    draw_sample(study=study, design=sample or Design.everyone(), seed="1", by=coordinator)
    for reader in readers:
        add_reader(study=study, reader=reader, by=coordinator)
    open_study(study=study, by=coordinator)
    if study.is_aided:
        release(study, coordinator)
    for reader in readers:
        agree(study, reader)
    return study


def ai_says(case):
    """A made-up result with one mark, which tells the cases apart."""
    value = int(hashlib.sha256(case.id.encode()).hexdigest()[:4], 16) / 65536
    mark = Mark(case.images[0].id, Box(10, 12, 20, 24), value)
    return CaseScore(case.id, value, {case.images[0].side: value}, (mark,))


def score(study, says=ai_says):
    """Finish the study's waiting run, with `says(case)` for its scorer."""
    with patch.object(ExternalScorer, "score", lambda _, cases, **more: map(says, cases)):
        finish(study.ai.run.job)


def release(study, by, says=ai_says):
    score(study, says)
    return release_ai(study=study, by=by)


def agree(study, reader, **stated):
    """State the reader's qualifications and sign their agreement, unless that is done."""
    if not study.profiles.filter(reader=reader).exists():
        stated = {"board_certified": True, "mqsa": True, "fellowship": False, "years": 9} | stated
        site = study.sites.earliest("pk")
        record_profile(study=study, reader=reader, site=site, **stated, by=reader)
    enrolment, version = study.enrolments.get(reader=reader), study.protocol.version
    return sign_agreement(
        enrolment=enrolment, version=version, confirmation=Confirmation(reader), by=reader
    )


@contextmanager
def later(**span):
    """`with later(days=28):` moves the clock on for all that asks Django the time."""
    shift = timedelta(**span)

    class Shifted(timezone.datetime):
        now = staticmethod(lambda tz, real=timezone.datetime.now: real(tz) + shift)

    with patch.object(timezone, "datetime", Shifted):
        yield


def sit(study, reader):
    enrolment = study.enrolments.get(reader=reader)
    if (gate := admission.gate(enrolment)) and gate.name == "agreement":
        agree(study, reader)
    return start_sitting(enrolment=enrolment, display=DISPLAY, by=reader)


def submit(sitting, position, answers=(1, "1", 5), **more):
    submission = Submission(Answers(*answers), seconds=20, **more)
    reader = sitting.enrolment.reader
    return submit_read(sitting=sitting, position=position, submission=submission, by=reader)


def sign(study, reader):
    enrolment = study.enrolments.get(reader=reader)
    count = unsigned(enrolment).count()
    return sign_reads(enrolment=enrolment, count=count, confirmation=confirmed(reader), by=reader)


def read_all(study, reader, answer=lambda assignment: (1, "1", 5)):
    """Answer all that is due, now, with `answer(assignment)`, and sign."""
    sitting = sit(study, reader)
    while assignment := waiting(sitting.enrolment).first():
        submit(sitting, assignment.position, answer(assignment))
    return sign(study, reader)


def lock(study, by, reason=""):
    return lock_study(study=study, reason=reason, confirmation=confirmed(by), by=by)


def finish(job):
    """Run a job here, as a worker would, and insist that it succeeds."""
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.error) == ("done", "")
    return job


@pytest.fixture
def ada(db):
    return person("ada", "administrator")


@pytest.fixture
def cora(db):
    return person("cora", "coordinator")


@pytest.fixture
def rita(db):
    return person("rita")


@pytest.fixture
def ravi(db):
    return person("ravi")


@pytest.fixture
def sam(db):
    return person("sam")


@pytest.fixture
def collection(cora):
    return create_collection(name="Screening", by=cora)


@pytest.fixture
def draft(collection, cora):
    return create_study(name="Draft", collection=collection, by=cora)


@pytest.fixture
def study(collection, cora, rita, ravi):
    """Open, with six cases that have real image files, and Rita and Ravi as readers."""
    fill(collection, normal=3, benign=1, cancer=2, files=True)
    return opened_study(collection, cora, [rita, ravi])
