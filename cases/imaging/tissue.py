"""Where the breast is, found on a small sample of the pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cases.imaging.facts import GreyScale

Pixels = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

RIM = 0.04  # of each side: the band in which a film's bright edges lie
SMALLEST_BREAST = 0.02  # of the image's area


@dataclass(frozen=True)
class Tissue:
    """Masks over every `step`th row and column."""

    step: int
    sample: Pixels
    # All that is not air, markers and film edges too.
    solid: Mask
    # The thickest connected part of that inside the rim; empty if it is too small for a breast.
    breast: Mask
    rim: tuple[int, int]


def find_tissue(
    pixels: Pixels, greyscale: GreyScale, *, above: float = 0.002, samples: int = 160
) -> Tissue:
    """Tell tissue from air, at a level at least `above` of the way from air to the brightest.

    This works on stored values, since a window may hide the skin line, and on at most
    `samples` of them along the longer side.
    """
    step = -(-max(pixels.shape) // samples)
    sample = np.ascontiguousarray(pixels[::step, ::step])
    level = sample.astype(np.float32)
    if greyscale.high_is_dark:
        level = -level
    if greyscale.padding:
        low, high = greyscale.padding
        padding = (sample >= low) & (sample <= high)
        level[padding] = level.min()
    rows, columns = (round(RIM * size) for size in sample.shape)
    inside = np.s_[rows : sample.shape[0] - rows, columns : sample.shape[1] - columns]

    ranked = np.sort(level[inside], axis=None)
    darkest, dark, brightest = (ranked[int(share * ranked.size)] for share in (0.02, 0.15, 0.995))
    span = brightest - darkest
    # Where air is noisy, as on film, four times this spread clears the noise.
    noise = min(4 * (dark - darkest), 0.05 * span)
    solid = level > darkest + max(noise, above * span)

    inner = np.zeros_like(solid)
    inner[inside] = solid[inside]
    breast = connected(inner, _thickest(inner))
    if breast.mean() < SMALLEST_BREAST:
        breast[:] = False
    return Tissue(step, sample, solid, breast, (rows, columns))


def connected(mask: Mask, seeds: Mask) -> Mask:
    """The parts of `mask` that touch a seed, flooded run by run along rows and columns."""
    runs = (_number_runs(mask), _number_runs(mask.T).T)
    reached: Mask = seeds & mask
    while True:
        before = np.count_nonzero(reached)
        for run in runs:
            wet = np.zeros(mask.size + 1, bool)
            wet[run[reached]] = True
            reached = wet[run]
        if np.count_nonzero(reached) == before:
            return reached


def _number_runs(mask: Mask) -> NDArray[np.intp]:
    starts = mask.copy()
    starts[:, 1:] &= ~mask[:, :-1]
    return starts.cumsum().reshape(mask.shape) * mask


def _thickest(mask: Mask) -> Mask:
    """The fullest square, of a size that no marker or film edge can fill."""
    size = max(1, min(mask.shape) // 4)
    sums = np.zeros((mask.shape[0] + 1, mask.shape[1] + 1), np.intp)
    sums[1:, 1:] = mask.cumsum(0).cumsum(1)
    filled = sums[size:, size:] - sums[:-size, size:] - sums[size:, :-size] + sums[:-size, :-size]
    y, x = np.unravel_index(filled.argmax(), filled.shape)
    square = np.zeros_like(mask)
    square[y : y + size, x : x + size] = True
    return square
