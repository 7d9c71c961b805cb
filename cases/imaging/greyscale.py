"""From stored values to brightness (PS3.3 C.11)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from cases.imaging.attributes import items, number, numbers, term, terms, values
from cases.imaging.errors import ImageError
from cases.imaging.facts import GreyScale, VoiTable, Window
from cases.imaging.tissue import Pixels, find_tissue

AUTOMATIC = "Automatic (the file has no window)"

# An explanation is free text and readers see labels, so only these pass.
_WORDS = ("Normal", "Harder", "Softer", "Hard", "Soft", "Standard", "Low", "Medium", "High")
_LABELS = {label.upper(): label for label in (*_WORDS, AUTOMATIC)}
_FUNCTIONS: dict[str, Literal["linear_exact", "sigmoid"]] = {
    "LINEAR_EXACT": "linear_exact",
    "SIGMOID": "sigmoid",
}


def read_greyscale(dataset: Dataset, pixels: Pixels) -> GreyScale:
    """The file's tables, then its windows; with neither, a window that spans the tissue."""
    signed = pixels.dtype.kind == "i"
    slope = number(dataset, "RescaleSlope") or 1.0
    intercept = number(dataset, "RescaleIntercept") or 0.0
    tables = _read_tables(dataset, "VOILUTSequence", signed=signed or intercept < 0 or slope < 0)
    greyscale = GreyScale(
        slope=slope,
        intercept=intercept,
        # Both attributes describe the same inversion.
        inverted=term(dataset, "PhotometricInterpretation") == "MONOCHROME1"
        or term(dataset, "PresentationLUTShape") == "INVERSE",
        padding=_read_padding(dataset, signed=signed),
        vois=(*tables, *_read_windows(dataset, taken={table.label for table in tables})),
    )
    if greyscale.vois:
        return greyscale
    return replace(greyscale, vois=(_percentile_window(pixels, greyscale),))


def apply_modality_table(dataset: Dataset, pixels: Pixels, bits: int) -> tuple[Pixels, int]:
    """Put the pixels through a Modality LUT, if there is one, and make the header fit them."""
    if not dataset.get("ModalityLUTSequence"):
        return pixels, bits
    tables = _read_tables(dataset, "ModalityLUTSequence", signed=pixels.dtype.kind == "i")
    if len(tables) != 1:
        raise ImageError("The image's Modality LUT is damaged. Export it again.")
    table = tables[0]
    # The table takes the place of any rescale, and may give tissue the value of padding.
    for keyword in ("RescaleSlope", "RescaleIntercept", "PixelPaddingValue"):
        dataset.pop(keyword, None)
    entries = np.clip(pixels.astype(np.int32) - table.first, 0, len(table.values) - 1)
    return np.array(table.values, "u1" if table.bits == 8 else "u2")[entries], table.bits


def render(pixels: Pixels, greyscale: GreyScale, voi: int = 0) -> NDArray[np.float32]:
    """Brightness from 0 to 1, through the VOI at that place in `greyscale.vois`."""
    unsigned = np.dtype(f"u{pixels.itemsize}")
    stored = np.arange(2 ** (8 * pixels.itemsize), dtype=unsigned).view(pixels.dtype)
    table = brightness_of(stored, greyscale, voi).astype(np.float32)
    picture: NDArray[np.float32] = table[pixels.view(unsigned)]
    return picture


def brightness_of(stored: Pixels, greyscale: GreyScale, voi: int = 0) -> NDArray[np.float64]:
    """As `render`, in full precision, for a table of stored values."""
    brightness = _apply(greyscale.vois[voi], stored * float(greyscale.slope) + greyscale.intercept)
    if greyscale.inverted:
        brightness = 1 - brightness
    if greyscale.padding:
        low, high = greyscale.padding
        brightness[(stored >= low) & (stored <= high)] = 0
    return brightness


def _apply(voi: Window | VoiTable, x: NDArray[Any]) -> NDArray[Any]:
    y: NDArray[Any]
    if isinstance(voi, VoiTable):
        entries = np.clip(np.floor(x) - voi.first, 0, len(voi.values) - 1).astype(np.intp)
        y = np.array(voi.values)[entries] / (2**voi.bits - 1)
    elif voi.function == "sigmoid":
        # The standard's 1 / (1 + exp(-4 (x - c) / w)), in a form that cannot overflow.
        y = 0.5 + 0.5 * np.tanh(2 * (x - voi.centre) / voi.width)
    elif voi.function == "linear_exact":
        y = (x - voi.centre) / voi.width + 0.5
    elif voi.width > 1:
        y = (x - (voi.centre - 0.5)) / (voi.width - 1) + 0.5
    else:
        y = (x > voi.centre - 0.5).astype(float)
    return y.clip(0, 1)


def _as_16_bits(value: float, *, signed: bool) -> int:
    """Writers confuse US and SS, so take the bits and give them the sign that they must have."""
    bits = int(value) & 0xFFFF
    return bits - 0x10000 if signed and bits >= 0x8000 else bits


def _read_padding(dataset: Dataset, *, signed: bool) -> tuple[int, int] | None:
    value = number(dataset, "PixelPaddingValue")
    if value is None:
        return None
    limit = number(dataset, "PixelPaddingRangeLimit")
    ends = [_as_16_bits(end, signed=signed) for end in (value, limit) if end is not None]
    return min(ends), max(ends)


def _read_tables(dataset: Dataset, sequence: str, *, signed: bool) -> list[VoiTable]:
    tables: list[VoiTable] = []
    for item in items(dataset, sequence):
        descriptor, data = numbers(item, "LUTDescriptor"), values(item, "LUTData")
        if len(descriptor) != 3 or not data:
            continue
        count = _as_16_bits(descriptor[0], signed=False) or 0x10000
        if isinstance(data[0], bytes):
            word = ">u2" if dataset.original_encoding[1] is False else "<u2"
            packed = descriptor[2] <= 8 and len(data[0]) < 2 * count
            data = np.frombuffer(data[0], "u1" if packed else word).tolist()
        entries = tuple(data[:count])
        if len(entries) < count or min(entries) < 0:
            continue
        tables.append(
            VoiTable(
                first=_as_16_bits(descriptor[1], signed=signed),
                bits=min(max(int(descriptor[2]), max(entries).bit_length(), 8), 16),
                values=entries,
                label=_LABELS.get(term(item, "LUTExplanation"), f"Table {len(tables) + 1}"),
            )
        )
    return tables


def _read_windows(dataset: Dataset, *, taken: set[str]) -> list[Window]:
    function = _FUNCTIONS.get(term(dataset, "VOILUTFunction"))
    explanations = dict(enumerate(terms(dataset, "WindowCenterWidthExplanation")))
    pairs = zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False)
    windows: list[Window] = []
    for index, (centre, width) in enumerate(pairs):
        if width <= 0 or (function is None and width < 1):
            continue
        explanation = explanations.get(index, "").removesuffix(" WINDOW")
        label = _LABELS.get(explanation, f"Window {len(windows) + 1}")
        label = f"{label} window" if label in taken else label
        windows.append(Window(centre, width, function or "linear", label))
    return windows


def _percentile_window(pixels: Pixels, greyscale: GreyScale) -> Window:
    tissue = find_tissue(pixels, greyscale)
    sample = tissue.sample[tissue.breast] if tissue.breast.any() else tissue.sample
    low, high = np.percentile(sample * float(greyscale.slope) + greyscale.intercept, (0.1, 99.9))
    # The sample misses most calcifications, so leave room for them beyond the bright end.
    room = 0.05 * (high - low)
    low, high = (low - room, high) if greyscale.inverted else (low, high + room)
    centre, width = round(float(low + high + 1) / 2, 2), round(float(high - low + 1), 2)
    return Window(centre, max(width, 2.0), "linear", AUTOMATIC)
