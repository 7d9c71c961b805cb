"""Keeps a reader from meeting the same woman in two studies, where one of them shows the AI.

The AI's result in one would reach the unaided read in the other, and a case that can be reviewed
in one would never wash out in the other.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from readerstudy.accounts.models import Role, User
from studies.models import Enrolment, Signature, Study
from studies.sampling.separation import tested_in, tested_women


def conflicts(study: Study, readers: Sequence[User]) -> Iterator[str]:
    """Why these people cannot read here now."""
    others = Study.objects.exclude(pk=study.pk).filter(enrolments__reader__in=readers)
    for other in others.distinct().select_related("scope").order_by("pk"):
        if not (study.is_aided or other.is_aided):
            continue
        if tested_women(study).isdisjoint(tested_in(other, study.collection_id)):
            continue
        for place in other.enrolments.filter(reader__in=readers).order_by("pk"):
            name, there = place.reader.name, other.scope.name
            closed = _closed(place)
            if closed is None:
                yield (
                    f"{name} reads some of these women in {there}, so the AI's result or an "
                    "earlier answer would carry over. Lock that study first, or choose another "
                    "reader."
                )
            elif other.is_aided and place.sittings.exists():
                clear = closed + timedelta(days=max(study.washout_days, other.washout_days))
                if timezone.now() < clear:
                    yield (
                        f"{name} saw the AI's result for some of these women in {there}. Wait "
                        f"until {clear:%Y-%m-%d %H:%M} UTC, or choose another reader."
                    )


def _closed(place: Enrolment) -> datetime | None:
    """Since when the reader can no longer open that study's cases."""
    study = place.study
    grant = study.scope.grants.filter(user=place.reader_id, role=Role.READER).latest("pk")
    if grant.revoked_at is None and study.state == Study.State.LOCKED:
        return study.signatures.filter(kind=Signature.Kind.LOCK).latest("pk").signed_at
    return grant.revoked_at
