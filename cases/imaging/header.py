"""What a source file says about itself, read without decoding its pixels."""

import datetime
import re
from dataclasses import dataclass, field, replace

from pydicom import Dataset, uid

from cases.imaging import views
from cases.imaging.attributes import items, term, terms, text
from cases.imaging.errors import PlacementError
from cases.imaging.facts import Role, Side, View
from cases.imaging.names import read_name
from cases.imaging.pictures import Picture
from cases.imaging.source import Readable, open_source

_FOR_PROCESSING = (
    uid.DigitalMammographyXRayImageStorageForProcessing,
    uid.DigitalXRayImageStorageForProcessing,
)
# Film scans and CR plates carry the general ones, and some public sets carry none.
_MODALITIES = ("MG", "CR", "DX", "RG", "OT", "SC", "")
# How Image Type's values from the third on begin (PS3.3 C.8.11.7.1.4).
_BIOPSY = ("STEREO", "TOMO_SCOUT", "PREFIRE", "POSTFIRE", "POSTBIOPSY", "POSTMARKER")
_CONTRAST = ("PRE_CONTRAST", "POST_CONTRAST", "ADDITION", "SUBTRACTION", "RECOMBINED")
_DESCRIPTIONS = ("SeriesDescription", "ProtocolName", "AcquisitionDeviceProcessingDescription")
_UNITS_IN_A_YEAR = {"Y": 1, "": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}


@dataclass(frozen=True)
class Header:
    # Source identifiers, empty where absent. They belong in the link table alone, never in a log.
    patient_id: str = field(repr=False)
    study_uid: str = field(repr=False)
    series_uid: str = field(repr=False)
    sop_uid: str = field(repr=False)
    accession: str = field(repr=False)
    date: datetime.date | None = field(repr=False)
    age: int | None = field(repr=False)
    rows: int
    columns: int
    side: Side | None
    view: View | None
    modifiers: tuple[str, ...]
    # Why readers must not be shown this image, if so.
    set_aside: str | None
    # Where the header contradicts itself, and what was taken.
    conflicts: tuple[str, ...]
    # A PNG, TIFF, PGM or JPEG, whose side and view are those in its name.
    is_picture: bool = False
    # What may help a person to give a missing side or view.
    hint: str = ""
    # The one image that it was made from, and whether that moved its pixels (PS3.3 C.12.4).
    raw_uid: str = field(default="", repr=False)
    moved_from_raw: bool = False

    @property
    def role(self) -> Role:
        """Provisional while `view` is None; `PreparedImage.role` is final."""
        return "aside" if self.set_aside else views.role_of(self.view, self.modifiers)


def read_header(path: Readable, name: str = "") -> Header:
    """Raises NotDicomError, or ImageError for an image that cannot be imported.

    `name` is the file's own, without its folders. It counts only for a picture.
    """
    with open_source(path) as source:
        dataset = source.dataset
        sides, named_views = views.read_sides(dataset), views.read_views(dataset)
        dates = ("StudyDate", "AcquisitionDate", "SeriesDate", "ContentDate")
        date = next(filter(None, (_read_date(dataset, keyword) for keyword in dates)), None)
        sources = items(dataset, "SourceImageSequence")
        raw = sources[0] if len(sources) == 1 else Dataset()
        header = Header(
            patient_id=text(dataset, "PatientID"),
            study_uid=text(dataset, "StudyInstanceUID"),
            series_uid=text(dataset, "SeriesInstanceUID"),
            sop_uid=text(dataset, "SOPInstanceUID"),
            accession=text(dataset, "AccessionNumber"),
            raw_uid=text(raw, "ReferencedSOPInstanceUID"),
            moved_from_raw=term(raw, "SpatialLocationsPreserved") not in ("", "YES"),
            date=date,
            age=_read_age(dataset, date),
            rows=dataset.Rows,
            columns=dataset.Columns,
            side=views.parse_side(sides[0]) if sides else None,
            view=named_views[0] if named_views else None,
            modifiers=views.read_modifiers(dataset),
            set_aside=reason_to_set_aside(dataset),
            conflicts=tuple(
                f"The header gives the {what} as {stated[0]} and as {other}; {stated[0]} was taken."
                for what, stated in (("side", sides), ("view", named_views))
                for other in sorted(set(stated[1:]) - set(stated[:1]))
            ),
        )
        if isinstance(source, Picture):
            return _named(header, name)
        return header if header.side and header.view else replace(header, hint=_suggest(dataset))


def _named(header: Header, name: str) -> Header:
    named = read_name(name)
    hint = " Its name holds two sides or two views." if named.is_ambiguous else ""
    return replace(header, side=named.side, view=named.view, is_picture=True, hint=hint)


def _suggest(dataset: Dataset) -> str:
    """Descriptions are typed or copied from a template, so they never decide."""
    named = read_name(" / ".join(text(dataset, keyword) for keyword in _DESCRIPTIONS))
    words = " ".join(filter(None, (named.side, named.view)))
    return f" Its description suggests {words}." if words else ""


def reconcile(
    header: Header, *, side: Side | None = None, view: View | None = None
) -> tuple[Side, View]:
    """Side and view from the header, or from the table where the header has none.

    Raises PlacementError if the two disagree or neither knows. A picture's name gives way to
    the table.
    """
    for what, stated, listed in (("side", header.side, side), ("view", header.view, view)):
        if stated and listed and stated != listed and not header.is_picture:
            raise PlacementError(
                f"The table gives the {what} as {listed}, but the file's header says {stated}. "
                "Correct the table, or leave that cell empty to use the header."
            )
    side, view = side or header.side, view or header.view
    if side is None or view is None:
        unknown = "side" if view else "view" if side else "side and view"
        if header.is_picture:
            raise PlacementError(
                f"The picture's name does not give the {unknown}.{header.hint} "
                "Add that to the table, or name it like 1_L_CC.png."
            )
        raise PlacementError(
            f"The header does not give the {unknown}.{header.hint} Add that to the table."
        )
    return side, view


def reason_to_set_aside(dataset: Dataset) -> str | None:
    kinds = terms(dataset, "ImageType")[2:]
    if term(dataset, "Modality") not in _MODALITIES:
        return "It is not a mammogram: its header names another modality."
    if (
        term(dataset, "PresentationIntentType") == "FOR PROCESSING"
        or text(dataset, "SOPClassUID") in _FOR_PROCESSING
    ):
        return "It is a For Processing image: raw detector data that is not meant for reading."
    if term(dataset, "QualityControlImage") in ("YES", "BOTH"):
        return "It is a quality-control image."
    specimen = views.SPECIMEN.is_in(views.read_codes(dataset, "ViewCodeSequence"))
    if specimen or term(dataset, "ViewPosition") == "SPECIMEN":
        return "It shows a tissue specimen."
    if any(kind.startswith(_BIOPSY) for kind in kinds):
        return "It was taken for a biopsy or a stereotactic procedure."
    if any(kind.startswith(_CONTRAST) for kind in kinds):
        return "It is part of a contrast-enhanced exam."
    if any(kind.startswith("TOMO_PROJ") for kind in kinds):
        return "It is a tomosynthesis projection."
    if views.read_sides(dataset)[:1] == ["B"]:
        return "It shows both breasts, so it belongs to neither side."
    return None


def _read_date(dataset: Dataset, keyword: str) -> datetime.date | None:
    try:
        # Old files write 1993.08.22.
        date = datetime.date.fromisoformat(text(dataset, keyword).replace(".", ""))
    except ValueError:
        return None
    # Anonymisers put 00010101 or 19000101 in place of a date.
    return date if date > datetime.date(1900, 1, 1) else None


def _read_age(dataset: Dataset, date: datetime.date | None) -> int | None:
    """Completed years. Zero is what anonymisers leave, so it counts as unknown."""
    ages = []
    if stated := re.fullmatch(r"(\d{1,4}) ?([YMWD]?)", term(dataset, "PatientAge")):
        ages.append(int(int(stated[1]) / _UNITS_IN_A_YEAR[stated[2]]))
    if date and (born := _read_date(dataset, "PatientBirthDate")):
        ages.append(date.year - born.year - ((date.month, date.day) < (born.month, born.day)))
    return next((age for age in ages if 0 < age <= 120), None)
