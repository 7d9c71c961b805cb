"""Tables as lines of JSON that mean the same on either database."""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypedDict

from django.db import connection, connections, models
from django.db.models.functions import Cast
from isal import igzip

from readerstudy.backup.container import DamagedBackupError, Reader, Writer
from readerstudy.errors import MALFORMED

PIECE_BYTES = 1 << 20
# One row can be large: a draw holds its whole pool.
ROWS_AT_ONCE = 100
# Their values go into a database as JSON gives them. A JSON column travels as its text, which
# keeps every digit, and keeps SQL's NULL apart from JSON's null.
_PLAIN = (
    *(models.IntegerField, models.FloatField, models.BooleanField),
    *(models.CharField, models.TextField, models.JSONField),
)


class Table(TypedDict):
    columns: list[str]
    rows: int


def _spelled(value: Any) -> str:
    """As the field's own `to_python` reads it."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_spelled).encode


def _fields(model: type[models.Model]) -> "dict[str, models.Field[Any, Any]]":
    return {str(field.column): field for field in model._meta.local_concrete_fields}


def dump(model: type[models.Model], backup: Writer) -> Table:
    fields = _fields(model)
    selected = [
        Cast(f.attname, models.TextField()) if isinstance(f, models.JSONField) else f.attname
        for f in fields.values()
    ]
    rows = model._base_manager.order_by("pk").values_list(*selected).iterator(ROWS_AT_ONCE)
    count = 0
    for number, lines in enumerate(_pieces(map(_encode, rows))):
        piece = igzip.compress("\n".join([*lines, ""]).encode(), 1)
        backup.add_bytes(f"tables/{model._meta.label_lower}/{number:06}.jsonl.gz", piece)
        count += len(lines)
    return Table(columns=list(fields), rows=count)


def _pieces(lines: Iterable[str]) -> Iterator[list[str]]:
    """A tar states a member's size before its content, so a table goes in pieces."""
    piece, size = [], 0
    for line in lines:
        piece.append(line)
        size += len(line)
        if size >= PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def load(model: type[models.Model], table: Table, backup: Reader) -> None:
    try:
        _load(model, table, backup)
    except (*MALFORMED, gzip.BadGzipFile, zlib.error, EOFError):
        # The error's own text may quote the row.
        raise DamagedBackupError(f"a row of {model._meta.label_lower} cannot be read") from None


def _load(model: type[models.Model], table: Table, backup: Reader) -> None:
    """Plain SQL, so that no default, signal or `save` can touch a value."""
    fields, quote = _fields(model), connection.ops.quote_name
    if sorted(fields) != sorted(table["columns"]):
        raise DamagedBackupError(f"{model._meta.label_lower} has other columns than its migrations")
    pieces = _read(model, [fields[column] for column in table["columns"]], backup)
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, table['columns']))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in chain.from_iterable(pieces):
                    copy.write_row(row)
        else:
            blanks = ", ".join(["%s"] * len(fields))
            insert = f"INSERT INTO {target} VALUES ({blanks})"
            # Django would keep all of one long iterator in memory.
            for piece in pieces:
                cursor.executemany(insert, piece)
    if model._base_manager.count() != table["rows"]:
        raise DamagedBackupError(f"{model._meta.label_lower} has lost or gained rows")


def _read(
    model: type[models.Model], fields: "list[models.Field[Any, Any]]", backup: Reader
) -> Iterator[list[list[Any]]]:
    database = connections[connection.alias]  # the proxy costs a look-up at each use
    spelled = [
        (index, field)
        for index, field in enumerate(fields)
        if not isinstance(getattr(field, "target_field", field), _PLAIN)
    ]
    for name in backup.below(f"tables/{model._meta.label_lower}"):
        lines = gzip.decompress(backup.open(name).read()).splitlines()
        piece = json.loads(b"[%b]" % b",".join(lines))
        for row in piece:
            for index, field in spelled:
                row[index] = field.get_db_prep_save(field.to_python(row[index]), database)
        yield piece
