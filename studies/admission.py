"""What must be on record before a reader is given a case (21 CFR 11.10(f), (i), (j))."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db.models import QuerySet

from readerstudy.accounts.models import User
from readerstudy.repeated import Repeated
from studies.models import Enrolment, Profile, Release, Signature, Study


class Gate(NamedTuple):
    # "agreement" is the reader's to pass; "qualification" and "ai" are the coordinator's.
    name: str
    # For the reader.
    text: str


def profile_of(study: Study, reader: User) -> Profile | None:
    return study.profiles.filter(reader=reader).order_by("pk").last()


def profiles_of(study: Study, readers: Collection[int]) -> dict[int, Profile]:
    """The latest of each account that has one."""
    profiles = _profiles.build(study.pk, tuple(readers)).select_related("site")
    return {profile.reader_id: profile for profile in profiles}


@Repeated
def _profiles(study: int, readers: tuple[int, ...]) -> QuerySet[Profile]:
    return Profile.objects.filter(study=study, reader__in=readers).order_by("pk")


def lacking(profile: Profile, rules: Mapping[str, Any]) -> list[str]:
    """What the protocol asks for and the reader does not have."""
    found = [Profile.QUALIFICATIONS[n] for n in rules["required"] if not getattr(profile, n)]
    if profile.years < rules["min_years"]:
        found.append(f"At least {rules['min_years']} years of experience")
    return found


def unqualified(lacks: list[str]) -> str:
    return f"This study needs what your record lacks: {'; '.join(lacks)}. Ask the coordinator."


def gate(enrolment: Enrolment) -> Gate | None:
    """Why the reader can begin no new case. Training and washout are the queue's own affair."""
    return gates(enrolment.study, [enrolment.reader_id]).get(enrolment.reader_id)


def gates(study: Study, readers: Collection[int]) -> dict[int, Gate]:
    """By account, for those of an opened study's readers who meet one."""
    if not (accounts := tuple(readers)):
        return {}
    protocol, found = study.protocol, {}
    profiles = {one.reader_id: one for one in _profiles.models(study.pk, accounts)}
    agreed = {signer for (signer,) in _signers.rows(protocol.pk, accounts)}
    has_ai = _has_its_ai(study)
    for pk in readers:
        if pk in profiles and (lacks := lacking(profiles[pk], protocol.content)):
            found[pk] = Gate("qualification", unqualified(lacks))
        elif pk not in agreed:
            text = "Read the study's current instructions, and sign your agreement."
            found[pk] = Gate("agreement", text)
        elif not has_ai:
            found[pk] = Gate("ai", "The study is still being prepared. Reading has not begun.")
    return found


@Repeated
def _signers(protocol: int, readers: tuple[int, ...]) -> QuerySet[Signature, Any]:
    return Signature.objects.filter(protocol=protocol, signer__in=readers).values_list("signer")


def was_admitted(enrolment: Enrolment) -> bool:
    """Whether the gate has been open. One that closes again spares the case on the screen."""
    versions = enrolment.study.protocols.values("pk")
    agreed = Signature.objects.filter(protocol__in=versions, signer=enrolment.reader_id)
    return agreed.exists() and _has_its_ai(enrolment.study)


def _has_its_ai(study: Study) -> bool:
    return not study.is_aided or bool(_release.rows(study.pk))


@Repeated
def _release(study: int) -> QuerySet[Release, Any]:
    return Release.objects.filter(study=study).values_list("pk")
