"""What a reader does: sit down, answer, amend."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from django.db import transaction

from readerstudy.accounts.models import User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import NotAllowedError, RefusedError, require_reason
from studies import admission, questions, queue, washout
from studies.form import MAX_MARKS, RECALL, Answers, Finding
from studies.models import (
    Assignment,
    Enrolment,
    Mark,
    Protocol,
    Read,
    Reopening,
    Revision,
    Sitting,
    Study,
)
from studies.models.sample import case_by_id
from studies.progress import last_signed

MAX_SECONDS = 24 * 3600


class OutOfOrderError(RefusedError):
    code = "out_of_order"


class AlreadyAnsweredError(RefusedError):
    code = "already_answered"


class FinalReadError(RefusedError):
    code = "final_read"


class NotAdmittedError(RefusedError):
    code = "not_admitted"


class SmallDisplayError(RefusedError):
    code = "small_display"


@dataclass(frozen=True)
class Submission:
    answers: Answers
    # Active reading time.
    seconds: float
    marks: Sequence[Finding] = ()
    # The hashes of the images that were on screen at full quality.
    displayed: Sequence[str] = ()


def hold_for_reader(enrolment: Enrolment, by: User) -> None:
    """Nobody reads or signs for another, and only while the study is open."""
    if enrolment.reader_id != getattr(by, "pk", None):
        raise NotAllowedError
    enrolment.study.hold(Study.State.OPEN)
    require(by, Permission.READ, enrolment.study.scope)


def require_admitted(enrolment: Enrolment) -> None:
    if gate := admission.gate(enrolment):
        raise NotAdmittedError(gate.text)


@transaction.atomic
def start_sitting(*, enrolment: Enrolment, display: dict[str, Any], by: User) -> Sitting:
    """Begin a sitting on this display."""
    hold_for_reader(enrolment, by)
    require_admitted(enrolment)
    return _begin(enrolment, enrolment.study.protocol, display, by)


def _begin(enrolment: Enrolment, protocol: Protocol, display: dict[str, Any], by: User) -> Sitting:
    number = enrolment.sittings.count() + 1
    rules = protocol.content
    megapixels = display.get("width", 0) * display.get("height", 0) / 1e6
    meets = megapixels >= rules["min_megapixels"]
    if rules["enforce_display"] and not meets:
        raise SmallDisplayError(
            f"This study needs a screen of {rules['min_megapixels']:g} megapixels, and this one "
            f"has {megapixels:.1f}. Move the window to a larger screen, and reload."
        )
    sitting = Sitting.objects.create(
        enrolment=enrolment, number=number, protocol=protocol, display=display, meets_minimum=meets
    )
    subject = f"{enrolment.code} sitting {number}"
    scope, new = enrolment.study.scope, {**display, "meets minimum": meets}
    trail.record(scope, "sitting started", by=by, subject=subject, new=new, records=[sitting])
    return sitting


@transaction.atomic
def submit_read(*, sitting: Sitting, position: int, submission: Submission, by: User) -> Revision:
    """Answer the first case in the queue. The same submit again returns the stored one."""
    assignment = own_assignment(sitting, position, by)
    submission = _checked(submission, assignment, sitting)
    if hasattr(assignment, "read"):
        first = assignment.read.revisions.get(number=1)
        if _same(first, submission):
            return first
        raise AlreadyAnsweredError(
            f"{assignment.label} was already answered, perhaps in another tab. That answer stands."
        )
    require_due(assignment)
    sitting = _continued(sitting, by)
    _require_current(sitting)
    read = Read.objects.create(assignment=assignment)
    return _revise(read, None, sitting, submission, "", by)


@transaction.atomic
def amend_read(
    *, sitting: Sitting, position: int, replaces: int, submission: Submission, reason: str, by: User
) -> Revision:
    """Add a revision after number `replaces`; the earlier ones stay as they were."""
    assignment = own_assignment(sitting, position, by)
    reason = require_reason(reason)
    submission = _checked(submission, assignment, sitting)
    last = Revision.objects.filter(read__assignment=assignment).order_by("number").last()
    if last is None:
        raise OutOfOrderError(f"{assignment.label} has no answer to amend.")
    if last.number == replaces + 1 and last.reason == reason and _same(last, submission):
        return last
    if not queue.amendable(sitting.enrolment).filter(pk=assignment.pk).exists():
        raise FinalReadError(f"{assignment.label} is closed, so its answer cannot change.")
    if last.number != replaces:
        raise AlreadyAnsweredError(f"{assignment.label} was amended meanwhile. Open it again.")
    sitting = _continued(sitting, by)
    _require_current(sitting)
    if _same(last, submission):
        raise RefusedError("Nothing was changed, so there is nothing to amend.")
    last.read.assignment = assignment
    return _revise(last.read, last, sitting, submission, reason, by)


@transaction.atomic
def reopen_read(*, enrolment: Enrolment, position: int, by: User) -> Reopening:
    """Open a signed first-round read for a while. Its case's washout starts again."""
    hold_for_reader(enrolment, by)
    # Or the read could not be amended, and its washout would restart for nothing.
    require_admitted(enrolment)
    assignment = washout.reopenable(enrolment).filter(position=position).first()
    if assignment is None:
        raise FinalReadError("That read cannot be opened again.")
    reopening = Reopening.objects.create(read=assignment.read)
    scope = enrolment.study.scope
    trail.record(scope, "read reopened", by=by, subject=assignment.subject, records=[reopening])
    return reopening


def findings(revision: Revision) -> list[Finding]:
    columns = [field.name for field in fields(Finding)]
    return sorted(Finding(*row) for row in revision.marks.values_list(*columns))


def own_assignment(sitting: Sitting, position: int, by: User) -> Assignment:
    hold_for_reader(sitting.enrolment, by)
    own = sitting.enrolment.assignments.select_related("read")
    for found in own.filter(position=position):
        found.case = case_by_id(found.case_id)
        return found
    raise NotAllowedError


def require_due(assignment: Assignment) -> None:
    if [offer.pk for offer in queue.offered(assignment.enrolment)[:1]] == [assignment.pk]:
        return
    waiting = queue.waiting(assignment.enrolment)
    due = waiting.first()
    if assignment == due:
        return
    if due is None or not waiting.filter(pk=assignment.pk).exists():
        raise OutOfOrderError(f"{assignment.label} is not in your queue now.")
    if not queue.on_screen(assignment.enrolment, waiting).filter(pk=assignment.pk).exists():
        raise OutOfOrderError(f"Cases are read in order, and {due.label.lower()} is next.")


def _continued(sitting: Sitting, by: User) -> Sitting:
    """Signed in another tab: the read must not be lost, so it goes into the next sitting.

    That keeps this one's version of the protocol, whose form is still on the screen.
    """
    enrolment = sitting.enrolment
    closed = last_signed(enrolment.pk).sitting
    if sitting.pk > closed:
        return sitting
    alike = enrolment.sittings.filter(display=sitting.display, protocol=sitting.protocol_id)
    following = alike.filter(pk__gt=closed).order_by("pk").first()
    return following or _begin(enrolment, sitting.protocol, sitting.display, by)


def _require_current(sitting: Sitting) -> None:
    """After an amendment, a sitting takes one more answer: the one that was on the screen."""
    latest = sitting.enrolment.study.protocol
    if sitting.protocol_id != latest.pk:
        scope = sitting.enrolment.study.scope
        amended = trail.event_of(scope, "protocol amended", latest).time
        if sitting.revisions.filter(submitted_at__gt=amended).exists():
            raise OutOfOrderError("The protocol was amended. Read its instructions to go on.")


def _same(revision: Revision, submission: Submission) -> bool:
    return revision.answers == submission.answers and findings(revision) == sorted(submission.marks)


def _revise(
    read: Read, last: Revision | None, sitting: Sitting, new: Submission, reason: str, by: User
) -> Revision:
    enrolment, assignment, protocol = sitting.enrolment, read.assignment, sitting.protocol
    revision = Revision.objects.create(
        read=read,
        number=last.number + 1 if last else 1,
        sitting=sitting,
        protocol=protocol,
        **asdict(new.answers),
        seconds=round(new.seconds, 3),
        displayed=sorted(set(new.displayed)),
        reason=reason,
    )
    marks = Mark.objects.bulk_create(Mark(revision=revision, **asdict(m)) for m in new.marks)
    trail.record(
        enrolment.study.scope,
        "read amended" if last else "read submitted",
        by=by,
        subject=assignment.subject,
        old=_values(last.answers, findings(last)) if last else None,
        new=_values(new.answers, new.marks),
        reason=reason,
        records=[revision, *marks] if last else [read, revision, *marks],
    )
    return revision


def _values(answers: Answers, marks: Sequence[Finding]) -> dict[str, Any]:
    boxes = [
        f"{m.finding} {m.suspicion} at {m.x},{m.y} {m.width}x{m.height} on {m.image[:8]}"
        for m in sorted(marks)
    ]
    values = asdict(answers) | {"marks": boxes}
    return {name: value for name, value in values.items() if value not in ([], {})}


def _checked(submission: Submission, assignment: Assignment, sitting: Sitting) -> Submission:
    """The submission as it is stored, under the sitting's version of the protocol."""
    rules, answers = sitting.protocol.content, submission.answers
    if rules["localization"] and answers.screening == RECALL and not submission.marks:
        raise RefusedError("In this study a recall needs a mark on what you are recalling for.")
    if not 0 <= submission.seconds <= MAX_SECONDS:
        raise RefusedError("The reading time must be between zero and a day.")
    if len(submission.marks) > MAX_MARKS:
        raise RefusedError(f"A read can have at most {MAX_MARKS} marks.")
    if set(submission.displayed) - set(assignment.case.hashes):
        raise RefusedError("An image that was reported as displayed is not part of this case.")
    current = {image["sha256"]: image for image in assignment.case.exams[0]["images"]}
    for mark in submission.marks:
        image = current.get(mark.image)
        if not (
            image
            and 0 <= mark.x < mark.x + mark.width <= image["columns"]
            and 0 <= mark.y < mark.y + mark.height <= image["rows"]
        ):
            raise RefusedError("A mark must lie inside an image of the current exam.")
    sides = {image["side"] for image in current.values()}
    extras = questions.checked(questions.parse(rules["questions"]), answers.extras, sides)
    return replace(submission, answers=replace(answers, extras=extras))
