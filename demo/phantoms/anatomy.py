"""The shape of one compressed breast, and where a lesion falls in it.

All is in millimetres, drawn as a left breast hangs: x runs from the chest wall towards the
nipple and y runs down from the axilla. A right breast is mirrored last.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from cases.imaging.facts import Side
from demo.phantoms.plan import Exam, Lesion, View, Woman, seed_from

Floats = NDArray[np.floating]

# The detector's height: 3328 pixels of 0.07 mm.
FIELD_MM = 232.96


class Size(NamedTuple):
    columns: int
    rows: int

    @property
    def pixel_mm(self) -> float:
        return FIELD_MM / self.rows


SMALL = Size(columns=400, rows=520)
FULL = Size(columns=2560, rows=3328)


@dataclass(frozen=True)
class Breast:
    view: View
    # Points (x, y) that the skin passes through, from the top to the bottom.
    outline: Floats
    nipple: tuple[float, float]
    # Radians by which the line from the nipple to the chest wall rises.
    tilt: float
    # The muscle's width at the top edge and the height at which it ends; MLO only.
    pectoral: tuple[float, float]

    def skin(self) -> tuple[Floats, Floats]:
        """Close points along the skin, and the unit normal into the breast at each."""
        along = np.r_[0, np.cumsum(np.hypot(*np.diff(self.outline, axis=0).T))]
        curve = CubicSpline(along, self.outline, bc_type="natural")
        steps = np.linspace(0, along[-1], 110)
        dx, dy = curve(steps, 1).T
        return curve(steps), np.c_[-dy, dx] / np.hypot(dx, dy)[:, None]

    def locate(self, lesion: Lesion) -> tuple[float, float]:
        """Both views put a lesion equally far behind the nipple, as radiologists expect."""
        behind = lesion.depth * self.nipple[0]
        oblique = (lesion.lateral + lesion.superior) / np.sqrt(2)
        up = (lesion.lateral if self.view == "CC" else oblique) * 40 * lesion.depth
        cos, sin = np.cos(self.tilt), np.sin(self.tilt)
        return self.nipple[0] - behind * cos + up * sin, self.nipple[1] - behind * sin - up * cos


def position(woman: Woman, exam: Exam, side: Side, view: View) -> Breast:
    """Her build is the same in every image; the radiographer's positioning differs a little."""
    build = np.random.default_rng(seed_from(woman.seed, "build"))
    bulk, fullness, muscle, droop = build.random(4)
    today = np.random.default_rng(seed_from(woman.seed, exam.id, side, view))
    reach = 82 + 42 * bulk - 3 * woman.density + today.normal(0, 1.5)
    if view == "CC":
        level, half = FIELD_MM / 2 + today.normal(0, 2.5), 70 + 24 * bulk + 8 * droop
        forward = np.array([-0.2, 0.0, 0.3, 0.6, 0.84, 0.965])
        pointed = np.array([1.12, 1.0, 0.84, 0.63, 0.38, 0.15])
        rounded = np.array([1.03, 1.0, 0.92, 0.76, 0.51, 0.24])
        across = half * (pointed + fullness * (rounded - pointed))
        x = reach * np.r_[forward, 1, forward[::-1]]
        y = level + np.r_[-1.04 * across, 0, 0.94 * across[::-1]]
        tilt, pectoral = 0.0, (0.0, 0.0)
    else:
        level = 128 + 14 * bulk + 12 * droop + today.normal(0, 2.5)
        width = 34 + 14 * muscle + 8 * bulk + today.normal(0, 2)
        top, below = width + 10 + 6 * bulk, 54 + 12 * bulk - 10 * droop
        upper = top + (reach - top) * np.array([-0.08, 0.06, 0.24 + 0.12 * fullness, 0.76, 0.98])
        lower = reach * np.array([0.91, 0.68, 0.42])
        x = np.r_[upper, reach, lower, 21, 12, 6, -14]
        heights = level * np.array([-0.1, 0.16, 0.42, 0.72, 0.91, 1])
        fold = level + below
        y = np.r_[heights, level + below * np.array([0.42, 0.8, 0.96]), fold + 2, fold + 9]
        y = np.r_[y, fold + 23, fold + 60]
        tilt, pectoral = 0.3, (width, level * (0.95 + 0.15 * muscle) + today.normal(0, 4))
    wobble = today.normal(0, 0.4, (len(x), 2)) * (x != reach)[:, None]
    return Breast(view, np.c_[x, y] + wobble, (reach, level), tilt, pectoral)
