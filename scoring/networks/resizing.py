"""OpenCV's INTER_LINEAR for 8-bit pictures, on any device.

PyTorch's own bilinear resize rounds differently, by one grey level in about a tenth of the pixels.
This follows OpenCV's fixed-point arithmetic, so that a GPU sees the pixels that a CPU sees.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_ONE = 1 << 11


def taps(source: int, target: int, *, vertical: bool) -> NDArray[np.int32]:
    """Four rows: for each target pixel, its two source pixels and their weights."""
    centres = ((np.arange(target) + 0.5) * (1 / (target / source)) - 0.5).astype(np.float32)
    first = np.floor(centres)
    fraction = centres - first
    if not vertical:
        fraction[(first < 0) | (first >= source - 1)] = 0
    places = np.clip([first, first + 1], 0, source - 1)
    return np.vstack([places, np.rint([(1 - fraction) * _ONE, fraction * _ONE])]).astype(np.int32)


def interpolate(picture: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """`down` and `across` are `taps` on the picture's device."""
    wide = (picture[:, across[0]] * across[2] + picture[:, across[1]] * across[3]) >> 4
    upper, lower = ((wide[down[tap]] * down[tap + 2, :, None]) >> 16 for tap in (0, 1))
    return ((upper + lower + 2) >> 2).to(torch.uint8)
