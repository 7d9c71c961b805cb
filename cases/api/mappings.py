"""What the columns and values of an import's table mean."""

from dataclasses import replace
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.api.imports import InImport
from cases.importing.actions import require_editable
from cases.importing.table import ONLY_EXAM, check_tables
from cases.mapping import editing
from cases.mapping.actions import save_mapping
from cases.mapping.choosing import open_table, opened
from cases.mapping.description import TableMapping
from cases.mapping.fields import ATTRIBUTE, FIELDS
from cases.mapping.reading import read_rows
from cases.models import Link
from readerstudy.api.shapes import Sent, builder_of, texts
from readerstudy.errors import RefusedError
from readerstudy.tables import Table, TableError, sheet_names, value_key

Mapping = builder_of(TableMapping)


class SheetQuery(Sent):
    sheet = serializers.CharField(default="", max_length=100)


class MappedTableSerializer(serializers.Serializer[Any]):
    sheets = texts()
    columns = serializers.DictField(child=serializers.CharField(), help_text="Headers, by key.")
    mapping = Mapping(help_text="As saved, or as suggested. Change it and send it back.")
    problem = serializers.CharField(help_text="Why the table cannot be read so; or empty.")
    preview = serializers.ListField(child=texts(), help_text="A header, and the first rows.")


class TableMappingView(InImport):
    serializer_class = MappedTableSerializer

    def find(self) -> None:
        super().find()
        self.table = get_object_or_404(self.run.links, pk=self.kwargs["link"], kind=Link.Kind.TABLE)
        require_editable(self.run, self.user)

    @extend_schema(parameters=[SheetQuery])
    def get(self, request: Request, **_: Any) -> Response:
        """How a table would be read."""
        cells, mapping = opened(self.table, self.asked(SheetQuery)["sheet"])
        return self._show(cells, editing.edited(mapping, cells, {}))

    @extend_schema(request=Mapping)
    def post(self, request: Request, **_: Any) -> Response:
        """Save the mapping, for this table and every later one with its columns."""
        mapping = self.sent(Mapping)
        cells = open_table(self.table, mapping.sheet, mapping.columns)
        mapping = _checked(mapping, cells)
        check_tables([read_rows(cells, mapping, self.table)])
        save_mapping(link=self.table, mapping=mapping, by=self.user)
        return self._show(cells, mapping)

    def _show(self, cells: Table, mapping: TableMapping) -> Response:
        problem, preview = "", []
        try:
            rows = read_rows(cells, mapping, self.table)
            header, first = editing.preview(rows)
            preview = [header, *first]
            check_tables([rows])
        except TableError as error:
            problem = str(error)
        sheets = sheet_names(bytes(self.table.data), name=self.table.name)
        shown = {"sheets": sheets, "columns": cells.headers, "mapping": mapping.as_json()}
        return Response(shown | {"problem": problem, "preview": preview})


def _checked(mapping: TableMapping, cells: Table) -> TableMapping:
    """The page offers only what exists. A program can name anything, and must be told."""
    rules = {}
    for column, rule in mapping.rules.items():
        _require(column, list(cells.columns), "A column's key")
        _require(rule.field, [*FIELDS, ATTRIBUTE], f"The field of {column}")
        meanings = FIELDS[rule.field].values if rule.field in FIELDS else []
        if rule.values and not meanings:
            raise RefusedError(f"{rule.field} is no choice, so {column} has no values to map.")
        for meaning in filter(None, rule.values.values()):
            _require(meaning, meanings, f"The meaning of a value of {column}")
        values = {value_key(cell): meaning for cell, meaning in rule.values.items()}
        name = (rule.name or column) if rule.field == ATTRIBUTE else ""
        rules[column] = replace(rule, values=values, name=" ".join(name.split()))
    for name, value in mapping.constants.items():
        _require(name, [*editing.CONSTANTS, "exam"], "A constant")
        _require(value, FIELDS[name].values or [ONLY_EXAM], f"The constant {name}")
    return replace(mapping, rules=rules)


def _require(given: str, known: list[str], what: str) -> None:
    if given not in known:
        raise RefusedError(f"{what} is one of {', '.join(known)}; not “{given}”.")
