"""Damage under checksums that fit."""

import gzip
import io
import json
import tarfile

import pytest
from django.db import connection

from cases.models import Exam
from readerstudy.audit.verify import verify_site
from readerstudy.backup import rows
from readerstudy.backup.container import CONTENTS, LABEL, DamagedBackupError, Reader
from tests.readerstudy.backup.test_faults import repacked
from tests.tampering import unprotected

STATED = {"time": "2025", "migrations": [["jobs", "0001"]], "tables": {}, "withdrawn": []}
MEMBERS = {
    LABEL: b'{"format": 1, "software": "1"}',
    "keys/secret-key": b"key",
    CONTENTS: json.dumps(STATED).encode(),
}


def checked(data):
    backup = Reader(io.BytesIO(data))
    backup.check()
    return backup


@pytest.mark.parametrize(
    ("kind", "size"),
    [(tarfile.XHDTYPE, 2**60), (tarfile.GNUTYPE_LONGNAME, 2**60), (b"0", 2**80), (b"0", -512)],
)
def test_a_header_of_an_impossible_size_is_refused(kind, size):
    header = tarfile.TarInfo("files/x")
    header.type, header.size = kind, size
    whole = repacked(MEMBERS)
    with pytest.raises(DamagedBackupError, match=r"not a plain file|list of members is broken"):
        checked(whole[:1024] + header.tobuf(tarfile.GNU_FORMAT) + whole[1024:])


def test_a_long_name_still_has_its_extended_header():
    assert f"files/{'a' * 200}" in checked(repacked(MEMBERS | {f"files/{'a' * 200}": b""}))


@pytest.mark.parametrize(
    "change",
    [
        {CONTENTS: b"{"},
        {CONTENTS: json.dumps(STATED | {"migrations": [["jobs", 1]]}).encode()},
        {CONTENTS: json.dumps(STATED | {"time": "\ud800"}).encode()},
        {LABEL: b'{"format": 1}'},
        {"keys/secret-key": b"\xff"},
    ],
)
def test_a_description_of_another_shape_is_refused(change):
    assert checked(repacked(MEMBERS)).contents() == STATED
    with pytest.raises(DamagedBackupError, match="or the key cannot be read"):
        checked(repacked(MEMBERS | change)).contents()


@pytest.mark.parametrize("piece", [b"no gzip", gzip.compress(b"\xff"), gzip.compress(b"[]")])
def test_a_row_that_cannot_be_read_is_refused_and_not_quoted(db, piece):
    backup = checked(repacked(MEMBERS | {"tables/cases.exam/000000.jsonl.gz": piece}))
    table = {"columns": [field.column for field in Exam._meta.local_concrete_fields], "rows": 1}
    with pytest.raises(DamagedBackupError, match=r"damaged: a row of cases\.exam cannot be read\."):
        rows.load(Exam, table, backup)


def test_verify_names_what_an_unreadable_row_keeps_it_from_checking(study):
    # No float is this large, so the record has no canonical form.
    with unprotected(), connection.cursor() as cursor:
        cursor.execute("UPDATE studies_protocol SET content = %s", [f"[{'9' * 400}]"])
    said = "The trail and its records cannot be checked in full: a row is damaged or missing."
    assert said in list(verify_site())
