"""Keeps apart the women who train a model, who choose its threshold, and who judge it."""

from collections.abc import Iterable, Set
from typing import Any

from cases.models import Cohort, Collection
from cases.twins import with_twins
from readerstudy.errors import RefusedError
from scoring.models import OperatingPoint, Override, ScoringRun
from scoring.offer import Offer
from scoring.overlap import require_cleared
from scoring.points.signals import listing_sampled
from scoring.registry import offers


class LeakError(RefusedError):
    code = "leak"


def women_in_words(count: int) -> str:
    return f"{count:,} {'woman' if count == 1 else 'women'}"


def sampled_women(collection: Collection) -> set[str]:
    answers: list[Any] = listing_sampled.send(Collection, collection=collection)
    return {woman for _, women in answers for woman in women}


def require_usable(
    collection: Collection, run: ScoringRun, cohort: Cohort | None
) -> list[Override]:
    """Returns the overrides that whatever rests on this run must print."""
    if run.scope_id != collection.scope_id:
        raise RefusedError("That run did not score this collection. Choose one that did.")
    if cohort and cohort.collection_id != collection.pk:
        raise RefusedError("That cohort belongs to another collection.")
    if not run.is_finished:
        raise RefusedError("That run is not finished. Wait for it, or resume it.")
    return require_cleared(collection.scope, collection, run)


def require_unseen(point: OperatingPoint, women: Iterable[str]) -> None:
    """Refuse to judge a point on women, given by their codes, whose scores chose it."""
    if shared := len(set(point.women).intersection(women)):
        raise LeakError(
            f"{women_in_words(shared)} among these cases helped to choose the operating point "
            f"“{point.label}”, so it cannot be judged on them. Use other cases, or another point."
        )


def learned_among(offer: Offer, woman_ids: Iterable[int]) -> list[set[int]]:
    """For each of these women whom the model met, in any collection, the ids that she had."""
    if not (learned := offer.learned_from()):
        return []
    return [met for hers in with_twins(woman_ids).values() if (met := hers & learned)]


def require_unlearned(run: ScoringRun, woman_ids: Set[int], *, tuning: bool = False) -> int:
    """Refuse women whom the model learned from.

    With `tuning`, those who only told it when to stop training may stay; returns their number.
    """
    offer = offers().get(run.scorer)
    learned = learned_among(offer, woman_ids) if offer else []
    stopping = offer.validated_on() if offer and tuning else set()
    if shared := sum(not hers <= stopping for hers in learned):
        raise LeakError(
            f"{run.scorer} {'was trained on' if tuning else 'learned from'} "
            f"{women_in_words(shared)} among these cases, so its scores for them are too good. "
            "Use cases that it never saw, or another model."
        )
    return len(learned)
