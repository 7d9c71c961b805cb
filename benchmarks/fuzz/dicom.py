"""Damages a DICOM file where it keeps its structure: elements, lengths, sizes and the frame."""

import io
import struct
import warnings
from collections.abc import Iterator
from random import Random
from typing import Literal

from pydicom import Dataset, dcmread, dcmwrite, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.encaps import get_frame
from pydicom.tag import Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from benchmarks.fuzz import mutations
from benchmarks.fuzz.harness import Mutant
from tests import dicoms

_VRS = ("US", "SS", "UL", "FL", "FD", "DS", "IS", "CS", "LO", "UI", "DA", "OB", "OW", "UN", "SQ")
_PACKED = {"US": "H", "SS": "H", "UL": "I", "FL": "f", "FD": "d"}
# The importer reads these too, though most seeds lack them.
_FURTHER = (
    *("SpecificCharacterSet", "NumberOfFrames", "PatientBirthDate", "AccessionNumber", "KVP"),
    *("RescaleSlope", "RescaleIntercept", "PixelPaddingValue", "PixelPaddingRangeLimit"),
    *("PixelSpacing", "DistanceSourceToDetector", "Manufacturer", "ManufacturerModelName"),
    *("VOILUTFunction", "ModalityLUTSequence", "SourceImageSequence", "Laterality"),
    *("WindowCenter", "WindowWidth", "BitsStored", "HighBit", "PixelRepresentation"),
)


def in_dicom(random: Random, data: bytes) -> Mutant:
    with warnings.catch_warnings(action="ignore"):
        dataset, chance = dcmread(io.BytesIO(data)), random.random()
        if chance < 0.05:
            return Mutant(mutations.cut(random, data), is_evident=True)
        if chance < 0.2:
            return Mutant(mutations.in_bytes(random, data))
        # Where all of a file is deflated, no length can be found in its bytes.
        if (
            chance < 0.3
            and dataset.file_meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian
        ):
            return Mutant(_in_length(random, data, dataset), is_evident=True)
        if "PixelData" in dataset and chance < 0.36:
            size = random.choice(("Rows", "Columns", "BitsAllocated"))
            old = dataset[size].value
            dataset[size].value = random.choice((old - 1, old + 1, old // 2, old * 2, 0, 65535))
            return Mutant(_written(dataset), is_evident=True)
        if "PixelData" in dataset and dataset["PixelData"].is_undefined_length and chance < 0.75:
            frame = mutations.in_bytes(random, get_frame(dataset.PixelData, 0))
            dicoms.set_frame(dataset, frame or b"\0\0")
            return Mutant(_written(dataset))
        _in_element(random, dataset)
        try:
            return Mutant(_written(dataset))
        except Exception:  # pydicom will not write all that a disk can hold
            return Mutant(mutations.in_bytes(random, data))


def _encoding(dataset: Dataset) -> tuple[bool, bool]:
    syntax = dataset.file_meta.TransferSyntaxUID
    return syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian


def _written(dataset: Dataset) -> bytes:
    file, (implicit, little) = io.BytesIO(), _encoding(dataset)
    dcmwrite(file, dataset, implicit_vr=implicit, little_endian=little, force_encoding=True)
    return file.getvalue()


def _datasets(dataset: Dataset) -> Iterator[Dataset]:
    yield dataset
    for element in dataset:
        for item in element.value if element.VR == "SQ" else ():
            yield from _datasets(item)


def _in_length(random: Random, data: bytes, dataset: Dataset) -> bytes:
    tags = sorted({element.tag for element in dataset.iterall()} | {Tag(0xFFFE, 0xE000)})
    tag = random.choice(tags)
    spelled = struct.pack("<HH" if _encoding(dataset)[1] else ">HH", tag.group, tag.element)
    at = data.find(spelled, random.randrange(len(data)))
    at = at if at >= 0 else max(data.find(spelled), 0)
    implicit, little = _encoding(dataset)
    at, size = at + 4, 4
    if not implicit and tag.group != 0xFFFE:
        is_long = data[at : at + 2].decode("latin-1") in EXPLICIT_VR_LENGTH_32
        at, size = (at + 4, 4) if is_long else (at + 2, 2)
    order: Literal["little", "big"] = "little" if little else "big"
    old = int.from_bytes(data[at : at + size], order)
    new = random.choice((old + 1, old - 2, old + 8, old // 2, old * 2, *mutations.EDGES_32[::4]))
    length: bytes = (new % 256**size).to_bytes(size, order)
    return data[:at] + length + data[at + size :]


def _in_element(random: Random, dataset: Dataset) -> None:
    implicit, little = _encoding(dataset)
    places = [(item, element.tag) for item in _datasets(dataset) for element in item]
    if "PixelData" in dataset:
        places += [(dataset, Tag(keyword)) for keyword in _FURTHER]
    item, tag = random.choice(places)
    if tag in item and random.random() < 0.25:
        if item[tag].VR == "SQ" and item[tag].value:
            item[tag].value.append(random.choice(item[tag].value))
        else:
            del item[tag]
        return
    vr = dictionary_VR(tag)[:2] if random.random() < 0.75 else random.choice(_VRS)
    count = random.choice((0, 1, 1, 1, 1, 2, 3, 4))
    if code := _PACKED.get(vr):
        numbers = (float("nan"), -1e38, 1e38, -1, 0, 0.5) if code in "fd" else mutations.EDGES
        value = struct.pack(f"{'><'[little]}{count}{code}", *random.choices(numbers, k=count))
    else:
        words = mutations.NUMBERS if vr in ("DS", "IS") else (mutations.odd_text(random),)
        value = "\\".join(random.choices(words, k=count)).encode()[:60_000]
    value += b" " * (len(value) % 2)
    # Past `__setitem__`, which would parse it.
    item._dict[tag] = RawDataElement(tag, vr, len(value), value, 0, implicit, little)
