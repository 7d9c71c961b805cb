"""Simulated scores and reads for a study of any size, in a process that serves nobody.

Submitting 120,000 reads one by one would take longer than all that is timed. So each sitting's
reads are written in bulk, as the rows and events that submitting would make; `verify` passes.
"""

import random
from contextlib import AbstractContextManager
from unittest.mock import patch

from django.db import transaction
from django.utils import timezone

from readerstudy.accounts.identity import Confirmation
from readerstudy.audit import chain, trail
from readerstudy.audit.canonical import canonical
from readerstudy.audit.models import Event
from readerstudy.version import VERSION
from scoring.contract import CaseInput, CaseScore
from scoring.external import ExternalScorer
from studies.actions.reading import start_sitting
from studies.actions.signing import sign_reads
from studies.models import Assignment, Enrolment, Read, Revision, Sitting, Study
from studies.queue import waiting

READS_PER_SITTING = 100
DISPLAY = {"width": 4096, "height": 2560, "pixel_ratio": 1, "browser": "none: simulated"}
_chance = random.Random(1)


def _suspicion(outcome: str, chance: random.Random = _chance) -> int:
    return min(100, max(0, round(chance.gauss(60 if outcome == "cancer" else 30, 20))))


def scoring(study: Study) -> AbstractContextManager[object]:
    """Within it, an external scorer answers at once, and about as well as a reader."""
    outcomes = study.cases.values_list("code", "truth__outcome")
    said = {code: _suspicion(outcome, random.Random(code)) / 100 for code, outcome in outcomes}

    def scores(_: object, cases: list[CaseInput], **more: object) -> list[CaseScore]:
        return [CaseScore(case.id, said[case.id]) for case in cases]

    return patch.object(ExternalScorer, "score", scores)


def read(enrolment: Enrolment, leave: int = 0) -> None:
    """Answer and sign all that is due, but for the last `leave` cases."""
    due = list(waiting(enrolment).select_related("case__truth").defer("case__exams"))
    due, by = due[: len(due) - leave], enrolment.reader
    for start in range(0, len(due), READS_PER_SITTING):
        stretch = due[start : start + READS_PER_SITTING]
        with transaction.atomic():
            _answer(start_sitting(enrolment=enrolment, display=DISPLAY, by=by), stretch)
            count = len(stretch)
            sign_reads(enrolment=enrolment, count=count, confirmation=Confirmation(by), by=by)


def _answer(sitting: Sitting, assignments: list[Assignment]) -> None:
    reads = Read.objects.bulk_create(Read(assignment=one) for one in assignments)
    revisions = Revision.objects.bulk_create(
        Revision(
            read=one,
            number=1,
            sitting=sitting,
            protocol_id=sitting.protocol_id,
            suspicion=(suspicion := _suspicion(one.assignment.case.truth.outcome)),
            screening=0 if suspicion > 50 else 1,
            forced="4B" if suspicion > 50 else "1",
            seconds=round(_chance.lognormvariate(3.5, 0.7), 3),
        )
        for one in reads
    )
    scope, events = sitting.enrolment.study.scope, []
    last, previous = trail.head(scope)
    for number, revision in enumerate(revisions, last + 1):
        answers = {name: getattr(revision, name) for name in ("screening", "forced", "suspicion")}
        event = Event(
            scope=scope,
            number=number,
            previous=previous,
            format=max(chain.FORMATS),
            time=timezone.now(),
            actor=sitting.enrolment.reader.username,
            role="reader",
            action="read submitted",
            subject=revision.read.assignment.subject,
            new=canonical(answers),
            records=canonical({row.key: row.digest() for row in (revision.read, revision)}),
            software=VERSION,
        )
        previous = event.hash = chain.event_hash(event.entry())
        events.append(event)
    Event.objects.bulk_create(events)
