"""A reader's view of the study, and of how far they are."""

from statistics import fmean

from django.db.models import Count, Q

from studies import admission, progress, queries, queue
from studies.models import Enrolment, Profile, Revision
from studies.scheduling import CROSSOVER
from viewer import access
from viewer.allowed import PROFILE, PROTOCOL, SIGNATURE, Shown

# Readers speed up, so their pace is taken from the latest reads; the first few tell too little.
PACE_READS = 50
FEWEST_FOR_PACE = 3


def counts(enrolment: Enrolment) -> Shown:
    """Of reads, training included."""
    done, left, unsigned = progress.tally(enrolment)
    locked = access.is_locked(enrolment)
    return {"total": done + left, "done": done, "unsigned": unsigned, "locked": locked}


def study(enrolment: Enrolment) -> Shown:
    shown = {**PROTOCOL.pick(enrolment.study.protocol.content), **counts(enrolment)}
    flags = progress.parking_flags(enrolment.study_id).filter(sitting__enrolment=enrolment)
    aside = flags.aggregate(parked=Count("pk", filter=Q(decision=None)), excused=Count("decision"))
    gate = admission.gate(enrolment)
    due = gate is None and queue.waiting(enrolment).exists()
    return {
        **shown,
        **aside,
        "left": shown["total"] - shown["done"] - aside["parked"],
        "due": due and not shown["locked"],
        "gate": gate and gate._asdict(),
        "resumes_at": None if due else queue.resumes_at(enrolment),
        "washout": shown["design"] == CROSSOVER,
        "token": enrolment.token,
    }


def agreement(enrolment: Enrolment) -> Shown:
    """What a reader signs before they read."""
    protocol = enrolment.study.protocol
    profile = admission.profile_of(enrolment.study, enrolment.reader)
    signed = protocol.agreements.filter(signer=enrolment.reader_id).first()
    return {
        "version": protocol.version,
        "training": enrolment.training,
        "profile": profile and {**PROFILE.pick(profile), "site": profile.site.name},
        "qualifications": [
            (label, profile and getattr(profile, name))
            for name, label in Profile.QUALIFICATIONS.items()
        ],
        "signature": signed and SIGNATURE.pick(signed),
    }


def standing(enrolment: Enrolment) -> Shown:
    """The study, with the time that is left at the reader's own pace, and their open queries."""
    shown = study(enrolment)
    firsts = Revision.objects.filter(sitting__enrolment=enrolment, number=1).order_by("-pk")
    times = list(firsts.values_list("seconds", flat=True)[:PACE_READS])
    paced = shown["left"] and len(times) >= FEWEST_FOR_PACE
    own = queries.open_to(enrolment)
    asked = {"open_queries": own.count(), "unanswered": queries.unanswered(own).count()}
    return {**shown, **asked, "time_left": paced and duration(shown["left"] * fmean(times))}


def duration(seconds: float) -> str:
    """An estimate, no more exact than it can be."""
    minutes = max(1, round(seconds / 60))
    hours, minutes = divmod(minutes if minutes < 60 else round(minutes, -1), 60)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)
