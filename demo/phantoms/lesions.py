"""Masses and calcifications, added to a drawn breast."""

import numpy as np

from cases.imaging.facts import Box
from demo.phantoms.anatomy import Breast, Floats, Size, position
from demo.phantoms.plan import Lesion, View, Woman, seed_from
from demo.phantoms.textures import SHEET_MM, look_up, sheets


def add_lesion(
    image: Floats, lesion: Lesion, breast: Breast, pixel_mm: float, grown: float
) -> None:
    """Paint it in place; `grown` is its share of its final size."""
    rng = np.random.default_rng(seed_from(lesion.seed, breast.view))
    radius = grown * lesion.diameter_mm / 2
    centre_x, centre_y = breast.locate(lesion)
    x = (np.arange(image.shape[1]) + 0.5) * pixel_mm - centre_x
    y = (np.arange(image.shape[0]) + 0.5) * pixel_mm - centre_y
    near = np.ix_(np.abs(y) < 3.5 * radius + 2, np.abs(x) < 3.5 * radius + 2)
    x, y = x[near[1]], y[near[0]]
    # A lesion is seldom seen equally well in both views.
    strength = (0.25 + 0.75 * lesion.conspicuity) * rng.uniform(0.8, 1.15)
    if lesion.kind.endswith("mass"):
        # Tissue in front and behind roughens the outline and shows through the body.
        one, other = (
            look_up(sheets(pixel_mm).mottle, 0.6 * x + u, 0.6 * y + v)
            for u, v in rng.uniform(0, SHEET_MM, (2, 2))
        )
        rough = 0.008 if lesion.kind == "circumscribed mass" else 0.025
        shadow = _mass(rng, lesion, x / radius + rough * one, y / radius + rough * other)
        shadow *= 0.6 * np.sqrt(grown) * (1 + 0.07 * (one - other))
    elif lesion.kind == "coarse calcification":
        shadow, strength = _lump(rng, x / radius, y / radius, 0.06, pixel_mm / radius), 0.85
    else:
        shadow = _cluster(rng, lesion, x, y, pixel_mm, grown)
    # Like a vendor's processing, this leaves less contrast where the tissue is bright already.
    under = image[near]
    image[near] = under + (1.05 - under) * np.minimum(strength * shadow, 0.9) * (under > 0)


def box_of(woman: Woman, lesion: Lesion, view: View, size: Size) -> Box:
    """In the stored pixels of her newest exam."""
    centre = position(woman, woman.exams[0], lesion.side, view).locate(lesion)
    x, y = (one / size.pixel_mm for one in centre)
    x = x if lesion.side == "L" else size.columns - x
    reach = 0.65 * lesion.diameter_mm / size.pixel_mm
    left, right = (min(max(round(x + step), 0), size.columns) for step in (-reach, reach))
    top, bottom = (min(max(round(y + step), 0), size.rows) for step in (-reach, reach))
    return Box(left, top, right - left, bottom - top)


def _lump(rng: np.random.Generator, x: Floats, y: Floats, rough: float, haze: float) -> Floats:
    """The shadow of a lobed ball of radius 1."""
    angle = np.arctan2(y, x)
    edge = 1 + 0.1 * np.cos(2 * angle + rng.uniform(0, 7))
    for lobes in range(3, 10):
        edge += rough * rng.normal() * 3 / lobes * np.cos(lobes * angle + rng.uniform(0, 7))
    # The lobes fade towards the middle, where they would otherwise meet in a star.
    distance = np.hypot(x, y)
    distance = distance / (1 + (np.maximum(edge, 0.5) - 1) * np.minimum(distance, 1))
    body = 1 - 0.45 * np.minimum(distance, 1) ** 2
    return np.asarray(body * 0.5 * (1 + np.tanh((1 - distance) / haze)))


def _mass(rng: np.random.Generator, lesion: Lesion, x: Floats, y: Floats) -> Floats:
    if lesion.kind == "circumscribed mass":
        return 0.62 * _lump(rng, x, y, rough=0.025, haze=0.06)
    if lesion.kind == "indistinct mass":
        return 0.9 * _lump(rng, x, y, rough=0.08, haze=0.3)
    core = _lump(rng, 1.1 * x, 1.1 * y, rough=0.13, haze=0.22)
    spicules = np.zeros_like(core)
    for angle in rng.uniform(0, 2 * np.pi, 32):
        length, bend, shift = rng.uniform(1.5, 3.4), rng.normal(0, 0.07), rng.normal(0, 0.3)
        out, off = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        taper = np.clip(1 - out / length, 0, 1) * np.clip(out, 0, 1)
        width = 0.035 + rng.uniform(0.02, 0.16) * taper**2
        spicules += taper * np.exp(-np.minimum(((off - shift - bend * out**2) / width) ** 2, 30))
    return np.asarray(core + 0.6 * np.tanh(spicules) * (1 - core))


def _cluster(
    rng: np.random.Generator, lesion: Lesion, x: Floats, y: Floats, pixel_mm: float, grown: float
) -> Floats:
    """Malignant specks are many, uneven and strung along a duct; benign ones few and round."""
    pleomorphic = lesion.kind == "pleomorphic calcifications"
    count = int((14 + 26 * lesion.conspicuity) if pleomorphic else (5 + 6 * lesion.conspicuity))
    radius = lesion.diameter_mm / 2
    shadow = 0.16 * np.exp(-(x**2 + y**2) / (grown * radius) ** 2) * pleomorphic
    for _ in range(int(count * grown**2)):
        place = np.sqrt(rng.random()) * radius * np.exp(2j * np.pi * rng.random())
        dx, dy = x - place.real, y - place.imag * (0.65 if pleomorphic else 0.9)
        width = rng.uniform(0.07, 0.16) if pleomorphic else rng.uniform(0.13, 0.2)
        length = width * (rng.uniform(1, 3) if pleomorphic else 1)
        # Small phantoms keep a speck's contrast, where a real detector that coarse would lose it.
        width, length = max(width, 0.5 * pixel_mm), max(length, 0.5 * pixel_mm)
        angle = rng.normal(0, 0.9)
        u, v = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
        speck = np.exp(-0.5 * np.minimum((u / length) ** 2 + (v / width) ** 2, 60))
        shadow = np.maximum(shadow, rng.uniform(0.55, 1.2) * speck)
    return np.asarray(shadow)
