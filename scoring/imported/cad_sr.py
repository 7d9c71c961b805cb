"""Reads a DICOM Mammography CAD SR (PS3.16 TID 4000) into plain values. It needs no Django."""

import hashlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset

from cases.imaging.attributes import items, number, numbers, term, text
from cases.imaging.dicom import inflate, read_meta
from cases.imaging.errors import ImageError
from cases.importing.files import SourceFile, opened, printable
from cases.importing.table import Corners

MAX_BYTES = 10 * 10**6
MAX_ITEMS = 20_000
MAX_DEPTH = 20
_ITEM_TAG = b"\xfe\xff\x00\xe0"
DAMAGED = "The report is damaged or cut short. Copy or export it again."

# Concepts of the scheme DCM.
LIBRARY, LATERALITY, STUDY_DATE = "111028", "111027", "111060"
SUMMARY, DETECTIONS, ANALYSES = "111017", "111064", "111065"
FINDING, COMPOSITE, INTENT = "111059", "111015", "111056"
CENTRE, OUTLINE = "111010", "111041"
PROBABILITY, OF_FEATURE, OF_FINDING, OF_IMPRESSION = "111047", "111011", "111012", "111013"
ALGORITHM_NAME, ALGORITHM_VERSION = "111001", "111003"
# CID 6034, 6047 and 6042.
OPTIONAL, NOT_FOR_PRESENTATION = "111151", "111152"
WITHOUT_FINDINGS, WITH_FINDINGS = "111241", "111242"
SUCCEEDED, NOT_ATTEMPTED = "111222", "111225"
_SIDES = {"80248007": "L", "T-04030": "L", "73056007": "R", "T-04020": "R"}
_SIDES |= {"7771000": "L", "G-A101": "L", "24028007": "R", "G-A100": "R"}
# Findings of CID 6014 that are no sign of disease: breast composition, the nipple, breast
# geometry, image quality, a non-lesion and a selected region.
_NO_LESION = {"129715009", "F-01710", "24142002", "T-04100", "111100", "111101", "111102", "111099"}


class Finding(NamedTuple):
    # The SOP Instance UID of its image.
    image: str
    corners: Corners
    is_optional: bool
    probability: float | None
    certainty: float | None


@dataclass
class Report:
    sha256: str
    patient: str = field(repr=False)
    accession: str = field(repr=False)
    study: str = field(repr=False)
    vendor: str
    # Each name with its version.
    algorithms: list[tuple[str, str]] = field(default_factory=list)
    # The side of each image by its UID, earlier exams left out.
    images: dict[str, str] = field(default_factory=dict, repr=False)
    findings: list[Finding] = field(default_factory=list, repr=False)
    impression: float | None = None
    # Why it gives no score, in words that quote nothing.
    failure: str = ""


class _Item(NamedTuple):
    """A content item. One that only refers to another has no name."""

    name: str
    dataset: Dataset
    children: list["_Item"]

    def child(self, name: str) -> "_Item | None":
        return next((child for child in self.children if child.name == name), None)

    @property
    def code(self) -> str:
        return _code(self.dataset, "ConceptCodeSequence")

    def number(self, name: str) -> float | None:
        child = self.child(name)
        measured = items(child.dataset, "MeasuredValueSequence") if child else []
        return number(measured[0], "NumericValue") if measured else None

    def walk(self) -> Iterator["_Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


class _UnusableError(Exception):
    """The message quotes nothing."""


def read_report(file: SourceFile) -> Report | str:
    """The report, or why it cannot be read; "" for a file of another kind."""
    if file.problem:
        return file.problem
    try:
        with opened(file, whole=False) as stream:
            # Both the file meta and the data set name their class at their start.
            if uid.MammographyCADSRStorage.encode() not in (data := stream.file.read(4096)):
                return ""
            data += stream.file.read(MAX_BYTES)
    except ImageError as error:
        return str(error)
    # pydicom parses lazily, fails with any exception, and quotes the file when it does.
    with warnings.catch_warnings(action="ignore"):
        try:
            dataset = _parse(data)
            if text(dataset, "SOPClassUID") not in ("", uid.MammographyCADSRStorage):
                return ""
            return _report(dataset, hashlib.sha256(data).hexdigest())
        except _UnusableError as error:
            return str(error)
        except Exception:
            return DAMAGED


def _parse(data: bytes) -> Dataset:
    file, size = BytesIO(data), len(data)
    meta, guessed = read_meta(file)
    syntax = text(meta, "TransferSyntaxUID") or guessed
    if size <= MAX_BYTES and syntax == uid.DeflatedExplicitVRLittleEndian:
        file, size = BytesIO(inflated := inflate(file)), len(inflated)
    if size > MAX_BYTES:
        raise _UnusableError(f"The report is over the limit of {MAX_BYTES // 10**6} MB.")
    # Sooner than parsing would find it. A content item has a few items of codes too.
    if file.getvalue().count(_ITEM_TAG) > 10 * MAX_ITEMS:
        raise _UnusableError(_too_large())

    def never(tag: int, vr: str | None, length: int) -> bool:
        # Half a report would read as one with fewer findings.
        if length != 0xFFFFFFFF and file.tell() + length > size:
            raise _UnusableError(DAMAGED)
        return False

    implicit, little = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
    return read_dataset(file, implicit, little, stop_when=never)


def _too_large() -> str:
    return f"The report is over the limit of {MAX_ITEMS:,} items or {MAX_DEPTH} levels."


def _code(dataset: Dataset, keyword: str, scheme: str = "") -> str:
    for code in items(dataset, keyword)[:1]:
        if not scheme or text(code, "CodingSchemeDesignator") == scheme:
            return text(code, "CodeValue")
    return ""


def _tree(dataset: Dataset) -> _Item:
    count = 0

    def grow(item: Dataset, depth: int) -> _Item:
        nonlocal count
        if (count := count + 1) > MAX_ITEMS or depth > MAX_DEPTH:
            raise _UnusableError(_too_large())
        children = [grow(child, depth + 1) for child in items(item, "ContentSequence")]
        return _Item(_code(item, "ConceptNameCodeSequence", "DCM"), item, children)

    return grow(dataset, 1)


def _words(dataset: Dataset, keyword: str) -> str:
    return " ".join(printable(text(dataset, keyword)).split())[:100]


def _report(dataset: Dataset, sha256: str) -> Report:
    root = _tree(dataset)
    if not (library := root.child(LIBRARY)):
        raise _UnusableError(DAMAGED)
    keywords = ("PatientID", "AccessionNumber", "StudyInstanceUID", "Manufacturer")
    patient, accession, study, vendor = (_words(dataset, keyword) for keyword in keywords)
    report = Report(sha256, patient, accession, study, vendor)
    sides, report.images = _images(dataset, library, study)
    report.algorithms = sorted(set(_algorithms(root)))
    try:
        summary = _successful_summary(root)
        found = list(_findings(root, summary))
        if any(finding.image not in sides for finding in found):
            raise _UnusableError("A finding is on an image that the report's library lacks.")
        report.findings = [finding for finding in found if finding.image in report.images]
        report.impression = summary.number(OF_IMPRESSION)
    except _UnusableError as error:
        report.failure = str(error)
    return report


def _uid_of(image: Dataset) -> str:
    references = items(image, "ReferencedSOPSequence")
    return _words(references[0], "ReferencedSOPInstanceUID") if references else ""


def _images(dataset: Dataset, library: _Item, study: str) -> tuple[dict[str, str], dict[str, str]]:
    """The sides of all its images, and of the current exam's alone (TID 4020)."""
    sides, dates, studies = {}, {}, {}
    for entry in library.walk():
        if image := _uid_of(entry.dataset):
            side, date = entry.child(LATERALITY), entry.child(STUDY_DATE)
            sides[image] = _SIDES.get(side.code, "") if side else ""
            dates[image] = text(date.dataset, "Date") if date else ""
    for keyword in ("PertinentOtherEvidenceSequence", "CurrentRequestedProcedureEvidenceSequence"):
        for evidence in items(dataset, keyword):
            for one in items(evidence, "ReferencedSeriesSequence", "ReferencedSOPSequence"):
                studies[text(one, "ReferencedSOPInstanceUID")] = text(evidence, "StudyInstanceUID")
    current = [image for image in sides if studies.get(image) == study]
    if not current:
        latest = max(dates.values(), default="")
        current = [image for image in sides if dates[image] in ("", latest)]
        if not current or len({studies.get(image) for image in current} - {None}) > 1:
            raise _UnusableError("The report does not tell which images are the current exam's.")
    else:
        current += [i for i in sides if i not in studies and dates[i] == dates[current[0]]]
    return sides, {image: sides[image] for image in current}


def _algorithms(root: _Item) -> Iterator[tuple[str, str]]:
    """TID 4019: each name is followed by its version."""
    for item in root.walk():
        name = ""
        for child in item.children:
            if child.name == ALGORITHM_NAME:
                name = _words(child.dataset, "TextValue")
            elif child.name == ALGORITHM_VERSION:
                yield name, _words(child.dataset, "TextValue")


def _successful_summary(root: _Item) -> _Item:
    summary, detections, analyses = map(root.child, (SUMMARY, DETECTIONS, ANALYSES))
    if not (summary and detections) or term(root.dataset, "CompletionFlag") == "PARTIAL":
        raise _UnusableError("The vendor's report is incomplete.")
    states = {detections.code, analyses.code if analyses else NOT_ATTEMPTED} - {NOT_ATTEMPTED}
    if summary.code not in (WITHOUT_FINDINGS, WITH_FINDINGS) or states != {SUCCEEDED}:
        raise _UnusableError("The vendor's report says that not all of its algorithms succeeded.")
    if summary.code == WITH_FINDINGS and not any(i.name == FINDING for i in summary.walk()):
        raise _UnusableError("The vendor's report speaks of findings, but holds none.")
    return summary


def _findings(
    root: _Item,
    item: _Item,
    is_optional: bool = False,
    probability: float | None = None,
    certainty: float | None = None,
) -> Iterator[Finding]:
    """A rendering intent holds for its whole branch (PS3.4 O.2.2.1). So do the numbers of a
    composite feature, which judge one lesion from all its views."""
    intent = child.code if (child := item.child(INTENT)) else ""
    is_feature = item.name in (FINDING, COMPOSITE)
    if intent == NOT_FOR_PRESENTATION or (is_feature and item.code in _NO_LESION):
        return
    is_optional |= intent == OPTIONAL
    if is_feature and probability is None:
        probability = item.number(PROBABILITY)
    if is_feature and certainty is None:
        certainty = item.number(OF_FINDING if item.name == FINDING else OF_FEATURE)
    if item.name != FINDING:
        for child in item.children:
            yield from _findings(root, child, is_optional, probability, certainty)
        return
    # What lies below it, such as a cluster's single calcifications, is part of it.
    if not (place := item.child(OUTLINE) or item.child(CENTRE)):
        raise _UnusableError("A finding in the vendor's report has no place.")
    image = _selected_from(root, place) or _selected_from(root, item.child(CENTRE))
    yield Finding(image, _corners(place.dataset), is_optional, probability, certainty)


def _selected_from(root: _Item, place: _Item | None) -> str:
    """The image of some coordinates: by value, or by its position in the tree (PS3.3 C.17.3)."""
    for link in place.children if place else ():
        path = numbers(link.dataset, "ReferencedContentItemIdentifier")
        item = root if path else link
        for position in map(int, path[1:]):
            if not 0 < position <= len(item.children):
                return ""
            item = item.children[position - 1]
        if image := _uid_of(item.dataset):
            return image
    return ""


def _corners(place: Dataset) -> Corners:
    """Round a graphic, whose points are pairs of column and row (PS3.3 C.18.6.1.2)."""
    data, kind = numbers(place, "GraphicData"), term(place, "GraphicType")
    xs, ys = data[::2], data[1::2]
    if not ys or len(xs) != len(ys) or len(xs) != {"CIRCLE": 2, "ELLIPSE": 4}.get(kind, len(xs)):
        raise _UnusableError("A finding in the vendor's report has broken coordinates.")
    if kind == "CIRCLE":
        x, y = xs[0], ys[0]
        across = down = math.hypot(xs[1] - x, ys[1] - y)
    elif kind == "ELLIPSE":
        x, y = (xs[0] + xs[1]) / 2, (ys[0] + ys[1]) / 2
        across, down = (math.hypot(v[1] - v[0], v[3] - v[2]) / 2 for v in (xs, ys))
    else:
        return min(xs), min(ys), max(xs), max(ys)
    return x - across, y - down, x + across, y + down
