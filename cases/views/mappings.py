"""The page on which a coordinator says what a table's columns and values mean."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from cases.importing.table import check_tables
from cases.mapping import editing
from cases.mapping.actions import save_mapping
from cases.mapping.choosing import choose, open_table
from cases.mapping.description import TableMapping
from cases.mapping.fields import FIELDS
from cases.mapping.reading import read_rows
from cases.mapping.suggesting import with_suggestions
from cases.models import Link
from cases.views.access import collection_for
from readerstudy.pages import Request
from readerstudy.tables import Table, TableError, sheet_names


def page(request: Request, slug: str, pk: int, link: int) -> HttpResponse:
    collection = collection_for(request, slug)
    run = get_object_or_404(collection.imports, pk=pk)
    table = get_object_or_404(run.links, pk=link, kind=Link.Kind.TABLE)
    if not run.is_editable:
        return redirect(run)
    sheets = sheet_names(bytes(table.data), name=table.name)
    form = request.POST.dict()
    context: dict[str, Any] = {"collection": collection, "run": run, "link": table}
    context |= {"sheets": sheets if sheets[1:] else [], "sheet": form.get("sheet", "")}
    try:
        cells, mapping = opened(table, form)
        mapping = editing.edited(mapping, cells, form)
        context |= _inputs(mapping, cells)
        rows = read_rows(cells, mapping, table)
        context["preview"] = editing.preview(rows)
        check_tables([rows])
    except TableError as error:
        context["problem"] = str(error)
    else:
        if "save" in form:
            save_mapping(link=table, mapping=mapping, by=request.user)
            return redirect(run)
    return render(request, "cases/mapping.html", context)


def opened(link: Link, form: dict[str, Any]) -> tuple[Table, TableMapping]:
    """The table, and the mapping that the form's answers change."""
    sheet = form.get("sheet", "")
    # Without a sheet's name, a workbook of several may not open at all.
    with suppress(TableError):
        cells, mapping = choose(link.run.collection, link)
        if sheet in ("", mapping.sheet):
            return cells, mapping if mapping.title else with_suggestions(mapping, cells)
    cells = open_table(link, sheet)
    return cells, with_suggestions(TableMapping.plain(cells.columns), cells)


def _inputs(mapping: TableMapping, cells: Table) -> dict[str, Any]:
    return {
        "mapping": mapping,
        "sheet": mapping.sheet,
        "rows": len(cells),
        "columns": list(editing.columns_of(mapping, cells)),
        "fields": editing.field_choices(),
        "constants": [
            (name, FIELDS[name], mapping.constants.get(name)) for name in editing.CONSTANTS
        ],
        "nothing": editing.NOTHING,
    }
