"""From a stored image to the 8-bit picture that a network starts from."""

import cv2
import numpy as np
from numpy.typing import NDArray

from cases.imaging.greyscale import brightness_of
from cases.imaging.stored import StoredImage
from scoring.networks.model import UnscorableError

Picture = NDArray[np.uint8]

# Keeps a level that is a whole number from being truncated to the one below by a rounding error.
_SLACK = 1e-9


def eight_bits(image: StoredImage) -> Picture:
    """Through the first VOI, tissue bright, from darkest to brightest on 0..255, truncated.

    The arithmetic is done once for each stored value, not once for each pixel.
    """
    pixels = image.pixels
    values = np.arange(int(pixels.min()), int(pixels.max()) + 1).astype(pixels.dtype)
    brightness = brightness_of(values, image.greyscale)
    steps = np.diff(brightness)
    if (steps < 0).any() and (steps > 0).any():
        # Only then can a value that no pixel has be the darkest or the brightest.
        values = values[np.isin(values, pixels, kind="table")]
        brightness = brightness_of(values, image.greyscale)
    darkest, brightest = brightness.min(), brightness.max()
    if darkest == brightest:
        raise UnscorableError("An image is blank through its own window.")
    unsigned = np.dtype(f"u{pixels.itemsize}")
    table = np.zeros(2 ** (8 * pixels.itemsize), np.uint8)
    table[values.view(unsigned)] = (brightness - darkest) / (brightest - darkest) * 255 + _SLACK
    return np.asarray(cv2.LUT(pixels.view(unsigned), table), np.uint8)
