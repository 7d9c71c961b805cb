"""The scorers that this server offers: the example, and those in its `scorers.toml`.

Commands come only from that file, never from a page.
"""

import tomllib

from django.conf import settings

from readerstudy.errors import RefusedError
from readerstudy.jobs.processes import cores
from scoring.external import ExternalScorer, example_scorer
from scoring.offer import Offer


def offers() -> dict[str, Offer]:
    example = example_scorer()
    found = {example.name: Offer(example, parallel=cores())}
    path = settings.HOME / "scorers.toml"
    try:
        declared = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        for name, fields in declared.items():
            pacing = {key: fields.pop(key) for key in ("batch_size", "parallel") if key in fields}
            found[name] = Offer(ExternalScorer(name=name, **fields), **pacing)
    except (ValueError, TypeError, AttributeError) as error:
        raise RefusedError(f"The server's scorers.toml needs mending: {error}") from None
    return found


def offer_named(name: str) -> Offer:
    try:
        return offers()[name]
    except KeyError:
        raise RefusedError(f"This server's scorers.toml does not declare {name}.") from None
