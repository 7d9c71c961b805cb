"""The site's side of `benchmarks.readers`. Django must be set up, on a site that may be served."""

import secrets
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.core.management import call_command

from benchmarks.admission import admit
from benchmarks.viewer.study import lengthen
from cases.models import Collection
from readerstudy.accounts.actors import Console
from readerstudy.accounts.identity import Confirmation
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.models import Role
from readerstudy.accounts.tokens import make_token
from readerstudy.audit.models import Event
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.terminal import run_in_terminal
from studies.actions.design import create_study
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.readers import add_reader
from studies.models import Revision
from studies.sampling import Design


def fill(
    name: str, images: Path, table: Path, readers: int, cases: int, password: str
) -> dict[str, str]:
    """Open a study. Returns each reader's token by user name."""
    by = Console.current()
    call_command("import_cases", images, table=[table], collection=name)
    lengthen(name, cases)
    study = create_study(name=name, collection=Collection.objects.get(scope__name=name), by=by)
    draw_sample(study=study, design=Design.everyone(), seed="1", by=by)
    # Hashing at full strength would take a minute for a hundred readers, and again at sign-in.
    with patch.object(PBKDF2PasswordHasher, "iterations", 1000):
        for number in range(1, readers + 1):
            username, check = f"{study.scope.slug}-{number}", "none: a simulated reader"
            _, link = invite(username=username, name=username, identity_check=check, by=by)
            add_reader(study=study, reader=accept_invitation(token=link, password=password), by=by)
    with run_by_caller():
        run_in_terminal(open_study(study=study, by=by), "Preparing images")
    study.refresh_from_db()
    return {one.reader.username: admit(one).token for one in study.enrolments.order_by("pk")}


def stored(tokens: list[str]) -> list[dict[str, Any]]:
    """Each revision by these readers, with the number of events that tell of its submit."""
    own = Revision.objects.filter(sitting__enrolment__token__in=tokens)
    revisions = own.select_related(
        "read__assignment__enrolment__study", "read__assignment__case"
    ).defer("read__assignment__case__exams")
    events = Counter(Event.objects.filter(action="read submitted").values_list("scope", "subject"))
    return [
        {
            "token": (assignment := revision.read.assignment).enrolment.token,
            "position": assignment.position,
            "answers": (revision.screening, revision.forced, revision.suspicion, revision.seconds),
            "events": events[assignment.enrolment.study.scope_id, assignment.subject],
        }
        for revision in revisions
    ]


def coordinator_token() -> str:
    """Of a new account that may make collections."""
    names = {"username": "cora", "name": "Cora", "identity_check": "none: a benchmark's account"}
    _, link = invite(**names, roles=[Role.COORDINATOR], by=Console.current())
    by = accept_invitation(token=link, password=secrets.token_urlsafe())
    return make_token(name="Benchmark", writes=True, days=1, confirmation=Confirmation(by), by=by)[
        1
    ]
