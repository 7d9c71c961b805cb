"""From a source file to the bytes that the library stores."""

import datetime
import hashlib
from dataclasses import dataclass, field

from cases.imaging import allowed
from cases.imaging.errors import ImageError
from cases.imaging.facts import Hanging, Role, Side, Spacing, View
from cases.imaging.fingerprint import fingerprint
from cases.imaging.greyscale import read_greyscale
from cases.imaging.header import reason_to_set_aside
from cases.imaging.keyed import new_uid, pixel_key
from cases.imaging.machines import read_machine
from cases.imaging.orientation import (
    faces_away,
    guess_hanging,
    hanging_from_orientation,
    read_orientation,
)
from cases.imaging.source import Readable, open_source
from cases.imaging.spacing import read_spacing, spacing_attributes
from cases.imaging.views import read_modifiers, role_of
from cases.imaging.writing import write_stored

MAX_AGE = 90
FACES_AWAY = (
    "Hung as its header says, its chest wall is on the wrong edge, so its side or orientation "
    "may be wrong. Check it on the contact sheet."
)


@dataclass(frozen=True)
class PreparedImage:
    """A de-identified image. Nothing in it identifies the source."""

    data: bytes = field(repr=False)
    sha256: str
    # Equal for equal pixels within one collection.
    pixel_key: str
    fingerprint: str
    sop_uid: str
    # As written in the file: shifted, and capped.
    date: datetime.date | None
    age: int | None
    rows: int
    columns: int
    side: Side
    view: View
    modifiers: tuple[str, ...]
    role: Role
    hanging: Hanging
    spacing: Spacing | None
    lossy: bool
    make: str
    model: str
    # What a person should look at.
    remarks: tuple[str, ...] = ()


def prepare(
    path: Readable,
    *,
    key: bytes,
    patient: str,
    exam: str,
    side: Side,
    view: View,
    date: datetime.date | None = None,
    shift: datetime.timedelta,
    age: int | None = None,
) -> PreparedImage:
    """Decode a file and build its stored form. Raises ImageError, for a set-aside image too.

    `patient` is the woman's new code and is written into the file. `exam` is any text that
    tells her exams apart; only an HMAC of it is kept. `date` and `age` are the true ones, and
    `shift` is her `keyed.date_shift`.
    """
    # All of it, so that no value of one file can fail the import of the others.
    with open_source(path) as source:
        dataset = source.dataset
        if reason := reason_to_set_aside(dataset):
            raise ImageError(reason)
        pixels, bits = source.read_pixels()
        greyscale = read_greyscale(dataset, pixels)
        modifiers, orientation = read_modifiers(dataset), read_orientation(dataset)
        spacing, lossy = read_spacing(dataset), source.lossy
        make, model = read_machine(dataset)
        kept = allowed.acquisition_attributes(dataset) | spacing_attributes(dataset, spacing)

        duplicate_key = pixel_key(key, pixels)
        identity = allowed.Identity(
            patient=patient,
            study_uid=new_uid(key, "study", patient, exam),
            series_uid=new_uid(key, "series", patient, exam, side, view),
            sop_uid=new_uid(key, "image", patient, exam, side, view, duplicate_key),
            date=date + shift if date else None,
            age=None if age is None else min(age, MAX_AGE),
        )
        attributes = {
            **kept,
            **allowed.identity_attributes(identity),
            **allowed.view_attributes(side, view, modifiers),
            **allowed.greyscale_attributes(greyscale),
            # A guess is no fact about the patient, so it stays out of the file.
            "PatientOrientation": list(orientation) if orientation else None,
            "LossyImageCompression": "01" if lossy else "00",
            "Manufacturer": make,
            "ManufacturerModelName": model,
        }
        if orientation:
            hanging = hanging_from_orientation(orientation, side, view)
        else:
            hanging = guess_hanging(pixels, greyscale, side, view)
        doubtful = orientation and faces_away(pixels, greyscale, side, hanging)
        data = write_stored(attributes, pixels, bits)
    return PreparedImage(
        data=data,
        sha256=hashlib.sha256(data).hexdigest(),
        pixel_key=duplicate_key,
        fingerprint=fingerprint(pixels),
        sop_uid=identity.sop_uid,
        date=identity.date,
        age=identity.age,
        rows=pixels.shape[0],
        columns=pixels.shape[1],
        side=side,
        view=view,
        modifiers=modifiers,
        role=role_of(view, modifiers),
        hanging=hanging,
        spacing=spacing,
        lossy=lossy,
        make=make,
        model=model,
        remarks=(FACES_AWAY,) if doubtful else (),
    )
