import zipfile

import pytest

from benchmarks.fuzz.mutations import zipped
from cases.importing.files import Source, list_files
from cases.importing.workers import read_heading
from tests.dicoms import dicom_bytes

WHOLE = zipped({"a.dcm": dicom_bytes()}, zipfile.ZIP_STORED)


def moved(data):
    """Its directory puts the member before the start of the file."""
    return data[:-6] + (2**20).to_bytes(4, "little") + data[-2:]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (WHOLE, ""),
        (zipped({}), "The zip is empty or damaged. Copy or make it again."),
        (moved(WHOLE), "The zip is damaged at this file. Copy or make it again."),
        # A folder has no content, so this is a file whose name was damaged.
        (WHOLE.replace(b"a.dcm", b"a.dc/"), ""),
    ],
    ids=["whole", "empty", "moved", "slash"],
)
def test_no_zip_or_member_is_passed_over_in_silence(tmp_path, data, problem):
    (path := tmp_path / "images.zip").write_bytes(data)
    assert [read_heading(file).problem for file in list_files(Source("", path))] == [problem]
