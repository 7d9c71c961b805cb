"""The published weights in the site's storage, where every worker finds them."""

import json
from collections.abc import Iterator

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from readerstudy.accounts.models import Scope
from readerstudy.audit.models import Event
from readerstudy.backup.contents import StoredFile
from scoring.contract import ScorerError
from scoring.networks.mammoscreen.published import NAME, WEIGHTS, Weights

REGISTERED = "weights registered"
WAY_OUT = f"An administrator can register {NAME} again, on its page."


def name_of(weights: Weights) -> str:
    return f"weights/{weights.sha256}.safetensors"


def save(weights: Weights, data: bytes) -> None:
    default_storage.save(name_of(weights), ContentFile(data))


def read(weights: Weights) -> bytes:
    try:
        with default_storage.open(name_of(weights)) as file:
            data: bytes = file.read()
    except FileNotFoundError:
        raise ScorerError(f"The weights of {weights.repository} are missing. {WAY_OUT}") from None
    return data


def registration() -> Event | None:
    """The trail is the one record of it."""
    events = Event.objects.filter(scope__kind=Scope.Kind.SITE, action=REGISTERED, subject=NAME)
    last = events.order_by("number").last()
    hashes = {weights.sha256 for weights in WEIGHTS.values()}
    return last if last and hashes <= set(json.loads(last.new).values()) else None


def are_ready() -> bool:
    present = all(default_storage.exists(name_of(weights)) for weights in WEIGHTS.values())
    return present and registration() is not None


def files() -> Iterator[StoredFile]:
    if registration():
        yield from (StoredFile(name_of(weights), weights.sha256) for weights in WEIGHTS.values())


def published_weights_match_their_hashes() -> Iterator[str]:
    for weights in WEIGHTS.values() if registration() else ():
        try:
            if not weights.matches(read(weights)):
                yield f"{name_of(weights)}, the weights of {NAME}, was altered. {WAY_OUT}"
        except ScorerError as error:
            yield f"{name_of(weights)}: {error}"
