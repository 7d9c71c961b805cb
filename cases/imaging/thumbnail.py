"""Small pictures of whole stored images, for a person to check. No reader ever sees one."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cases.imaging.greyscale import render
from cases.imaging.stored import StoredImage, load_stored


def make_thumbnail(data: bytes, longest: int, *, stretched: bool = False) -> bytes:
    """A JPEG of every pixel, not yet hung, through the default window or else `stretched`."""
    image = load_stored(data)
    unsigned = np.dtype(f"u{image.pixels.itemsize}")
    codes = image.pixels.view(unsigned)
    values = np.arange(np.iinfo(unsigned).max + 1, dtype=unsigned).view(image.pixels.dtype)
    brightness = _by_rank(image, values, codes) if stretched else render(values, image.greyscale)
    picture, file = Image.fromarray(np.rint(brightness * 255).astype(np.uint8)[codes]), BytesIO()
    # Averaged after windowing, so that thin lettering dims and does not vanish.
    picture.thumbnail((longest, longest), Image.Resampling.BOX, reducing_gap=1.5)
    picture.save(file, "JPEG", quality=88)
    return file.getvalue()


def _by_rank(
    image: StoredImage, values: NDArray[np.integer], codes: NDArray[np.integer]
) -> NDArray[np.float32]:
    """Shows lettering that the window or the padding hides, and a reader's window would not."""
    used = np.flatnonzero(np.bincount(codes.ravel()))
    darkest_first = used[np.argsort(values[used])]
    if image.greyscale.high_is_dark:
        darkest_first = darkest_first[::-1]
    brightness = np.zeros(len(values), np.float32)
    # The root lifts even the first step above the air into sight.
    brightness[darkest_first] = np.linspace(0, 1, len(used)) ** 0.25
    return brightness
