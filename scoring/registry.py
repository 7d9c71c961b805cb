"""The scorers that this server offers, of every kind.

Commands come only from its `scorers.toml`, never from a page.
"""

import tomllib
from dataclasses import asdict
from typing import Any

from django.conf import settings

from cases.models import Collection
from readerstudy.errors import RefusedError
from readerstudy.jobs.processes import cores
from scoring.contract import Scorer, ScorerError
from scoring.external import ExternalScorer, example_scorer
from scoring.imported import offers as imported
from scoring.offer import Offer
from scoring.pretrained import offers as pretrained
from scoring.training import offers as trained


def offers() -> dict[str, Offer]:
    example = example_scorer()
    found = {example.name: Offer(example, parallel=cores())}
    found |= pretrained.offers()
    found |= imported.offers()
    found |= trained.offers()
    path = settings.HOME / "scorers.toml"
    try:
        declared = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        for name, fields in declared.items():
            pacing = {key: fields.pop(key) for key in ("batch_size", "parallel") if key in fields}
            sets = fields.pop("trained_on", [])
            if not (isinstance(sets, list) and all(isinstance(one, str) for one in sets)):
                raise ValueError(f'{name}: give trained_on as a list, such as ["RSNA"].')
            if not 0 < len(name) <= 100:
                raise ValueError("A scorer's name has 1 to 100 characters.")
            if name in found and found[name].kind in ("trained", "imported"):
                # Hidden, its earlier runs would lose the record of what it learned from.
                raise ValueError(f"{name} is the name of a scorer made on this site. Rename it.")
            scorer = ExternalScorer(name=name, **fields)
            found[name] = Offer(scorer, trained_on=tuple(sets), **pacing)
    except (ValueError, TypeError, AttributeError) as error:
        raise RefusedError(f"The server's scorers.toml needs mending: {error}") from None
    return found


def offer_named(name: str) -> Offer:
    try:
        return offers()[name]
    except KeyError:
        raise _unknown(name) from None


def offers_for(collection: Collection) -> dict[str, Offer]:
    """Without those that are bound to another collection, whose very names are private."""
    return {name: o for name, o in offers().items() if o.collection_id in (None, collection.pk)}


def usable_offer(name: str, collection: Collection) -> Offer:
    offer = offers_for(collection).get(name)
    if offer is None:
        raise _unknown(name)
    if offer.unavailable:
        raise RefusedError(f"{name} cannot run. {offer.unavailable}")
    return offer


def _unknown(name: str) -> RefusedError:
    return RefusedError(
        f"This server's scorers.toml does not declare {name}, and no such scorer is registered."
    )


def identity_of(scorer: Scorer) -> dict[str, Any]:
    try:
        return asdict(scorer.identity)
    except ScorerError as error:
        raise RefusedError(str(error)) from None
