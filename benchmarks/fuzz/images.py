"""The importer's work on one file: DICOM in every transfer syntax, and pictures."""

import hashlib
import struct
import zlib
from pathlib import Path
from random import Random
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from benchmarks.fuzz import mutations
from benchmarks.fuzz.dicom import in_dicom
from benchmarks.fuzz.display import draw
from benchmarks.fuzz.harness import Mutant, RefusalError, Target, WrongError
from cases.imaging.display import make_display_files
from cases.imaging.stored import load_stored
from cases.importing.files import SourceFile
from cases.importing.workers import Order, prepare_file, read_heading
from tests import dicoms as _dicoms
from tests import pictures as _pictures
from tests.cases.imaging import test_codecs as _codecs

# The tests' makers have no types.
dicoms: Any = _dicoms
pictures: Any = _pictures
codecs: Any = _codecs


def dicom_seeds() -> dict[str, bytes]:
    syntaxes = dict.fromkeys((*codecs.NATIVE, *codecs.COMPRESSED), 12) | dict(codecs.LOSSY)
    seeds = {
        f"{syntax}.dcm": dicoms.dicom_bytes(syntax=syntax, bits=bits, shape=(48, 36))
        for syntax, bits in syntaxes.items()
    }
    for syntax, (encode, _) in codecs.OTHERS.items():
        frame = bytes(encode(dicoms.breast(bits=8)))
        seeds[f"{syntax}.dcm"] = codecs.encapsulated(syntax, frame, bits=8)
    for number, grey in enumerate(dicoms.GREYS):
        seeds[f"{grey}.dcm"] = dicoms.dicom_bytes(grey=grey, signed=number % 2, shape=(36, 48))
    table = dicoms.voi_table(np.arange(300) * 7, first=100, bits=16)
    return seeds | {"lut.dcm": dicoms.dicom_bytes(ModalityLUTSequence=[table], shape=(48, 36))}


def picture_seeds() -> dict[str, bytes]:
    deep, flat = (dicoms.breast(bits=bits, shape=(48, 36)) for bits in (16, 8))
    saved, turned = pictures.picture_bytes, Image.Exif()
    turned[0x0112] = 6
    return {
        "16.png": saved(deep),
        "turned.png": saved(flat, exif=turned),
        "palette.png": saved(Image.fromarray(flat).convert("P")),
        "rgb16.png": bytes(imagecodecs.png_encode(np.dstack([deep] * 3))),
        "16.tif": saved(deep, "TIFF"),
        "rgb16.tif": bytes(imagecodecs.tiff_encode(np.dstack([deep] * 3))),
        "lzw.tif": saved(deep, "TIFF", compression="tiff_lzw"),
        "deflate.tif": saved(deep, "TIFF", compression="tiff_adobe_deflate"),
        "packbits.tif": saved(flat, "TIFF", compression="packbits"),
        "16.pgm": saved(deep, "PPM"),
        "plain.pgm": f"P2\n36 48\n255\n{' '.join(map(str, flat.ravel()))}\n".encode(),
        "turned.jpg": saved(flat, "JPEG", exif=turned),
        "progressive.jpg": saved(np.dstack([flat] * 3), "JPEG", progressive=True),
    }


def in_image(random: Random, name: str, data: bytes) -> Mutant:
    if name.endswith(".dcm"):
        return in_dicom(random, data)
    chance = random.random()
    if chance < 0.1:
        return Mutant(mutations.cut(random, data), is_evident=True)
    if name.endswith(".png") and chance < 0.6:
        return Mutant(_in_chunk(random, data))
    if name.endswith(".pgm") and chance < 0.6:
        return Mutant(mutations.in_text(random, data[:13]) + data[13:])
    return Mutant(mutations.in_bytes(random, data), is_evident=name.endswith(".png"))


def _in_chunk(random: Random, png: bytes) -> bytes:
    """With checksums that fit."""
    chunks, at = [], 8
    while at < len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        chunks.append((kind, png[at + 8 : at + 8 + length]))
        at += 12 + length
    kind, body = chunks[index := random.randrange(len(chunks))]
    if kind == b"IDAT" and random.random() < 0.5:
        body = zlib.compress(mutations.in_bytes(random, zlib.decompress(body)))
    else:
        body = mutations.in_bytes(random, body)
    chunks[index : index + 1] = [(kind, body)] * random.choice((0, 1, 1, 1, 1, 1, 2))
    return png[:8] + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )


def _target(seeds: dict[str, bytes], folder: Path) -> Target:
    def feed(name: str, data: bytes) -> str:
        (path := folder / "image").write_bytes(data)
        file = SourceFile("", str(path), (name,), 0, len(data))
        if problem := read_heading(file).problem:
            raise RefusalError(problem)
        image = prepare_file(Order(file, "W1", "E1", "L", "CC", None, 50), key=b"key")
        if isinstance(image, str):
            raise RefusalError(image)
        # What is stored must be fit to be shown.
        try:
            draw(make_display_files(image.data).full)
        except RefusalError:
            raise WrongError("It was stored, but a browser refuses its display file.") from None
        pixels = load_stored(image.data).pixels
        return f"{pixels.shape} {hashlib.sha256(pixels.astype(int).tobytes()).hexdigest()}"

    return Target(seeds, in_image, feed)


def dicom_target(folder: Path) -> Target:
    return _target(dicom_seeds(), folder)


def picture_target(folder: Path) -> Target:
    return _target(picture_seeds(), folder)
