"""The fields that a table of results can fill, and the headers that plainly mean them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from scoring.imported.statements import ResultsError


class Field(NamedTuple):
    label: str
    # Besides the field's own name, and compared without underscores.
    headers: str = ""


GROUPS = {
    "What a row is about": {
        "patient": Field("Patient", "patient_id pat_id pid mrn empi_anon anon_patientid"),
        "exam": Field("Exam id", "exam_id study_id study"),
        "accession": Field("Accession number", "accession_number accession_no acc_anon acc_no"),
        "study_uid": Field("Study Instance UID", "study_instance_uid study_iuid"),
        "date": Field("Exam date", "exam_date study_date"),
        "file": Field(
            "File or folder", "file_name file_path path image image_id image_path anon_filename"
        ),
        "sop_uid": Field("SOP Instance UID", "sop_instance_uid image_uid instance_uid sop_iuid"),
        "side": Field("Side", "laterality image_laterality breast breast_side"),
        "view": Field("View", "view_position"),
    },
    "Scores": {
        "score": Field(
            "Score of what the row is about",
            "ai_score probability prob prediction pred confidence malignancy_score "
            "abnormality_score cancer_probability cancer_score risk_score image_score",
        ),
        "case_score": Field("Score of the case", "exam_score study_score"),
        "breast_score": Field("Score of the row’s breast", "side_score"),
        "left_score": Field("Score of the left breast", "score_left score_l l_score"),
        "right_score": Field("Score of the right breast", "score_right score_r r_score"),
        "mark_score": Field("Score of the mark", "lesion_score region_score finding_score"),
    },
    "Marks, in the source image’s pixels": {
        "xmin": Field("Box: left", "x x1 box_x bbox_x"),
        "ymin": Field("Box: top", "y y1 box_y bbox_y"),
        "xmax": Field("Box: right", "x2"),
        "ymax": Field("Box: bottom", "y2"),
        "centre_x": Field("Centre: column", "center_x x_center x_centre cx"),
        "centre_y": Field("Centre: row", "center_y y_center y_centre cy"),
        "box_width": Field("Box: width", "width w bbox_width"),
        "box_height": Field("Box: height", "height h bbox_height"),
        "image_width": Field("Image: columns", "columns"),
        "image_height": Field("Image: rows", "rows"),
    },
}
FIELDS = {name: field for group in GROUPS.values() for name, field in group.items()}
IDENTIFIERS = ("patient", "exam", "accession", "study_uid", "file", "sop_uid")
SCORES = tuple(GROUPS["Scores"])
_SPELLINGS = {key: name for name, field in FIELDS.items() for key in (name, *field.headers.split())}
_PLAIN = {key.replace("_", ""): name for key, name in _SPELLINGS.items()}
#: What tells a table's header from a title above it.
KNOWN = (*_SPELLINGS, *_PLAIN)
_PAIRS = (
    ("xmin", "ymin"),
    ("xmax", "ymax"),
    ("centre_x", "centre_y"),
    ("box_width", "box_height"),
    ("image_width", "image_height"),
)


def meanings(keys: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Each column's field, or "". A person's choice stands; two plain rivals are both kept."""
    plain = {key: _PLAIN.get(key.replace("_", ""), "") for key in keys}
    taken = {chosen[key] for key in plain if key in chosen}
    found = {key: chosen.get(key, "" if name in taken else name) for key, name in plain.items()}
    # Beside corners, or with no box at all, these words may as well be the image's size.
    if "xmax" in found.values() or {"xmin", "centre_x"}.isdisjoint(found.values()):
        found |= {key: "" for key in ("width", "height", "w", "h") if key in found.keys() - chosen}
    return found


def columns_by_field(name: str, found: Mapping[str, str]) -> dict[str, str]:
    """The column of each field, once they are seen to make sense together."""
    counts = Counter(field for field in found.values() if field)
    if problem := _problem(counts, found):
        raise ResultsError(f"{name}: {problem}")
    return {field: key for key, field in found.items() if field}


def _problem(has: Counter[str], found: Mapping[str, str]) -> str:
    for field, count in has.items():
        if count > 1:
            rivals = " and ".join(key for key in found if found[key] == field)
            return f"the columns {rivals} could each be the field {field}. Choose one."
    if not any(field in has for field in IDENTIFIERS):
        return "no column plainly names a patient, an exam or an image. Choose one."
    for one, other in _PAIRS:
        if (one in has) != (other in has):
            return f"the fields {one} and {other} go together. Choose both, or neither."
    is_marked = "xmin" in has or "centre_x" in has
    if not is_marked and not any(field in has for field in SCORES):
        return "no column plainly holds a score. Choose one."
    if not is_marked and any(field in has for field in ("xmax", "box_width", "mark_score")):
        return "a mark needs its left and top, or its centre. Choose their columns."
    if "xmax" in has and "xmin" not in has:
        return "a box's right and bottom need its left and top. Choose their columns."
    is_detailed = any(field in has for field in ("side", "view", "file", "sop_uid"))
    if not is_detailed and (is_marked or "breast_score" in has):
        return "a mark or a breast's score needs a column for the side, file or image."
    if not is_detailed and "score" in has and "case_score" in has:
        return "two columns could each be the case's score. Leave one out."
    return ""
