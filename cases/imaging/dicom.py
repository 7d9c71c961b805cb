"""Opening a DICOM file of any origin: recognise it, check the limits, and find its pixels."""

import logging
import struct
import zlib
from dataclasses import dataclass
from io import SEEK_CUR, BytesIO
from typing import IO, BinaryIO, cast

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset

from cases.imaging import limits
from cases.imaging.attributes import number, term, terms, text
from cases.imaging.codecs import DECODERS, NATIVE, check_surplus, decode, is_lossy
from cases.imaging.errors import COLOUR, DAMAGED, DEPTH, ImageError, NotDicomError
from cases.imaging.greyscale import apply_modality_table
from cases.imaging.tissue import Pixels

_PIXEL_DATA = 0x7FE00010
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_TOMOSYNTHESIS = "1.2.840.10008.5.1.4.1.1.13.1."

# pydicom quotes the values that it objects to, and those must stay out of the site's logs.
logging.getLogger("pydicom").propagate = False


@dataclass(frozen=True)
class Dicom:
    """An open file that holds one grey image. `dataset` is everything before the pixels."""

    dataset: Dataset
    syntax: str
    file: BinaryIO
    # Offset and length of each piece of the frame.
    fragments: list[tuple[int, int]]
    # Whether Pixel Data is a stream of 16-bit words (OW) rather than of bytes.
    in_words: bool

    @property
    def lossy(self) -> bool:
        return is_lossy(self.dataset, self.syntax)

    def read_pixels(self) -> tuple[Pixels, int]:
        """The values, and how many bits they have."""
        pieces = []
        for offset, length in self.fragments:
            self.file.seek(offset)
            pieces.append(self.file.read(length))
        pixels, bits = decode(b"".join(pieces), self.dataset, self.syntax, in_words=self.in_words)
        return apply_modality_table(self.dataset, pixels, bits)


def open_dicom(opened: IO[bytes], size: int) -> Dicom:
    """Reads the header alone."""
    file = cast(BinaryIO, opened)
    meta, guessed = read_meta(file)
    syntax = text(meta, "TransferSyntaxUID") or guessed
    if size > limits.MAX_FILE_BYTES:
        _refuse_tomosynthesis(text(meta, "MediaStorageSOPClassUID"), [])
    limits.check_bytes(size)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        inflated = inflate(file)
        file, size = BytesIO(inflated), len(inflated)

    pixel_element: list[tuple[str | None, int]] = []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if tag == _PIXEL_DATA:
            pixel_element.append((vr, length))
        elif length != 0xFFFFFFFF and vr is not None and file.tell() + length > size:
            raise EOFError
        return tag == _PIXEL_DATA

    implicit, little = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
    dataset = read_dataset(file, implicit, little, stop_when=at_pixels)
    sop_class = text(dataset, "SOPClassUID") or text(meta, "MediaStorageSOPClassUID")
    _refuse_tomosynthesis(sop_class, terms(dataset, "ImageType"))
    if not pixel_element:
        raise ImageError(
            "The file holds no pixels: it is a report or an index, or an image that is cut short."
        )
    frame_bytes = _check_image(dataset)
    if syntax not in NATIVE and syntax not in DECODERS:
        raise ImageError(
            "The pixels are compressed in a way that cannot be read (a video or a vendor's own "
            "transfer syntax). Export the image uncompressed."
        )

    vr, length = pixel_element[-1]
    start = file.seek(8 if vr is None else 12, SEEK_CUR)
    if (syntax in NATIVE) == (length == 0xFFFFFFFF):
        raise ImageError(DAMAGED)
    if syntax not in NATIVE:
        return Dicom(dataset, syntax, file, _find_fragments(file), in_words=False)
    if length < frame_bytes or start + length > size:
        raise EOFError
    check_surplus(length, (dataset.Rows, dataset.Columns), dataset.BitsAllocated // 8)
    return Dicom(dataset, syntax, file, [(start, frame_bytes + frame_bytes % 2)], vr == "OW")


def read_meta(file: BinaryIO) -> tuple[Dataset, str]:
    """The file meta, which may be empty, and the syntax to assume if it names none."""
    file.seek(0)
    head = file.read(132)
    start = 132 if head[128:] == b"DICM" else 4 if head[:4] == b"DICM" else 0
    if not start and not _starts_like_dicom(head):
        raise NotDicomError("The file is not DICOM, PNG, TIFF, PGM or JPEG.")
    file.seek(start)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    # pydicom tells implicit from explicit VR by itself, but not the byte order.
    big = head.startswith(b"\x00\x08") and not start
    return meta, uid.ExplicitVRBigEndian if big else uid.ImplicitVRLittleEndian


def _starts_like_dicom(head: bytes) -> bool:
    """With no preamble, a file opens with a short, early element of group 0002 or 0008."""
    if len(head) < 8:
        return False
    explicit = head[4:6] in (b"UL", b"OB", b"UI", b"CS", b"DA", b"TM", b"SQ")
    if head.startswith(b"\x00\x08"):
        return explicit
    group, element, length = struct.unpack_from("<HHI", head)
    return group in (2, 8) and element <= 0x20 and (explicit or 0 < length <= 256)


def inflate(file: BinaryIO) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    data = inflater.decompress(file.read(), limits.MAX_FILE_BYTES + 1)
    limits.check_bytes(len(data))
    if not inflater.eof:
        raise EOFError
    return data


def _refuse_tomosynthesis(sop_class: str, image_type: list[str]) -> None:
    slices = "TOMOSYNTHESIS" in image_type and "GENERATED_2D" not in image_type
    if slices or sop_class.startswith(_TOMOSYNTHESIS):
        raise ImageError("Tomosynthesis is not supported. Import the exam's 2D images.")


def _check_image(dataset: Dataset) -> int:
    """Refuse all but one grey frame within the limits; give its uncompressed size in bytes."""
    if (number(dataset, "NumberOfFrames") or 1) > 1:
        raise ImageError(
            "Multi-frame images, such as tomosynthesis, are not supported. "
            "Import the exam's 2D images."
        )
    grey = term(dataset, "PhotometricInterpretation") in ("MONOCHROME1", "MONOCHROME2", "")
    if not grey or (number(dataset, "SamplesPerPixel") or 1) != 1:
        raise ImageError(COLOUR)
    rows, columns, bits = (
        int(number(dataset, keyword) or 0) for keyword in ("Rows", "Columns", "BitsAllocated")
    )
    if not (rows and columns and bits):
        raise ImageError("The header does not give the image's size and depth. Export it again.")
    limits.check_pixels(rows, columns)
    if bits not in (8, 16):
        raise ImageError(DEPTH)
    return rows * columns * bits // 8


def _find_fragments(file: BinaryIO) -> list[tuple[int, int]]:
    """Walk the items of encapsulated Pixel Data (PS3.5 A.4) without reading them."""
    fragments = []
    while (item := file.read(8))[:4] == _ITEM and len(item) == 8:
        length = int.from_bytes(item[4:], "little")
        fragments.append((file.seek(length, SEEK_CUR) - length, length))
    if len(item) < 8:
        raise EOFError
    if item[:4] != _END_OF_ITEMS or len(fragments) < 2:
        raise ImageError(DAMAGED)
    # The first item is the table of frame offsets.
    return fragments[1:]
