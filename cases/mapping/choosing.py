"""Opens a table, and finds the mapping for it: a saved one, a public layout, or the plain one."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from cases.mapping.description import TableMapping
from cases.mapping.fields import FIELDS
from cases.mapping.layouts import LAYOUTS, layout_of
from cases.mapping.suggesting import SYNONYMS, with_suggestions
from cases.models import Collection, Link, SavedMapping
from readerstudy.tables import Table, TableError, column_key, read_table, sheet_names

# These name columns, but fill cells too, where they would make a row of data pass for the header.
_ALSO_VALUES = {"cancer", "biopsy", "lesion", "pathology", "normal", "benign", "malignant"}


def open_table(link: Link, sheet: str = "", columns: Iterable[str] = ()) -> Table:
    telling = (column for _, columns in LAYOUTS for column in columns)
    known = {*FIELDS, *SYNONYMS, *telling, *columns} - _ALSO_VALUES
    return read_table(bytes(link.data), name=link.name, known=known, sheet=sheet, any_header=True)


def header_key(collection: Collection, cells: Table) -> str:
    """Keyed, since a table without a header has a woman's data in its place."""
    return collection.pseudonym("header", *sorted(cells.columns))[:32]


def name_key(collection: Collection, link: Link) -> str:
    return collection.pseudonym("table", column_key(link.name))[:32]


def choose(collection: Collection, link: Link) -> tuple[Table, TableMapping]:
    if link.mapping:
        mapping = TableMapping.from_json(link.mapping)
        return open_table(link, mapping.sheet, mapping.columns), mapping
    # A dry run's collection may not exist.
    stored = SavedMapping.objects.filter(
        collection=collection.pk or 0, only_for__in=["", name_key(collection, link)]
    )
    saved = [(one.header, TableMapping.from_json(one.mapping)) for one in stored.order_by("-pk")]
    columns = {column for _, mapping in saved for column in mapping.columns}
    if sheets := {mapping.sheet for _, mapping in saved if mapping.sheet}:
        sheets.intersection_update(sheet_names(bytes(link.data), name=link.name))
    for header, mapping in saved:
        if mapping.sheet in sheets:
            cells = open_table(link, mapping.sheet, columns)
            if header == header_key(collection, cells):
                return cells, mapping
    cells = open_table(link, columns=columns)
    header = header_key(collection, cells)
    same = next((mapping for its, mapping in saved if its == header), None)
    plain = TableMapping.plain(cells.columns)
    fitting = (
        mapping
        for _, mapping in saved
        # One that names only the plain columns would keep the others from being read.
        if mapping.columns.issubset(cells.columns) and mapping.columns - plain.columns
    )
    widest = max(fitting, key=lambda mapping: len(mapping.columns), default=None)
    return cells, replace(same or layout_of(cells.columns) or widest or plain, sheet="")


def opened(link: Link, sheet: str) -> tuple[Table, TableMapping]:
    """The table, and the mapping that a person's answers change."""
    # Without a sheet's name, a workbook of several may not open at all.
    with suppress(TableError):
        cells, mapping = choose(link.run.collection, link)
        if sheet in ("", mapping.sheet):
            return cells, mapping if mapping.title else with_suggestions(mapping, cells)
    cells = open_table(link, sheet)
    return cells, with_suggestions(TableMapping.plain(cells.columns), cells)
