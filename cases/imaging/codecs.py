"""DICOM transfer syntaxes, decoded by imagecodecs.

Several codecs fill in what a short stream lacks and say nothing, so each is checked here.
"""

import struct
import sys
import zlib
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from pydicom import Dataset, uid

from cases.imaging.attributes import number, term
from cases.imaging.errors import DAMAGED, TRUNCATED, ImageError
from cases.imaging.tissue import Pixels

Shape = tuple[int, int]

END_MARKER = b"\xff\xd9"
# pydicom has no names for these yet.
_JPEG_XL_LOSSLESS, _JPEG_XL_FROM_JPEG, _JPEG_XL = (f"1.2.840.10008.1.2.4.11{n}" for n in range(3))
_ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"
_DEFLATED_FRAME = "1.2.840.10008.1.2.8.1"
# Retired, but old archives hold them.
_PROGRESSIVE_JPEG = ("1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55")


def check_surplus(length: int, shape: Shape, itemsize: int) -> None:
    """A whole row or column too many means that the header's size would shear the image."""
    if length > shape[0] * shape[1] * itemsize + max(1, min(shape) * itemsize - 1):
        raise ImageError("The file holds more pixels than its header says. Export it again.")


def _raw(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    check_surplus(len(frame), shape, itemsize)
    return np.frombuffer(frame, f"<u{itemsize}", shape[0] * shape[1]).reshape(shape)


def _deflated(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    data = inflater.decompress(frame, shape[0] * shape[1] * itemsize + 2)
    if not inflater.eof:
        raise ImageError(DAMAGED)
    return _raw(data, shape, itemsize)


def _rle(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    segments, *starts = struct.unpack_from("<3I", frame)
    if segments != itemsize:
        raise ImageError(DAMAGED)
    count = shape[0] * shape[1]
    pixels = np.empty((count, itemsize), np.uint8)
    ends = [*starts[1:segments], len(frame)]
    # Segments hold one byte of every pixel, the most significant first (PS3.5 G.2).
    for byte, start, end in zip(reversed(range(segments)), starts, ends, strict=False):
        plane = imagecodecs.packbits_decode(frame[start:end], out=count + 128)
        if not count <= len(plane) <= count + 1:
            raise ImageError(TRUNCATED if len(plane) < count else DAMAGED)
        pixels[:, byte] = np.frombuffer(plane, np.uint8, count)
    return pixels.view(f"<u{itemsize}").reshape(shape)


def _whole(frame: bytes) -> bytes:
    """The stream up to its end marker, which only padding may follow."""
    end = frame.rfind(END_MARKER, -64)
    if end < 0:
        raise ImageError(TRUNCATED)
    return frame[: end + 2]


def _room(shape: Shape) -> Any:
    """An output buffer, so that a stream which claims to be larger than its header fails."""
    return np.empty(shape[0] * shape[1] * 2, np.uint8).data


def decode_jpeg(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    frame = _whole(frame)
    pixels: Pixels = imagecodecs.jpeg8_decode(frame, out=_room(shape))
    # Where data runs out before the end marker, libjpeg paints the rest mid-grey. Only such a
    # stream changes its picture when more data is put before the marker.
    if int(pixels.flat[-1]).bit_count() == 1:
        longer = frame[:-2] + b"\x55\xaa\x33" * 64 + END_MARKER
        if not np.array_equal(pixels, imagecodecs.jpeg8_decode(longer)):
            raise ImageError(TRUNCATED)
    return pixels


def _jpeg_ls(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    return imagecodecs.jpegls_decode(_whole(frame), out=_room(shape))


def _jpeg_xl(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    return imagecodecs.jpegxl_decode(frame, keeporientation=True, numthreads=1, out=_room(shape))


def _jpeg_2000(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    # The SIZ segment opens the codestream, which some writers wrap in a JP2 file.
    size = frame.index(b"\xff\x4f\xff\x51")
    right, bottom, left, top = struct.unpack_from(">4I", frame, size + 8)
    if (bottom - top, right - left) != shape:
        raise ImageError(DAMAGED)
    return imagecodecs.jpeg2k_decode(_whole(frame), numthreads=1)


def _lossless_htj2k(frame: bytes, shape: Shape, itemsize: int) -> Pixels:
    """OpenJPH is quick but accepts short data, so it gets only a stream that is plainly whole:
    one tile in one part, which ends at the end marker. Any other goes to the strict OpenJPEG."""
    frame = _whole(frame)
    right, bottom, left, top, width, height, *corner = struct.unpack_from(">8I", frame, 8)
    # An origin past the image's edge would keep it busy for minutes.
    is_one_tile = width >= right and height >= bottom and not any((left, top, *corner))
    # One component, with a sample for each pixel.
    if (bottom, right) == shape and is_one_tile and frame[40:42] + frame[43:45] == b"\0\1\1\1":
        position = 2
        while frame[position : position + 2] != b"\xff\x90":
            position += 2 + struct.unpack_from(">H", frame, position + 2)[0]
        length, _, parts = struct.unpack_from(">IBB", frame, position + 6)
        if parts == 1 and position + length == len(frame) - 2:
            return _openjph(frame)
    return _jpeg_2000(frame, shape, itemsize)


def _openjph(frame: bytes) -> Pixels:
    """imagecodecs only reports an error among the rows as unraisable, and leaves the rest black.

    The hook is the whole process's, which decodes one file at a time.
    """
    errors: list[object] = []
    usual, sys.unraisablehook = sys.unraisablehook, errors.append
    try:
        pixels = imagecodecs.htj2k_decode(frame)
    finally:
        sys.unraisablehook = usual
    if errors:
        raise ImageError(DAMAGED)
    return pixels


NATIVE = frozenset(uid.UncompressedTransferSyntaxes)
DECODERS: dict[str, Callable[[bytes, Shape, int], Pixels]] = {
    _ENCAPSULATED_UNCOMPRESSED: _raw,
    _DEFLATED_FRAME: _deflated,
    uid.RLELossless: _rle,
    **dict.fromkeys((*uid.JPEGTransferSyntaxes, *_PROGRESSIVE_JPEG), decode_jpeg),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, _jpeg_ls),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, _jpeg_2000),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), _lossless_htj2k),
    **dict.fromkeys((_JPEG_XL_LOSSLESS, _JPEG_XL_FROM_JPEG, _JPEG_XL), _jpeg_xl),
}
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *_PROGRESSIVE_JPEG, _JPEG_XL_FROM_JPEG)
_MAYBE_LOSSY = (uid.JPEGLSNearLossless, uid.JPEG2000, uid.JPEG2000MC, uid.HTJ2K, _JPEG_XL)


def is_lossy(dataset: Dataset, syntax: str) -> bool:
    """Whether the pixels were ever compressed with loss, or may have been and do not deny it."""
    flag = term(dataset, "LossyImageCompression")
    return flag in ("01", "1") or syntax in _LOSSY or (syntax in _MAYBE_LOSSY and flag != "00")


def decode(frame: bytes, dataset: Dataset, syntax: str, *, in_words: bool) -> tuple[Pixels, int]:
    """The stored values, with their sign and without unused bits, and how many bits they have."""
    shape, allocated = (dataset.Rows, dataset.Columns), dataset.BitsAllocated
    if syntax == uid.ExplicitVRBigEndian and (in_words or allocated == 16):
        frame = np.frombuffer(frame, np.uint16).byteswap().tobytes()
    pixels = DECODERS.get(syntax, _raw)(frame, shape, allocated // 8)
    if pixels.shape != shape or pixels.dtype.kind == "f" or 8 * pixels.itemsize > allocated:
        raise ImageError(DAMAGED)

    bits = int(number(dataset, "BitsStored") or 0)
    bits = bits if 0 < bits < allocated else allocated
    high_bit = int(number(dataset, "HighBit") or 0)
    if syntax in NATIVE and bits <= high_bit < allocated:
        pixels = pixels >> (high_bit + 1 - bits)
    # Bits above Bits Stored may hold an old overlay, but not in JPEG 2000 or after lossy
    # compression: there the stream's own depth counts, and masking would wrap white to black.
    own_depth = syntax in uid.JPEG2000TransferSyntaxes or syntax in (*_LOSSY, *_MAYBE_LOSSY)
    if own_depth and not _fits(pixels, bits):
        bits = allocated
    kind = "i" if number(dataset, "PixelRepresentation") == 1 else "u"
    pixels = pixels.astype(f"{pixels.dtype.kind}{allocated // 8}", copy=False)
    pixels = pixels.view(f"{kind}{allocated // 8}")
    if not _fits(pixels, bits):
        # Shifting back extends the sign of signed values and clears the top of unsigned ones.
        pixels = pixels << (allocated - bits) >> (allocated - bits)
    return pixels, bits


def _fits(pixels: Pixels, bits: int) -> bool:
    if bits >= 8 * pixels.itemsize:
        return True
    if pixels.dtype.kind == "u":
        return int(pixels.max()) < 1 << bits
    return -(1 << bits - 1) <= int(pixels.min()) and int(pixels.max()) < 1 << bits - 1
