"""The page on which a coordinator says what a table's columns and values mean."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from cases.importing.table import check_tables
from cases.mapping import editing
from cases.mapping.actions import save_mapping
from cases.mapping.choosing import opened
from cases.mapping.description import TableMapping
from cases.mapping.fields import FIELDS
from cases.mapping.reading import read_rows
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
        cells, mapping = opened(table, form.get("sheet", ""))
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
