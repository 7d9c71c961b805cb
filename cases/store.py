"""Stored images, each under the SHA-256 of its bytes."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import cast

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from readerstudy.errors import RefusedError
from readerstudy.storage import DurableStorage

# Folders of files made from stored images, each as <folder>/<version>/<ab>/<hash>.<anything>.
CACHES = ("display", "thumbnails")
# Far more than anyone masks one image, so only a loop of damaged pointers reaches it.
_MAX_REPLACEMENTS = 1000
_ALTERED = "A stored image was altered. Restore it from a backup."


class DamagedImageError(RefusedError):
    code = "damaged_image"


def name_of(sha256: str) -> str:
    return f"images/{sha256[:2]}/{sha256}.dcm"


def save(sha256: str, data: bytes) -> None:
    """Call it before the row that cites the image commits."""
    default_storage.save(name_of(sha256), ContentFile(data))


def remove(sha256: str) -> None:
    """Only for an image that no row cites."""
    default_storage.delete(name_of(sha256))


def remove_drafts(*, before: datetime) -> None:
    """Delete what a killed process was in the middle of saving. A later draft may be in use."""
    for first in range(256):
        folder = f"images/{first:02x}"
        with suppress(FileNotFoundError):
            drafts = [name for name in default_storage.listdir(folder)[1] if name.endswith(".part")]
            for name in drafts:
                with suppress(FileNotFoundError):
                    if default_storage.get_modified_time(f"{folder}/{name}") < before:
                        default_storage.delete(f"{folder}/{name}")


def load(sha256: str) -> bytes:
    """Always checked, because truncated HTJ2K decodes to wrong pixels without an error.

    A masked image's hash gives the image that replaced it.
    """
    sha256 = current(sha256)
    try:
        return load_exactly(sha256)
    except DamagedImageError:
        # It may have been masked just now, and a scorer would fail its case for good.
        if current(sha256) == sha256:
            raise
        return load(sha256)


def load_exactly(sha256: str) -> bytes:
    """As `load`, for a hash that `current` has just given."""
    try:
        with default_storage.open(name_of(sha256)) as file:
            data: bytes = file.read()
    except FileNotFoundError:
        raise DamagedImageError("A stored image is missing. Restore it from a backup.") from None
    if hashlib.sha256(data).hexdigest() != sha256:
        raise DamagedImageError(_ALTERED)
    return data


def pointer_of(sha256: str) -> str:
    return f"images/{sha256[:2]}/{sha256}.replaced"


def current(sha256: str) -> str:
    """The hash of what has taken an image's place, or else its own.

    The way leads through files, because scorers load images with no database at hand. `verify`
    holds those files against the sealed records.
    """
    for _ in range(_MAX_REPLACEMENTS):
        try:
            with default_storage.open(pointer_of(sha256)) as file:
                pointed = file.read()
        except FileNotFoundError:
            return sha256
        if not re.fullmatch(rb"[0-9a-f]{64}", pointed):
            break
        sha256 = pointed.decode()
    raise DamagedImageError(_ALTERED)


def replaced_in(start: str) -> set[str]:
    """The hashes with these first two digits that lead to others: one question for many images."""
    names: list[str] = []
    with suppress(FileNotFoundError):
        names = default_storage.listdir(f"images/{start}")[1]
    return {name.removesuffix(".replaced") for name in names if name.endswith(".replaced")}


def replace(old: str, new: str) -> None:
    """Let `old` lead to `new`, and delete its pixels everywhere. It is safe to repeat."""
    default_storage.save(pointer_of(old), ContentFile(new.encode()))
    purge_if_replaced(old)


def purge_if_replaced(sha256: str) -> None:
    """Call it after adding to a cache: the image may have been masked meanwhile."""
    if default_storage.exists(pointer_of(sha256)):
        for name in list(files_of(sha256)):
            default_storage.delete(name)


def files_of(sha256: str) -> Iterator[str]:
    """Every file that holds an image's pixels, or half of them."""
    traces = cast(DurableStorage, default_storage).traces
    yield from traces(name_of(sha256))
    for cache in CACHES:
        for version in traces(f"{cache}/"):
            yield from traces(f"{version}{sha256[:2]}/{sha256}")
