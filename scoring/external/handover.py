"""Writes the folder that a command is given: images, and a manifest without labels."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from pydicom.uid import ExplicitVRLittleEndian

from cases.imaging.errors import ImageError
from cases.imaging.facts import MOVES, Hanging
from cases.imaging.greyscale import render
from cases.imaging.hanging import hang
from cases.imaging.relabelling import relabel
from cases.imaging.stored import load_stored
from scoring.contract import (
    CaseFailure,
    CaseInput,
    ImageInput,
    ScoringCancelledError,
)


@dataclass(frozen=True)
class SentImage:
    case: str
    id: str
    # The stored size, and how the file was turned from it.
    rows: int
    columns: int
    turned: Hanging


@dataclass
class Batch:
    """What the names in the manifest stand for."""

    cases: dict[str, CaseInput] = field(default_factory=dict)
    images: dict[str, SentImage] = field(default_factory=dict)
    failures: list[CaseFailure] = field(default_factory=list)


def write_batch(
    cases: Sequence[CaseInput], folder: Path, image_format: str, cancelled: Callable[[], bool]
) -> Batch:
    # A sample is often drawn or numbered stratum by stratum. So cases get random names, and
    # are listed and written (files have times) in the order of those names.
    named = {f"case{secrets.token_hex(8)}": case for case in cases}
    batch, manifest = Batch(), []
    suffix = "png" if image_format == "png" else "dcm"
    for name, case in sorted(named.items()):
        if cancelled():
            raise ScoringCancelledError
        images = sorted(case.images, key=lambda image: (image.side, image.view))
        try:
            written = [
                _write_image(image, name, folder / f"{name}_{number}.{suffix}")
                for number, image in enumerate(images, start=1)
            ]
        except ImageError as error:
            batch.failures.append(CaseFailure(case.id, str(error)))
            continue
        if not written:
            batch.failures.append(CaseFailure(case.id, "The exam has no image to score."))
            continue
        batch.cases[name] = case
        batch.images |= {entry["image"]: sent for entry, sent in written}
        manifest.append({"case": name, "age": case.age, "images": [entry for entry, _ in written]})
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "cases": manifest}, indent=1))
    return batch


def _write_image(image: ImageInput, case: str, path: Path) -> tuple[dict[str, Any], SentImage]:
    stored = load_stored(image.load())
    if path.suffix == ".png":
        turned, to_hang = image.hanging, Hanging()
        picture = render(stored.pixels, stored.greyscale) * 65535 + 0.5
        hung = hang(picture, turned).astype(np.uint16, order="C")
        # Compressing would take longer than most models do.
        path.write_bytes(imagecodecs.png_encode(hung, level=0, filter=imagecodecs.PNG.FILTER.NONE))
    else:
        turned, to_hang = Hanging(), image.hanging
        relabel(stored.dataset, image.side, image.view, image.hanging)
        # Few programs can decode the store's HTJ2K.
        stored.dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        vr = "OB" if stored.pixels.itemsize == 1 else "OW"
        stored.dataset.add_new("PixelData", vr, stored.pixels.tobytes())
        stored.dataset.save_as(path, enforce_file_format=True)
    size = stored.pixels.shape
    order = -1 if turned.transpose else 1
    rows, columns = size[::order]
    entry = {
        "image": path.stem,
        "file": path.name,
        "side": image.side,
        "view": image.view,
        "rows": rows,
        "columns": columns,
        "spacing_mm": image.spacing and [image.spacing.row, image.spacing.column][::order],
        "to_hang": {key: getattr(to_hang, key) for key in MOVES},
    }
    return entry, SentImage(case, image.id, size[0], size[1], turned)
