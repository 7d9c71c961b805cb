"""Where the published weights come from. Nothing else is accepted from either place."""

import os
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from readerstudy.errors import RefusedError
from scoring.networks.mammoscreen.published import Weights

FILE = "model.safetensors"
TIMEOUT_SECONDS = 30
_BY_HAND = "Try again later, or copy the files to the server and register them from a folder."


def from_folder(folder: Path, weights: Weights) -> bytes:
    """Found by content, so any layout will do, the hub's own cache included."""
    try:
        if not folder.is_dir():
            raise RefusedError(f"{folder} is not a folder on the server.")
        paths = [path for path in folder.rglob("*.safetensors") if path.is_file()]
        for path in paths:
            if path.stat().st_size == weights.size and weights.matches(data := path.read_bytes()):
                return data
    except OSError as error:
        raise RefusedError(f"The server cannot read {error.filename}: {error.strerror}.") from None
    cause = "no file there has its hash" if paths else "no file there ends in .safetensors"
    raise RefusedError(
        f"{folder} does not hold the published weights of {weights.repository}: {cause}. "
        f"Put there {FILE} of revision {weights.revision}, which has {weights.size:,} bytes "
        f"and the SHA-256 {weights.sha256}."
    )


def from_hub(weights: Weights, progress: Callable[[int], None]) -> bytes:
    """Streamed, so that it shows progress and can be cancelled. It sends nothing about the site."""
    # It comes with the ai extra.
    from huggingface_hub import hf_hub_url

    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    url = hf_hub_url(weights.repository, FILE, revision=weights.revision, endpoint=mirror)
    data = bytearray()
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            while len(data) <= weights.size and (part := response.read1(1 << 20)):
                data += part
                progress(min(len(data), weights.size))
    except HTTPError as error:
        with error:
            refusal = f"The hub refused {weights.repository} (HTTP {error.code})."
        raise RefusedError(f"{refusal} {_BY_HAND}") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise RefusedError(f"The hub is out of reach: {cause}. {_BY_HAND}") from None
    if not weights.matches(whole := bytes(data)):
        raise RefusedError(
            f"What came for {weights.repository} is not the published file, and was not kept. "
            + _BY_HAND
        )
    return whole
