"""Which models and thresholds a study may use: none that has met its women."""

import math
from typing import NamedTuple

from django.db.models import Q, QuerySet

from readerstudy.accounts.actors import Actor
from readerstudy.errors import RefusedError
from scoring.access import managed_by
from scoring.models import OperatingPoint
from scoring.offer import Offer
from scoring.overlap import Overlap
from scoring.points.guards import learned_among, require_unseen
from scoring.registry import identity_of, usable_offer
from studies.models import Study
from studies.sampling.separation import tested_ids, tested_in


class Threshold(NamedTuple):
    threshold: float | None
    # The description of the operating point that gave it.
    basis: str = ""


def offer_for(study: Study, scorer: str) -> Offer:
    """No override can allow a model that learned from the study's own women."""
    offer = usable_offer(scorer, study.collection)
    if met := len(learned_among(offer, tested_ids(study))):
        redraw = ", or draw from the test split" * (study.state == Study.State.DRAFT)
        raise RefusedError(
            f"{scorer} learned from {met:,} of the women in this study's sample or reserve. "
            f"Use another model{redraw}."
        )
    return offer


def points_for(
    study: Study, by: Actor, in_use: OperatingPoint | None = None
) -> QuerySet[OperatingPoint]:
    """Those of the study's collection, and of any other that the person coordinates."""
    seen = Q(collection__in=[study.collection, *managed_by(by)]) | Q(pk=in_use and in_use.pk)
    points = OperatingPoint.objects.filter(seen).exclude(aim__startswith="rule_out")
    return points.defer("women").order_by("pk")


def point_numbered(study: Study, by: Actor, pk: int) -> OperatingPoint:
    if point := points_for(study, by).filter(pk=pk).first():
        return point
    raise RefusedError(f"There is no operating point {pk} that gives a recall threshold.")


def threshold_for(
    study: Study, model: str, threshold: float | None, point: OperatingPoint | None
) -> Threshold:
    """A typed threshold, or an operating point's. `model` is the identity's hash."""
    if point is None:
        if threshold is not None and not math.isfinite(threshold):
            raise RefusedError("The threshold must be a number.")
        return Threshold(threshold)
    if threshold not in (None, point.threshold):
        raise RefusedError("Type a threshold or choose an operating point, but not both.")
    if point.model != model:
        raise RefusedError("That operating point belongs to another model, or another version.")
    if point.is_rule_out:
        raise RefusedError("That point rules cases out, and is no recall threshold.")
    require_unseen(point, tested_in(study, point.collection_id))
    return Threshold(point.threshold, point.description)


def point_in_use(study: Study) -> OperatingPoint | None:
    """The operating point behind the threshold of the study's AI."""
    if study.state == Study.State.DRAFT:
        point = study.point
        return point if point and study.scorer and point.threshold == study.threshold else None
    ai = study.ai
    return (
        point_behind(ai.run.identity["sha256"], ai.threshold, ai.basis) if ai and ai.run else None
    )


def point_behind(model: str, threshold: float | None, basis: str) -> OperatingPoint | None:
    if threshold is None or not basis:
        return None
    return OperatingPoint.objects.filter(model=model, threshold=threshold, description=basis).last()


def draft_obstacles(study: Study) -> list[str]:
    """Why the chosen AI could not start at the opening. The sample may be newer than the choice."""
    if not study.scorer:
        return []
    try:
        offer = offer_for(study, study.scorer)
        if point := point_in_use(study):
            threshold_for(study, identity_of(offer.scorer)["sha256"], None, point)
        Overlap.of_offer(study.scope, study.collection, study.scorer, offer).require_cleared()
    except RefusedError as refusal:
        return [str(refusal)]
    return []
