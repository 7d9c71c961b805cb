"""From stored pixels to the network's input, and boxes there and back."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from cases.imaging.facts import Box, Hanging, Side
from cases.imaging.hanging import box_to_hung, box_to_stored, breast_box, hang
from cases.imaging.stored import StoredImage, load_stored
from scoring.contract import ImageInput
from scoring.networks.pixels import Picture, eight_bits

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Frame:
    """Where a picture lies in its stored image. A place is centre x, centre y, width, height."""

    turn: Hanging
    # Of the stored image.
    rows: int
    columns: int
    # In the turned image.
    crop: Box
    # Picture pixels for each stored one.
    scale: float

    def place_of(self, box: Box) -> Floats:
        box = box_to_hung(box, self.turn, rows=self.rows, columns=self.columns)
        x, y = box.x - self.crop.x + box.width / 2, box.y - self.crop.y + box.height / 2
        return np.array([x, y, box.width, box.height], np.float32) * np.float32(self.scale)

    def box_of(self, place: Floats) -> Box:
        """In stored pixels, and never beyond the image."""
        x, y, width, height = (float(value) / self.scale for value in place)
        left, width = _span(x, width, self.crop.width)
        top, height = _span(y, height, self.crop.height)
        box = Box(self.crop.x + left, self.crop.y + top, width, height)
        return box_to_stored(box, self.turn, rows=self.rows, columns=self.columns)


def _span(centre: float, length: float, limit: int) -> tuple[int, int]:
    start = min(max(round(centre - length / 2), 0), limit - 1)
    return start, max(min(round(centre + length / 2), limit) - start, 1)


def picture_of(image: ImageInput, shape: tuple[int, int]) -> tuple[Picture, Frame]:
    return fitted(load_stored(image.load()), image.hanging, image.side, shape)


def fitted(
    stored: StoredImage, hanging: Hanging, side: Side, shape: tuple[int, int]
) -> tuple[Picture, Frame]:
    """The breast alone, hung as a left one and fitted into the top left corner."""
    turn = replace(hanging, flip_x=hanging.flip_x != (side == "R"))
    turned = hang(stored.pixels, turn)
    crop = breast_box(turned, stored.greyscale)
    breast = turned[crop.y : crop.y + crop.height, crop.x : crop.x + crop.width]
    scale = min(shape[0] / crop.height, shape[1] / crop.width)
    width, height = max(round(scale * crop.width), 1), max(round(scale * crop.height), 1)
    picture = np.zeros(shape, np.uint8)
    picture[:height, :width] = cv2.resize(
        eight_bits(replace(stored, pixels=np.ascontiguousarray(breast))),
        (width, height),
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )
    rows, columns = stored.pixels.shape
    return picture, Frame(turn, rows, columns, crop, scale)


def augmented(picture: Picture, places: Floats, rng: np.random.Generator) -> tuple[Picture, Floats]:
    """Flipped, turned, zoomed, shifted and with another contrast. Lesions move with it."""
    size = np.array(picture.shape[::-1])
    angle, zoom = rng.uniform(-0.25, 0.25), np.exp(rng.uniform(-0.25, 0.15))
    cos, sin = np.cos(angle), np.sin(angle)
    linear = zoom * np.array([[cos, -sin], [sin, cos]]) * rng.choice([-1, 1], 2)
    shift = size / 2 - linear @ (size / 2) + rng.uniform(-0.03, 0.03, 2) * size
    gamma, gain = np.exp(rng.uniform(-0.25, 0.25)), rng.uniform(0.85, 1)
    centres = places[:, :2] @ linear.T + shift
    if ((centres < 0) | (centres >= size)).any():
        # A cancer that has left the picture would teach that healthy tissue is one.
        linear, shift, centres, zoom = np.eye(2), np.zeros(2), places[:, :2], 1.0
    # OpenCV counts from the centre of the first pixel, and places from its corner.
    matrix = np.c_[linear, shift + linear.sum(axis=1) / 2 - 0.5]
    moved = cv2.warpAffine(picture, matrix, (int(size[0]), int(size[1])))
    shades = 255 * gain * np.linspace(0, 1, 256) ** gamma
    return shades.round().astype(np.uint8)[moved], np.c_[centres, zoom * places[:, 2:]].astype(
        np.float32
    )
