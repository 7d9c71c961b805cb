"""Simulated exams, on which a faster way of computing is checked before it is trusted.

They are the same everywhere, so the choice does not depend on the cases being scored.
"""

from functools import partial
from itertools import product

import cv2
import numpy as np
from pydicom import uid

from cases.imaging.facts import Hanging, Side, Spacing
from cases.imaging.writing import write_stored
from scoring.contract import CaseInput, ImageInput

ROWS, COLUMNS = 1664, 1280
_SIDES: tuple[Side, ...] = ("L", "R")
_HEADER = {
    "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
    "SOPInstanceUID": "2.25.1",
    "PhotometricInterpretation": "MONOCHROME2",
    "WindowCenter": 2048.0,
    "WindowWidth": 4096.0,
}


def probe_cases() -> list[CaseInput]:
    spacing = Spacing(0.14, 0.14, "detector")
    cases = []
    for case in range(4):
        images = (
            ImageInput(
                f"{case} {side} {view}",
                side,
                view,
                Hanging(flip_x=side == "R"),
                spacing,
                partial(_breast, 4 * case + place),
            )
            for place, (side, view) in enumerate(product(_SIDES, ("CC", "MLO")))
        )
        cases.append(CaseInput(f"probe {case}", 45 + 8 * case, tuple(images)))
    return cases


def _breast(seed: int) -> bytes:
    """Half an ellipse on the left edge, with texture at three scales and one bright mass."""
    random = np.random.default_rng(seed)
    y, x = np.ogrid[-1 : 1 : ROWS * 1j, 0 : 1 : COLUMNS * 1j]  # type: ignore[misc]
    depth = 1 - (x / random.uniform(0.5, 0.9)) ** 2 - (y / random.uniform(0.6, 0.95)) ** 2
    texture = sum(
        strength * cv2.resize(random.normal(size=(ROWS // step, COLUMNS // step)), (COLUMNS, ROWS))
        for step, strength in ((64, random.uniform(0.03, 0.15)), (12, 0.05), (2, 0.015))
    )
    mass = 0.3 * np.exp(-((x - 0.25) ** 2 + (y - random.uniform(-0.3, 0.3)) ** 2) / 0.002)
    brightness = depth.clip(0) ** 0.25 * (0.5 + texture + mass)
    return write_stored(_HEADER, (brightness.clip(0, 1) * 4095).astype(np.uint16), 12)
