"""A model that learned from a public set looks better on that set than it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from cases.models import Collection
from cases.sources import among, keys
from readerstudy.accounts.identity import Confirmation
from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.permissions import require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason
from scoring.models import Override, ScoringRun
from scoring.models.runs import MAY_SCORE
from scoring.offer import Offer
from scoring.registry import identity_of, offer_named

ACTION = "overlap overridden"
MEANING = (
    "I know that this model may have learned from these very images, so that its accuracy on "
    "them may be overstated, and I allow its use for the reason given."
)


class OverlapError(RefusedError):
    code = "overlap"


@dataclass(frozen=True)
class Overlap:
    """The sets that one model and one collection have in common, seen from one scope."""

    scope: Scope
    scorer: str
    # `contract.Identity.sha256`.
    model: str
    sets: Sequence[str]

    @classmethod
    def of_offer(cls, scope: Scope, collection: Collection, name: str, offer: Offer) -> "Overlap":
        sets = among(offer.trained_on, _sources(collection))
        # Hashing a model may take seconds.
        return cls(scope, name, identity_of(offer.scorer)["sha256"] if sets else "", sets)

    @classmethod
    def of_run(cls, scope: Scope, collection: Collection, run: ScoringRun) -> "Overlap":
        sources, model = _sources(collection), run.identity["sha256"]
        sets = among(run.trained_on, sources)
        # The same model's declaration may have been completed since the run, or be gone.
        with suppress(RefusedError):
            if sources:
                offer = offer_named(run.scorer)
                more = [name for name in among(offer.trained_on, sources) if name not in sets]
                if more and identity_of(offer.scorer)["sha256"] == model:
                    sets += more
        return cls(scope, run.scorer, model, sets)

    def overrides(self) -> list[Override]:
        if not self.sets:
            return []
        signed = self.scope.overrides.filter(model=self.model).order_by("pk")
        return [override for override in signed if among(override.sets, self.sets)]

    def unsigned(self) -> list[str]:
        signed = {key for one in self.overrides() for name in one.sets for key in keys(name)}
        return [name for name in self.sets if not keys(name) <= signed]

    def obstacle(self) -> str:
        """Empty if nothing is left to sign."""
        if not (sets := self.unsigned()):
            return ""
        return (
            f"{self.scorer} was trained on {' and '.join(sets)}, which was declared a source of "
            "this collection's images. Use another model, or sign an override on the AI page."
        )

    def require_cleared(self) -> list[Override]:
        if obstacle := self.obstacle():
            raise OverlapError(obstacle)
        return self.overrides()


def _sources(collection: Collection) -> list[str]:
    """As they are now, however long ago the collection was loaded."""
    return Collection.objects.get(pk=collection.pk).ever_sources


def require_cleared(scope: Scope, collection: Collection, run: ScoringRun) -> list[Override]:
    """Call it before any result of a run. Each of the overrides' notices goes on that result."""
    return Overlap.of_run(scope, collection, run).require_cleared()


def notices_since(scope: Scope, made_at: datetime) -> list[str]:
    """What a stored result must print besides its own: a source may be declared after it."""
    later = scope.overrides.filter(signed_at__gte=made_at).order_by("pk")
    return list(later.values_list("notice", flat=True))


@transaction.atomic
def sign_override(
    *, overlap: Overlap, reason: str, confirmation: Confirmation, by: User
) -> Override:
    """A locked study takes one too, since a source may be declared after the lock."""
    scope = overlap.scope
    require(by, MAY_SCORE[scope.kind], scope)
    confirmation.require(by)
    reason = require_reason(reason)
    scope.hold()
    if not (sets := overlap.unsigned()):
        raise RefusedError(f"{overlap.scorer} needs no further override here.")
    now = timezone.now()
    override = Override.objects.create(
        scope=scope,
        scorer=overlap.scorer,
        model=overlap.model,
        sets=sets,
        reason=reason,
        signer=by,
        printed_name=by.name,
        signed_at=now,
        notice=f"{overlap.scorer} was trained on {' and '.join(sets)}, which was declared a source "
        f"of these images, so its accuracy may be overstated. {by.name} signed an override on "
        f"{now:%Y-%m-%d at %H:%M} UTC, for this reason: “{reason}”",
    )
    trail.record(
        scope,
        ACTION,
        by=by,
        subject=overlap.scorer,
        new={"model": overlap.model, "sets": sets, "signed by": by.name, "meaning": MEANING},
        reason=reason,
        records=[override],
    )
    return override
