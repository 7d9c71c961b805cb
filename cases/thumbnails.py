"""The cache of thumbnails. Any of them can be deleted, and is made again when next needed."""

from contextlib import suppress

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from cases import store
from cases.imaging.thumbnail import make_thumbnail

VERSION = 1
# By name: the longer side in pixels, and whether the grey scale is stretched.
KINDS = {"small": (1000, False), "large": (2400, False), "stretched": (2400, True)}


def thumbnail(sha256: str, kind: str) -> bytes:
    """A JPEG of a stored image. The caller has checked who may see it."""
    name = f"thumbnails/{VERSION}/{sha256[:2]}/{sha256}.{kind}.jpg"
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        kept: bytes = file.read()
        return kept
    longest, stretched = KINDS[kind]
    made = make_thumbnail(store.load(sha256), longest, stretched=stretched)
    default_storage.save(name, ContentFile(made))
    store.purge_if_replaced(sha256)
    return made
