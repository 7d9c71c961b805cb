"""Deciding how an image hangs: from Patient Orientation, or else from the breast's shape."""

import re

import numpy as np
from pydicom import Dataset

from cases.imaging.attributes import terms
from cases.imaging.facts import GreyScale, Hanging, Side, View
from cases.imaging.hanging import hang
from cases.imaging.tissue import Mask, Pixels, Tissue, connected, find_tissue

_FROM_ABOVE_OR_BELOW = ("CC", "XCCL", "XCCM", "FB")


def read_orientation(dataset: Dataset) -> tuple[str, str] | None:
    """The patient's directions rightwards and downwards, if they can be a mammogram's: one
    runs between chest wall and nipple and the other does not. The main letter comes first."""
    directions = terms(dataset, "PatientOrientation")
    if len(directions) != 2 or not all(re.fullmatch("[APLRHF]{1,3}", d) for d in directions):
        return None
    across, down = directions
    return (across, down) if (across[0] in "AP") != (down[0] in "AP") else None


def hanging_from_orientation(orientation: tuple[str, str], side: Side, view: View) -> Hanging:
    transpose = orientation[0][0] not in "AP"
    across, down = reversed(orientation) if transpose else orientation
    # Medial goes down on a CC, feet on the others; either stands in where the other is absent.
    medial, lateral = ("L", "R") if side == "R" else ("R", "L")
    axes = [(medial, lateral), ("F", "H")]
    if view not in _FROM_ABOVE_OR_BELOW:
        axes.reverse()
    upward = next(top in down for bottom, top in axes if bottom in down or top in down)
    return Hanging(transpose, across[0] != ("P" if side == "R" else "A"), upward, "header")


def guess_hanging(pixels: Pixels, greyscale: GreyScale, side: Side, view: View) -> Hanging:
    """Find the chest wall, then which end is up. With no breast to see, leave the image be."""
    # A level well above air keeps fog on a film from joining the breast to the film's edges.
    tissue = find_tissue(pixels, greyscale, above=0.08)
    if not tissue.breast.any():
        return Hanging(basis="pixels")
    breast = _without_padding(tissue)
    transpose = _stands_on_top_or_bottom(breast)
    lean = _lean(breast.T if transpose else breast)
    if abs(lean) < 0.025:
        return Hanging(basis="pixels")
    flip_x = (lean > 0) != (side == "R")

    # A chest wall on the wrong side may be a mirror image or a half turn, and only the axilla
    # or the view marker tells which. An image that already faces the right way is turned
    # over only on strong evidence.
    moved = transpose or flip_x
    so_far = Hanging(transpose, flip_x)
    flip_y = None
    if view in ("MLO", "LMO"):
        flip_y = _heavier_at_bottom(hang(tissue.breast, so_far), 0.15, times=1.5 if moved else 3)
    if flip_y is None and moved:
        flip_y = _heavier_at_bottom(hang(_markers(pixels, greyscale), so_far), 0.4, times=4)
    if flip_y is None:
        # With no evidence: a film scanned from behind, or an image given a quarter turn.
        flip_y = transpose and not flip_x
    return Hanging(transpose, flip_x, flip_y, "pixels")


def faces_away(pixels: Pixels, greyscale: GreyScale, side: Side, hanging: Hanging) -> bool:
    """Whether, hung so, the breast plainly stands on another edge than the chest wall's."""
    tissue = find_tissue(pixels, greyscale, above=0.08, samples=64)
    rows, columns = tissue.rim
    height, width = tissue.breast.shape
    breast = hang(tissue.breast[rows : height - rows, columns : width - columns], hanging)
    breast = breast[:, ::-1] if side == "R" else breast
    wall, *others = (edge.mean() for edge in (breast[:, 0], breast[:, -1], breast[0], breast[-1]))
    return bool(max(others) > 0.25 and max(others) > 2 * wall)


def _lean(mask: Mask) -> float:
    """How far right of the middle the mask's weight lies, as a share of the width."""
    return float(np.average(np.linspace(-0.5, 0.5, mask.shape[1]), weights=mask.sum(axis=0)))


def _without_padding(tissue: Tissue) -> Mask:
    """The breast inside the rim, less any air behind its chest wall: a film may be centred."""
    (rows, columns), (height, width) = tissue.rim, tissue.breast.shape
    breast = tissue.breast[rows : height - rows, columns : width - columns]
    for _ in range(2):
        first, last = np.flatnonzero(breast.any(axis=0))[[0, -1]]
        if first > 0 and last < breast.shape[1] - 1:
            # A chest wall is straight, so it is nearly as long at its edge as further in.
            inset = (last - first) // 16
            left, right = breast[:, first + inset].sum(), breast[:, last - inset].sum()
            if max(left, right) > 1.5 * min(left, right):
                breast = (
                    breast[:, first + inset :] if left > right else breast[:, : last - inset + 1]
                )
        breast = breast.T
    return breast


def _stands_on_top_or_bottom(breast: Mask) -> bool:
    along_rows = max(breast[0].sum(), breast[-1].sum())
    along_columns = max(breast[:, 0].sum(), breast[:, -1].sum())
    return bool(along_rows > along_columns and abs(_lean(breast.T)) > abs(_lean(breast)))


def _markers(pixels: Pixels, greyscale: GreyScale) -> Mask:
    """What is bright and lies free in the air. View markers go on the axilla's side."""
    # A finer sample than usual, for the thin strokes of lettering.
    tissue = find_tissue(pixels, greyscale, above=0.02, samples=480)
    bright = find_tissue(pixels, greyscale, above=0.3, samples=480).solid
    rows, columns = tissue.rim
    attached = tissue.breast.copy()
    # Film edges are long; a marker that is cut off by the image's border is not.
    for axis, rim in enumerate((columns, rows)):
        long = tissue.solid.mean(axis=axis, keepdims=True) > 0.4
        long.flat[rim + 1 : long.size - rim - 1] = False
        attached |= long
    markers: Mask = bright & ~connected(tissue.solid, attached)
    return markers


def _heavier_at_bottom(mask: Mask, share: float, *, times: float) -> bool | None:
    """Compare the mask's two ends; None if neither has `times` as much as the other."""
    band = max(1, round(share * mask.shape[0]))
    top, bottom = np.count_nonzero(mask[:band]), np.count_nonzero(mask[-band:])
    specks = mask.size / 5000
    if max(top, bottom) <= times * min(top, bottom) + specks:
        return None
    return bool(bottom > top)
