"""From a stored image to the 8-bit picture that a network starts from."""

import numpy as np
from numpy.typing import NDArray

from cases.imaging.greyscale import render
from cases.imaging.stored import StoredImage
from scoring.networks.model import UnscorableError

Picture = NDArray[np.uint8]


def eight_bits(image: StoredImage) -> Picture:
    """Through the first VOI, tissue bright, from darkest to brightest on 0..255, truncated.

    The arithmetic is done once for each stored value, not once for each pixel.
    """
    pixels = image.pixels
    low, high = int(pixels.min()), int(pixels.max())
    values = np.arange(low, high + 1).astype(pixels.dtype)
    brightness = render(values, image.greyscale).astype(np.float64)
    darkest, brightest = brightness.min(), brightness.max()
    if darkest == brightest:
        raise UnscorableError("An image is blank through its own window.")
    unsigned = np.dtype(f"u{pixels.itemsize}")
    table = np.zeros(2 ** (8 * pixels.itemsize), np.uint8)
    table[values.view(unsigned)] = (brightness - darkest) / (brightest - darkest) * 255
    return table[pixels.view(unsigned)]
