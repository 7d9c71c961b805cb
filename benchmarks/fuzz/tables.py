"""Tables in each container, and the ways to damage their cells, their text and their packing."""

import csv
import datetime as dt
import io
import re
import zipfile
from collections.abc import Mapping
from random import Random
from xml.sax.saxutils import escape

import xlsxwriter

from benchmarks.fuzz import mutations
from benchmarks.fuzz.harness import Mutant

Rows = list[list[str]]

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d+)?")
_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_URN = "urn:oasis:names:tc:opendocument:xmlns"


def _text(rows: Rows, separator: str = ",", encoding: str = "utf-8") -> bytes:
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode(encoding)


def _xlsx(rows: Rows) -> bytes:
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        book.set_properties({"created": dt.datetime(2020, 1, 1, tzinfo=dt.UTC)})
        sheet = book.add_worksheet()
        for y, row in enumerate(rows):
            for x, cell in enumerate(row):
                if re.fullmatch(r"20\d\d-\d\d-\d\d", cell):
                    sheet.write_datetime(y, x, dt.date.fromisoformat(cell))
                elif _NUMBER.fullmatch(cell):
                    sheet.write_number(y, x, float(cell))
                elif cell:
                    sheet.write_string(y, x, cell)
    return mutations.zipped(mutations.unzipped(out.getvalue()))


def _ods(rows: Rows) -> bytes:
    cell = (
        '<table:table-cell table:number-columns-repeated="1" office:value-type="string">'
        "<text:p>{}</text:p></table:table-cell>"
    )
    row = '<table:table-row table:number-rows-repeated="1">{}</table:table-row>'
    body = "".join(row.format("".join(cell.format(escape(c)) for c in cells)) for cells in rows)
    spaces = " ".join(f'xmlns:{name}="{_URN}:{name}:1.0"' for name in ("office", "table", "text"))
    parts = {
        "mimetype": _ODS,
        "META-INF/manifest.xml": f'<manifest:manifest xmlns:manifest="{_URN}:manifest:1.0"/>',
        "content.xml": (
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>"
        ),
    }
    return mutations.zipped({k: v.encode() for k, v in parts.items()}, zipfile.ZIP_STORED)


def _rows(data: bytes) -> Rows:
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def in_containers(texts: Mapping[str, str]) -> dict[str, bytes]:
    """Each CSV text as people save it."""
    seeds = {}
    for name, text in texts.items():
        rows = _rows(text.encode())
        seeds[f"{name}.tsv"] = _text(rows, "\t", "utf-16")
        seeds |= {f"{name}.xlsx": _xlsx(rows), f"{name}.ods": _ods(rows)}
    return seeds


def in_table(random: Random, name: str, data: bytes) -> Mutant:
    chance = random.random()
    if name.endswith((".xlsx", ".ods")):
        if chance < 0.25:
            damage = random.choice((mutations.in_bytes, mutations.in_zip_headers))
            return Mutant(damage(random, data), is_evident=True)
        parts = mutations.unzipped(data)
        sheets = [part for part in parts if re.search(r"sheet\d|content\.xml", part)]
        part = random.choice(sheets if chance < 0.75 else list(parts))
        parts[part] = mutations.in_text(random, parts[part])
        return Mutant(mutations.zipped(parts))
    if name.endswith(".xls"):
        # Most of such a file is padding.
        filled = [at for at, byte in enumerate(data) if 0 < byte < 255]
        for _ in range(3):
            data = mutations.overwrite(random, data, random.choice(filled) + random.randrange(4))
        return Mutant(data)
    if name.endswith(".tsv") or chance < 0.1:
        return Mutant(mutations.in_bytes(random, data))
    if chance < 0.25:
        return Mutant(mutations.in_text(random, data))
    rows = _rows(data)
    for _ in range(random.choice((1, 1, 2, 3))):
        rows = _in_cells(random, rows) or [["nothing"]]
    return Mutant(_text(rows, random.choice(",,,;\t")))


def _in_cells(random: Random, rows: Rows) -> Rows:
    y = 0 if random.random() < 0.1 else random.randrange(len(rows))
    x = random.randrange(len(rows[y]) or 1)
    # Another cell's value is plausible, and so gets past the first checks.
    other = random.choice(rows)
    near = other[x : x + 1] if random.random() < 0.8 else random.choices(other or [""])
    new = near if random.random() < 0.4 else [mutations.odd_text(random)]
    chance = random.random()
    if chance < 0.55:
        rows[y][x : x + 1] = new
    elif chance < 0.75:
        for row in rows[1 :: random.choice((1, 2))]:
            row[x : x + 1] = [cell[:300] for cell in new]
    elif chance < 0.8:
        for row in rows:
            del row[x : x + 1]
    elif chance < 0.9:
        rows = [row for row in rows if row is rows[0] or row[x : x + 1] != rows[y][x : x + 1]]
    else:
        rows = random.choice((rows[:y], [*rows, list(rows[y])], rows[::2], rows[::-1]))
    return rows
