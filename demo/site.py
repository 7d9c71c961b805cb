"""Builds the demo through the same actions that people use."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from analysis.actions import start_analysis
from cases.actions import approve_contexts, create_collection
from cases.importing.actions import start_import
from cases.models import Collection, Link
from cases.presentation import ShownExam
from demo import readers
from demo.history import write_history
from demo.phantoms.anatomy import FULL, SMALL, Size
from demo.phantoms.files import write_table, write_woman
from demo.phantoms.lesions import box_of
from demo.phantoms.plan import VIEWS, Outcome, Woman, plan_cohort
from readerstudy.accounts.actors import Console
from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.identity import confirm_identity
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.models import Role, User
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.processes import Children
from readerstudy.jobs.runner import run_job
from readerstudy.jobs.terminal import progress_bar, run_in_terminal
from scoring.external import example_scorer
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.profiles import record_profile
from studies.actions.readers import add_reader
from studies.actions.reading import Submission, start_sitting, submit_read
from studies.actions.signing import lock_study, sign_agreement, sign_reads
from studies.form import RECALL, Answers, Finding
from studies.models import Study
from studies.roster import current_cases
from studies.sampling import Design

SEED = 2020
SIMULATED_READERS = 6
READS_PER_SITTING = 250
# The middle of the example detector's scale: it is not fitted to these cases.
THRESHOLD = 0.5
PREVALENCE = 0.006
# With this seed half of the visitor's cases have priors, and one has all four.
VISITOR_SEED = 2031
VISITOR_CASES: dict[Outcome, int] = {"normal": 3, "benign": 2, "cancer": 3}

# For a training set of the visitor's own study.
TRAINING_CASES: dict[Outcome, int] = {"normal": 6, "benign": 6, "cancer": 6}

ACCOUNTS = {
    "reader": ("Demo Reader", "reads the open study", []),
    "coordinator": ("Demo Coordinator", "sees both studies and the result", [Role.COORDINATOR]),
    "admin": ("Demo Administrator", "invites people and exports", [Role.ADMINISTRATOR]),
    "monitor": ("Demo Monitor", "looks, and changes nothing", []),
}
INSTRUCTIONS = (
    "These are synthetic phantoms, not patients. Read each case as you would in screening, "
    "comparing with the priors where there are any."
)


def require_empty() -> None:
    if User.objects.exists() or Collection.objects.exists():
        raise RefusedError("The database in DATABASE_URL is in use. The demo needs an empty one.")


def welcome(address: str, password: str, home: Path) -> str:
    lines = [
        f"\nThe demo is at {address}  (Ctrl+C stops it)" if address else "\nThe demo is built.",
        f"All of it is synthetic, and lives in {home}.\n",
        *(f"  {username:<12} {purpose}" for username, (_, purpose, _) in ACCOUNTS.items()),
        f"\nPassword of each: {password}",
    ]
    return "\n".join(lines)


def build(*, cases: int, password: str) -> None:
    people = {
        username: _account(username, name, roles, password)
        for username, (name, _, roles) in ACCOUNTS.items()
    }
    coordinator = people["coordinator"]
    panel = [
        _account(f"simulated{n}", f"Simulated Reader {n}", [], password)
        for n in range(1, SIMULATED_READERS + 1)
    ]
    with run_by_caller():
        # A few more than the sample needs, so that there is something to draw.
        quarter = round(cases * 0.26) + 1
        women = plan_cohort(SEED, {"normal": 2 * quarter, "benign": quarter, "cancer": quarter})
        spare = plan_cohort(SEED, TRAINING_CASES, prefix="TRAIN", split="train")
        # For a visitor to choose operating points on.
        counts: dict[Outcome, int] = {"normal": cases // 20, "cancer": cases // 30}
        spare += plan_cohort(SEED, counts, prefix="VAL", split="validation")
        small = _collection("Synthetic phantoms", [*women, *spare], SMALL, coordinator)
        finished = _draft("demo", small, Design(size=cases, split="test"), panel, coordinator)
        ai: dict[str, Any] = {"scorer": example_scorer().name, "threshold": THRESHOLD}
        edit_draft(
            study=finished, plan={"prevalence": PREVALENCE}, localization=True, **ai, by=coordinator
        )
        preparation = open_study(study=finished, by=coordinator)
        scoring = finished.scope.jobs.get(kind="scoring run")
        run_in_terminal(scoring, "Scoring with the example detector")
        _simulate_reading(finished, women, password)
        confirmation = confirm_identity(username="coordinator", password=password, by=coordinator)
        lock_study(study=finished, confirmation=confirmation, by=coordinator)
        run_job(preparation.pk)  # after the lock, it has nothing to do
        run_in_terminal(start_analysis(study=finished, by=coordinator), "Analysing")

        women = plan_cohort(VISITOR_SEED, VISITOR_CASES, prefix="FULL")
        full = _collection("Synthetic phantoms, full size", women, FULL, coordinator)
        everyone = Design.everyone("test")
        short = _draft("Try reading", full, everyone, [people["reader"]], coordinator)
        run_in_terminal(open_study(study=short, by=coordinator), "Preparing them for display")
        _admit_readers(short, password)
    for study in (finished, short):
        grant_role(user=people["monitor"], role=Role.MONITOR, scope=study.scope, by=coordinator)


def _account(username: str, name: str, roles: list[Role], password: str) -> User:
    check = "none: a demo account"
    by = Console.current()
    _, token = invite(username=username, name=name, identity_check=check, roles=roles, by=by)
    return accept_invitation(token=token, password=password)


def _collection(name: str, women: list[Woman], size: Size, by: User) -> Collection:
    collection = create_collection(name=name, synthetic=True, by=by)
    with tempfile.TemporaryDirectory(dir=settings.HOME, prefix="phantoms-") as scratch:
        folder, table = Path(scratch, "images"), Path(scratch, "cases.csv")
        with Children() as children, progress_bar() as bar:
            written = children.map(partial(write_woman, folder=folder, size=size), women)
            title = f"Drawing phantoms of {len(women)} women"
            for _ in bar.track(written, total=len(women), description=title):
                pass
        write_table(women, table)
        write_history(women, history := Path(scratch, "history.csv"), size, SEED)
        run = start_import(collection=collection, sources=[folder], tables=[table, history], by=by)
        assert run.job
        run_in_terminal(run.job, "Importing them")
    return collection


def _draft(name: str, collection: Collection, design: Design, panel: list[User], by: User) -> Study:
    study = create_study(name=name, collection=collection, by=by)
    edit_draft(study=study, instructions=INSTRUCTIONS, by=by)
    sample = draw_sample(study=study, design=design, seed=str(SEED), by=by)
    texts = dict(sample.unapproved_contexts().values_list("pk", "context"))
    approve_contexts(collection=collection, texts=texts, by=by)
    for reader in panel:
        add_reader(study=study, reader=reader, by=by)
    return study


def _admit_readers(study: Study, password: str) -> None:
    """The qualifications are as simulated as the readers."""
    site = study.sites.get()
    for number, enrolment in enumerate(study.enrolments.order_by("pk")):
        by = enrolment.reader
        stated: dict[str, Any] = {
            "board_certified": True,
            "mqsa": True,
            "fellowship": number % 2 == 0,
        }
        record_profile(study=study, reader=by, site=site, years=4 + 2 * number, by=by, **stated)
        confirmation = confirm_identity(username=by.username, password=password, by=by)
        sign_agreement(enrolment=enrolment, version=1, confirmation=confirmation, by=by)


def _simulate_reading(study: Study, women: list[Woman], password: str) -> None:
    _admit_readers(study, password)
    plans, shown = _plans_by_case(study, women), dict(study.cases.values_list("pk", "exams"))
    enrolments = study.enrolments.select_related("reader", "study__scope").order_by("pk")
    panel = readers.plan_readers(SEED, len(enrolments))
    with progress_bar() as bar:
        task = bar.add_task("Simulating readers", total=len(panel) * len(plans))
        for enrolment, simulated in zip(enrolments, panel, strict=True):
            by = enrolment.reader
            queue = list(enrolment.assignments.order_by("position").values_list("position", "case"))
            confirmation = confirm_identity(username=by.username, password=password, by=by)
            for stretch in batched(queue, READS_PER_SITTING):
                # One commit for a sitting; a person's reads each have their own.
                with transaction.atomic():
                    display = {"browser": "none: simulated", "width": 4096, "height": 2560}
                    sitting = start_sitting(enrolment=enrolment, display=display, by=by)
                    for position, case in stretch:
                        said = readers.read(simulated, plans[case])
                        answers = Answers(said.screening, said.forced, said.suspicion)
                        marks = _marks(simulated, plans[case], said, shown[case])
                        submission = Submission(answers, said.seconds, marks)
                        submit_read(
                            sitting=sitting, position=position, submission=submission, by=by
                        )
                        bar.advance(task)
                    count = len(stretch)
                    sign_reads(enrolment=enrolment, count=count, confirmation=confirmation, by=by)


def _marks(
    reader: readers.Reader, woman: Woman, said: readers.Answers, exams: list[ShownExam]
) -> list[Finding]:
    if said.screening != RECALL:
        return []
    lesion = readers.marked(reader, woman)
    images = {(one["side"], one["view"]): one["sha256"] for one in exams[0]["images"]}
    kind = "mass" if lesion.kind.endswith("mass") else "calcifications"
    return [
        Finding(
            images[lesion.side, view], box.x, box.y, box.width, box.height, kind, said.suspicion
        )
        for view in VIEWS
        for box in [box_of(woman, lesion, view, SMALL)]
    ]


def _plans_by_case(study: Study, women: list[Woman]) -> Mapping[int, Woman]:
    """Through the link table, as only it knows which phantom became which exam."""
    by_name = {woman.patient: woman for woman in women}
    links = Link.objects.filter(run__collection=study.collection, image__isnull=False)
    sources = dict(links.values_list("image__exam", "patient"))
    cases = current_cases(study).values_list("pk", "exam")
    return {pk: by_name[sources[exam]] for pk, exam in cases}
