"""A damaged workbook is refused, whatever it does to the parser."""

import zipfile
from pathlib import Path

import pytest

from benchmarks.fuzz.mutations import unzipped, zipped
from readerstudy.stats import Reads, StatsError
from readerstudy.tables import TableError, read_table
from tests.readerstudy.test_tables import workbook

SHEET = "xl/worksheets/sheet1.xml"
DAMAGED = "^a.xlsx is damaged, has a password or is not a workbook. Save it again as XLSX or CSV.$"


@pytest.fixture
def parts():
    return unzipped(workbook(A={"A1": ["patient", "age"], "A2": ["P1", 61]}))


def test_a_far_cell_in_another_spelling_does_not_take_the_servers_memory(parts):
    parts[SHEET] = parts[SHEET].replace(b'r="B2"', b"r='CV999999'")
    with pytest.raises(TableError, match=DAMAGED):
        read_table(zipped(parts), name="a.xlsx")


@pytest.mark.parametrize(
    ("at", "new"),
    [(1925, b"\xff\xff\xdc\x05"), (1547, b"\x00")],
    ids=["a cell that asks for 3 GB", "a record that makes the parser panic"],
)
def test_a_damaged_excel_97_workbook_is_refused(at, new):
    data = (Path(__file__).parent / "data" / "cases.xls").read_bytes()
    with pytest.raises(TableError, match=DAMAGED):
        read_table(data[:at] + new + data[at + len(new) :], name="a.xlsx")


@pytest.mark.parametrize(("old", "new"), [(b"<v>61<", b"<v>67<"), (b"<t>P1<", b"<t>P7<")])
def test_a_changed_byte_in_any_part_is_found_by_its_checksum(parts, old, new):
    data = zipped(parts, zipfile.ZIP_STORED)
    assert read_table(data).columns == {"patient": ["P1"], "age": ["61"]}
    with pytest.raises(TableError, match=DAMAGED):
        read_table(data.replace(old, new), name="a.xlsx")


def test_a_message_keeps_its_way_out_in_sight_however_long_the_cell():
    table = f"reader,case,modality,score\n-1,1,0,1\nR1,{'x' * 9000},a,5\n"
    with pytest.raises(TableError, match=r"^t, row 3, column case: case 'x+…x+' has no truth. Add"):
        Reads.from_file(f"BEGIN DATA:\n{table.split(maxsplit=1)[1]}".encode(), name="t")
    assert len(str(StatsError("x" * 9000))) < 1000


def test_a_null_character_in_a_cell_is_refused_with_its_row():
    with pytest.raises(TableError, match="row 2: a cell holds a null character"):
        read_table(workbook(A={"A1": ["patient"], "A2": ["P\0"]}))
