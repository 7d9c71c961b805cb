"""What was published, and so what alone may run under the name. This imports no PyTorch."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scoring.contract import Identity, ScorerError
from scoring.networks.scorer import NetworkScorer

NAME = "mammoscreen"
TRAINED_ON = ("CBIS-DDSM", "RSNA")
BUILD = "scoring.networks.mammoscreen.model:build"
# Raise it with any change to the pixels that the networks see, or to how outputs are joined.
PREPROCESSING = "1"


@dataclass(frozen=True)
class Weights:
    """The file `model.safetensors` of one repository on the Hugging Face hub."""

    repository: str
    revision: str
    size: int
    sha256: str

    def matches(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256


WEIGHTS = {
    "screen": Weights(
        "ianpan/mammoscreen",
        "56b289045f71d26d85b7ecf0d204469ec8817c27",
        244_305_924,
        "8ace0998e2d534b08eaa673fad37df16eaffef6dca3f3b5ac2196857a2949596",
    ),
    "crop": Weights(
        "ianpan/mammo-crop",
        "bec2e302d47176d743a86d276d8402f876ad0f9f",
        6_159_428,
        "57bd1f259c2b1588d96953195665bca3972e0954194d8eaeaf2bd12af47591d2",
    ),
}


def identity() -> Identity:
    hashes = {weights.repository: weights.sha256 for weights in WEIGHTS.values()}
    return Identity(
        name=NAME,
        version=WEIGHTS["screen"].revision[:12],
        sha256=hashlib.sha256("".join(hashes.values()).encode()).hexdigest(),
        details={"preprocessing": PREPROCESSING, **hashes},
    )


def scorer(read: Callable[[Weights], bytes]) -> NetworkScorer:
    """The published model. Wherever `read` finds a file, it is checked each time it is loaded."""

    def files() -> Mapping[str, bytes]:
        found = {part: read(weights) for part, weights in WEIGHTS.items()}
        for part, weights in WEIGHTS.items():
            if not weights.matches(found[part]):
                raise ScorerError(
                    f"The weights of {weights.repository} are not the published ones. "
                    f"An administrator can register {NAME} again."
                )
        return found

    return NetworkScorer(identity(), BUILD, files)
