"""Painting over regions of a stored image, such as a name that is burned into its pixels."""

from collections.abc import Sequence
from io import BytesIO

import imagecodecs
from pydicom.encaps import encapsulate
from pydicom.uid import UID

from cases.imaging.facts import Box
from cases.imaging.stored import StoredImage, load_stored


def masked(data: bytes, regions: Sequence[Box], *, sop_uid: str) -> bytes | None:
    """A new stored image, lossless outside the regions. None if they are blank already."""
    image = load_stored(data)
    pixels, blank = image.pixels.copy(), _blank(image)
    for box in regions:
        pixels[box.y : box.y + box.height, box.x : box.x + box.width] = blank
    if (pixels == image.pixels).all():
        return None
    dataset, file = image.dataset, BytesIO()
    # Other pixels make another instance (PS3.3 C.7.6.1.1.2).
    dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = UID(sop_uid)
    dataset.ImageType = ["DERIVED", *dataset.ImageType[1:]]
    dataset.PixelData = encapsulate([bytes(imagecodecs.htj2k_encode(pixels, reversible=True))])
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _blank(image: StoredImage) -> int:
    """The darkest value in use, which is the air's and surely fits the bits stored."""
    return int(image.pixels.max() if image.greyscale.high_is_dark else image.pixels.min())
