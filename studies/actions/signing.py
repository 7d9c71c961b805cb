"""Electronic signatures: a reader's over their reads, and those that lock and unblind a study."""

from typing import Any

from django.db import transaction

from readerstudy.accounts.identity import Confirmation
from readerstudy.accounts.models import User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason
from studies import admission, exposure
from studies.actions.ai import is_scoring
from studies.actions.reading import hold_for_reader
from studies.models import Enrolment, Mark, Signature, Study
from studies.progress import (
    Progress,
    open_flags,
    open_queries,
    reader_grants,
    study_progress,
    total_owed,
    unsigned,
)

Kind = Signature.Kind
State = Study.State

MEANINGS = {
    Kind.AGREEMENT: "My qualifications are as stated. I have read the instructions, and I accept "
    "the signature policy.",
    Kind.READS: "I made these reads myself, and they record my own assessment.",
    Kind.LOCK: "The data of this study are final, and I lock them for analysis.",
    Kind.UNLOCK: "I reopen this study's data for the reason given.",
    Kind.UNBLIND: "I reveal this study's accuracy before its lock, for the reason given.",
}
ACTIONS = {
    Kind.AGREEMENT: "agreement signed",
    Kind.READS: "reads signed",
    Kind.LOCK: "study locked",
    Kind.UNLOCK: "study unlocked",
    Kind.UNBLIND: "study unblinded",
}


@transaction.atomic
def sign_agreement(
    *, enrolment: Enrolment, version: int, confirmation: Confirmation, by: User
) -> Signature:
    """Agree to read under the protocol. `version` is the one that the reader was shown."""
    hold_for_reader(enrolment, by)
    study = enrolment.study
    protocol, profile = study.protocol, admission.profile_of(study, by)
    if protocol.version != version:
        raise RefusedError("The instructions changed after this page was shown. Read them again.")
    if profile is None:
        raise RefusedError("State your qualifications first.")
    if lacking := admission.lacking(profile, protocol.content):
        raise RefusedError(admission.unqualified(lacking))
    if signed := protocol.agreements.filter(signer=by).first():
        return signed
    return _sign(
        study,
        Kind.AGREEMENT,
        confirmation,
        by,
        subject=enrolment.code,
        new={"protocol": version},
        protocol=protocol,
        covers={row.key: row.digest() for row in (protocol, profile)},
    )


@transaction.atomic
def sign_reads(
    *, enrolment: Enrolment, count: int, confirmation: Confirmation, by: User
) -> Signature:
    """Sign all unsigned revisions, and close their sitting.

    `count` is how many the reader was shown: nobody signs what they have not seen.
    """
    hold_for_reader(enrolment, by)
    revisions = list(unsigned(enrolment))
    if not revisions:
        raise RefusedError("All your reads are already signed.")
    if len(revisions) != count:
        raise RefusedError("Your reads changed after this list was shown. Check it and sign again.")
    marks = Mark.objects.filter(revision__in=unsigned(enrolment))
    return _sign(
        enrolment.study,
        Kind.READS,
        confirmation,
        by,
        subject=enrolment.code,
        new={"revisions": len(revisions)},
        sitting=enrolment.sittings.latest("pk"),
        last_revision=revisions[-1],
        covers={row.key: row.digest() for row in (*revisions, *marks)},
    )


def lock_checks(study: Study, rows: list[Progress]) -> dict[str, list[str]]:
    """Each thing that the lock needs, with what stands in its way."""
    signing = [
        f"{p.enrolment.reader.name} has {p.unsigned} unsigned read{'s' * (p.unsigned > 1)}."
        for p in rows
        # A deactivated account can never sign. Its reads stay, and count as unsigned.
        if p.unsigned and not p.withdrawn and p.enrolment.reader.is_active
    ]
    flagged = open_flags(study.pk).exists()
    scoring = []
    if is_scoring(study):
        scoring.append("The AI is still scoring.")
    elif (ai := study.ai) and ai.run and ai.run.job.is_stopped:
        scoring.append("The AI's run is unfinished: resume it, use another, or go without.")
    elif not all(one.run.is_finished for one in study.compared):
        scoring.append("A compared model's run is unfinished: resume it, or stop comparing it.")
    return {
        "Every read is signed": signing,
        "Every flag is decided": ["A flagged case awaits a decision."] * flagged,
        "Every query is closed": ["A query is not closed."] * open_queries(study.pk).exists(),
        "No scoring is under way": scoring,
    }


def lock_obstacles(study: Study, rows: list[Progress]) -> list[str]:
    return [problem for problems in lock_checks(study, rows).values() for problem in problems]


@transaction.atomic
def lock_study(
    *, study: Study, reason: str = "", confirmation: Confirmation, by: User
) -> Signature:
    """End the reading. Locking with cases unread takes a reason."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(State.OPEN)
    rows = study_progress(study)
    if found := lock_obstacles(study, rows):
        raise RefusedError(" ".join(["The study cannot be locked yet.", *found]))
    if (missing := total_owed(rows)) and not reason.strip():
        raise RefusedError(f"{missing:,} assigned reads are not done. To lock now, give a reason.")
    return _change(study, Kind.LOCK, reason.strip(), confirmation, by, State.LOCKED)


@transaction.atomic
def unlock_study(*, study: Study, reason: str, confirmation: Confirmation, by: User) -> Signature:
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(*State)
    if study.state != State.LOCKED:
        raise RefusedError("The study is not locked.")
    readers = [grant.user for grant in reader_grants(study)]
    if found := list(exposure.conflicts(study, readers)):
        raise RefusedError(" ".join(found))
    return _change(study, Kind.UNLOCK, require_reason(reason), confirmation, by, State.OPEN)


@transaction.atomic
def unblind_study(*, study: Study, reason: str, confirmation: Confirmation, by: User) -> Signature:
    """Allow analysis and export while reading goes on."""
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(State.OPEN)
    if study.unblinded:
        raise RefusedError("The study is already unblinded.")
    return _change(study, Kind.UNBLIND, require_reason(reason), confirmation, by, State.OPEN)


def receipt(signature: Signature) -> str:
    """The head of the study's trail just after signing, for `verify --head`."""
    return trail.event_of(signature.study.scope, ACTIONS[Kind(signature.kind)], signature).hash


def _change(
    study: Study, kind: Kind, reason: str, confirmation: Confirmation, by: User, state: State
) -> Signature:
    old = {"state": study.state, "unblinded": study.unblinded}
    study.state, study.unblinded = state, True
    study.save(update_fields=["state", "unblinded"])
    new: dict[str, Any] = {"state": state, "unblinded": True}
    # Of a deactivated account. An archive fails `verify` on any other unsigned read that counts.
    rows = study_progress(study) if kind == Kind.LOCK else ()
    if codes := [p.enrolment.code for p in rows if p.unsigned and not p.withdrawn]:
        new["readers with unsigned reads"] = codes
    covers = {"head": trail.head(study.scope)[1]}
    return _sign(study, kind, confirmation, by, old=old, new=new, reason=reason, covers=covers)


def _sign(
    study: Study,
    kind: Kind,
    confirmation: Confirmation,
    by: User,
    *,
    new: dict[str, Any],
    old: dict[str, Any] | None = None,
    subject: str = "",
    reason: str = "",
    **columns: Any,
) -> Signature:
    confirmation.require(by)
    signature = Signature.objects.create(
        study=study,
        kind=kind,
        signer=by,
        printed_name=by.name,
        meaning=MEANINGS[kind],
        reason=reason,
        **columns,
    )
    trail.record(
        study.scope,
        ACTIONS[kind],
        by=by,
        subject=subject,
        old=old,
        new={**new, "signed by": by.name, "meaning": signature.meaning},
        reason=reason,
        records=[signature],
    )
    return signature
