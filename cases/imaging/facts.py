"""What is known about one image, as plain values that need neither its pixels nor pydicom."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["L", "R"]
View = Literal["CC", "MLO", "ML", "LM", "LMO", "XCCL", "XCCM", "FB", "SIO", "ISO"]
# A standard image fills one of the four slots; one that is set aside is not shown to readers.
Role = Literal["standard", "extra", "aside"]
# The fields of a `Hanging` that move pixels, in the order in which they apply.
MOVES = ("transpose", "flip_x", "flip_y")


@dataclass(frozen=True)
class Hanging:
    """How stored pixels reach the screen: swap the axes first, then mirror.

    Afterwards a right breast has its chest wall at the right edge and a left breast at the
    left edge, with the axilla (MLO) or the lateral side (CC) at the top.
    """

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False
    basis: Literal["header", "pixels", "person"] = "header"


@dataclass(frozen=True)
class Spacing:
    """Millimetres in the breast between stored rows and between stored columns."""

    row: float
    column: float
    basis: Literal["calibrated", "magnification", "detector"]


@dataclass(frozen=True)
class Window:
    """A VOI window on rescaled values (PS3.3 C.11.2.1.2)."""

    centre: float
    width: float
    function: Literal["linear", "linear_exact", "sigmoid"]
    label: str


@dataclass(frozen=True)
class VoiTable:
    """A VOI lookup table on rescaled values (PS3.3 C.11.2.1.1), clamped at both ends."""

    first: int
    bits: int
    values: tuple[int, ...]
    label: str


@dataclass(frozen=True)
class GreyScale:
    """From stored value to brightness: rescale, one VOI, invert, then padding in black."""

    slope: float
    intercept: float
    inverted: bool
    # Lowest and highest stored value that is padding.
    padding: tuple[int, int] | None
    # Alternatives, never empty; the first is the default.
    vois: tuple[Window | VoiTable, ...]

    @property
    def high_is_dark(self) -> bool:
        """Whether the air has the highest stored values."""
        return self.inverted != (self.slope < 0)


@dataclass(frozen=True)
class Box:
    """A rectangle in stored-pixel coordinates; x counts columns and y counts rows."""

    x: int
    y: int
    width: int
    height: int
