"""Phantoms as a coordinator would receive them: DICOM files and the plain case table."""

import csv
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import imagecodecs
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from cases.imaging.facts import Side
from demo.phantoms.anatomy import Size
from demo.phantoms.picture import WHITE, draw_view
from demo.phantoms.plan import SIDES, VIEWS, Exam, View, Woman

_COLUMNS = ("file", "patient", "exam", "date", "side", "view", "age", "outcome", "split", "context")
_VIEW_CODES = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}
_ORIENTATIONS = {
    ("R", "CC"): ["P", "L"],
    ("L", "CC"): ["A", "R"],
    ("R", "MLO"): ["P", "FL"],
    ("L", "MLO"): ["A", "FR"],
}


def write_woman(woman: Woman, folder: Path, size: Size) -> list[Path]:
    """Write all her exams below `folder`. One call is one unit of work for a process pool."""
    (folder / woman.patient).mkdir(parents=True, exist_ok=True)
    paths = []
    for name, exam, side, view in _images(woman):
        dataset = _header(woman, exam, side, view, size)
        pixels = draw_view(woman, exam, side, view, size)
        # Uncompressed, the demo's files would fill gigabytes.
        dataset.PixelData = encapsulate([bytes(imagecodecs.htj2k_encode(pixels, reversible=True))])
        dataset["PixelData"].VR = "OB"
        dataset.save_as(folder / name, enforce_file_format=True)
        paths.append(folder / name)
    return paths


def write_table(women: Iterable[Woman], path: Path) -> None:
    """One row for each file, named relative to the folder given to `write_woman`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for woman in women:
            for name, exam, side, view in _images(woman):
                outcome = woman.outcome if exam is woman.exams[0] else ""
                image = (name, woman.patient, exam.id, exam.date.isoformat(), side, view)
                table.writerow((*image, exam.age, outcome, woman.split, woman.context(exam)))


def _images(woman: Woman) -> Iterator[tuple[str, Exam, Side, View]]:
    for exam, view, side in product(woman.exams, VIEWS, SIDES):
        yield file_of(woman, exam, side, view), exam, side, view


def file_of(woman: Woman, exam: Exam, side: Side, view: View) -> str:
    return f"{woman.patient}/{exam.id}_{side}_{view}.dcm"


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "SCT", meaning
    return code


def _header(woman: Woman, exam: Exam, side: Side, view: View, size: Size) -> Dataset:
    def new_uid(*parts: str) -> str:
        return uid.generate_uid(entropy_srcs=[repr((woman.seed, exam.id, *size, *parts))])

    view_code = _code(*_VIEW_CODES[view])
    view_code.ViewModifierCodeSequence = []
    day, spacing = exam.date.strftime("%Y%m%d"), f"{size.pixel_mm:.6g}"
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.HTJ2KLossless
    attributes: dict[str, object] = {
        "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
        "SOPInstanceUID": new_uid(side, view),
        "StudyInstanceUID": new_uid(),
        "SeriesInstanceUID": new_uid("series"),
        "Modality": "MG",
        "PresentationIntentType": "FOR PRESENTATION",
        "ImageType": ["DERIVED", "PRIMARY", ""],
        "Manufacturer": "readerstudy",
        "ManufacturerModelName": "Synthetic phantom",
        "PatientName": f"SYNTHETIC^{woman.patient}",
        "PatientID": woman.patient,
        "PatientBirthDate": "",
        "PatientSex": "F",
        "PatientAge": f"{exam.age:03}Y",
        "StudyDate": day,
        "StudyTime": "",
        "StudyID": "",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "SeriesNumber": 1,
        "InstanceNumber": 1 + SIDES.index(side) + 2 * VIEWS.index(view),
        "AnatomicRegionSequence": [_code("76752008", "Breast")],
        "AcquisitionContextSequence": [],
        "OrganExposed": "BREAST",
        "PositionerType": "MAMMOGRAPHIC",
        "DetectorType": "",
        "ImageLaterality": side,
        "ViewPosition": view,
        "ViewCodeSequence": [view_code],
        "PatientOrientation": _ORIENTATIONS[side, view],
        "ImagerPixelSpacing": [spacing, spacing],
        "EstimatedRadiographicMagnificationFactor": 1,
        "BurnedInAnnotation": "NO",
        "LossyImageCompression": "00",
        "Rows": size.rows,
        "Columns": size.columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "PresentationLUTShape": "IDENTITY",
        "BitsAllocated": 16,
        "BitsStored": 12,
        "HighBit": 11,
        "PixelRepresentation": 0,
        "PixelIntensityRelationship": "LOG",
        "PixelIntensityRelationshipSign": -1,
        "RescaleIntercept": 0,
        "RescaleSlope": 1,
        "RescaleType": "US",
        "WindowCenter": round(0.53 * WHITE),
        "WindowWidth": round(0.92 * WHITE),
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    dataset.add_new("PixelPaddingValue", "US", 0)
    return dataset
