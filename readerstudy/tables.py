"""The product's one table reader (CSV, TSV, XLSX, XLS) and its one CSV writer.

A file as people really save it reads the same as a clean one. Where it could mean two things,
a `TableError` names the row, the column, the cause and the way out.
"""

import csv
import datetime as dt
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal, TypeVar

import charset_normalizer

from readerstudy import zips
from readerstudy.workbooks import Workbook, WorkbookError, open_workbook

T = TypeVar("T")

MAX_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_ROWS = 2_000_000
MAX_CELLS = 30_000_000
HEADER_SEARCH_ROWS = 50
MAX_MESSAGE = 1500

#: How R, pandas, databases and spreadsheets write "no value", in lower case.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})

# In order of preference. A table has too little prose to tell legacy code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = ",;\t|"
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_WHOLE = re.compile(r"(-?\d+)[.,]0+")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TIME = re.compile(r",?[T ]\s*\d{1,2}:\d\d.*")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4})")
_DATE_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")


class QuotingError(Exception):
    """Its message may quote cells of any length, so only its two ends are sure to be shown."""

    def __str__(self) -> str:
        text = super().__str__()
        return text if len(text) <= MAX_MESSAGE else f"{text[:400]}…{text[-400:]}"


class TableError(QuotingError, ValueError):
    """A table cannot be read as it stands. The message is one line, fit to show to a user."""


def column_key(header: str) -> str:
    """The name that a header goes by: ``" BIRADS Forced"`` is ``"birads_forced"``."""
    return re.sub(r"[\W_]+", "_", _plain(header).casefold()).strip("_")


def value_key(cell: str) -> str:
    """What the spellings of one value share, such as ``Left``, ``LEFT.``; or ``4`` and ``4.0``."""
    return " ".join(_whole(_plain(cell)).casefold().removesuffix(".").split())


@dataclass(frozen=True)
class Table:
    """Columns of trimmed text, by `column_key`, with typed accessors.

    Each accessor gives one value a row. A blank cell gives `None` (`""` from `text`), and so does
    every cell of an absent column, unless `required` makes either an error.
    """

    name: str
    #: Each row's number as a spreadsheet shows it, title rows and empty rows counted.
    row_numbers: Sequence[int]
    columns: Mapping[str, Sequence[str]]
    #: Each column's header as it was written.
    headers: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.columns

    def error(self, index: int, column: str, problem: str) -> TableError:
        """An error about one cell; `index` counts the table's rows from 0."""
        row = self.row_numbers[index]
        return TableError(f"{self.name}, row {row}, column {column}: {problem}")

    def require(self, *columns: str) -> None:
        """Insist that these columns exist, though their cells may be blank."""
        if absent := [column for column in columns if column not in self]:
            raise TableError(
                f"{self.name} has no column {', '.join(absent)}; it has "
                f"{_shorten(', '.join(self.columns))}. Add the column, or correct its header."
            )

    def text(self, column: str, *, required: bool = False) -> list[str]:
        """Text as written, except that a column of only ``4.0``, ``17.0`` loses its ``.0``."""
        cells = self._cells(column, required)
        if required and "" in cells:
            raise self.error(cells.index(""), column, "the cell is empty. Fill it in.")
        distinct = dict.fromkeys(filter(None, cells))
        if rounded := next(filter(_ROUNDED_ID.fullmatch, distinct), None):
            raise self.error(
                cells.index(rounded),
                column,
                f"a spreadsheet rounded a long number to {rounded}. "
                "Format the column as text, and enter its values again.",
            )
        if all(map(_WHOLE.fullmatch, distinct)):
            return [_whole(cell) for cell in cells]
        return list(cells)

    def number(self, column: str, *, required: bool = False) -> list[float | None]:
        """Finite numbers, with a decimal point or a decimal comma."""
        written = {_plain(cell) for cell in set(self._cells(column, required))}
        # "1,250" is a decimal only if the column also holds one such as "0,5", and no point.
        comma_is_decimal = not any("." in cell for cell in written) and any(
            "," in cell and not _GROUPED.fullmatch(cell) for cell in written
        )

        def parse(cell: str) -> float:
            cell = _plain(cell)
            if not _NUMBER.fullmatch(cell) or math.isinf(value := float(cell.replace(",", "."))):
                raise ValueError("is not a number. Write digits alone, such as 12 or 0.5.")
            if not comma_is_decimal and _GROUPED.fullmatch(cell):
                raise ValueError(
                    "could hold a decimal comma or a thousands separator. "
                    f"Write {cell.replace(',', '.')} or {cell.replace(',', '')}."
                )
            return value

        return self._convert(column, parse, required)

    def date(
        self, column: str, *, required: bool = False, first: Literal["day", "month", ""] = ""
    ) -> list[dt.date | None]:
        """Dates with a four-digit year. Unless told which is `first`, the whole column decides."""
        days = (_TIME.sub("", cell) for cell in set(self._cells(column, required)))
        pairs = [(int(m[1]), int(m[2])) for m in map(_YEAR_LAST.fullmatch, days) if m]
        day_first = first == "day" if first else any(b <= 12 < a for a, b in pairs)
        month_first = first == "month" if first else any(a <= 12 < b for a, b in pairs)

        def parse(cell: str) -> dt.date:
            day = _whole(_TIME.sub("", cell))
            if match := _YEAR_LAST.fullmatch(day):
                a, b, year = match.groups()
                if day_first and month_first:
                    raise ValueError(
                        "is in a column that mixes day-first and month-first dates. "
                        "Write dates as YYYY-MM-DD."
                    )
                if not (day_first or month_first) and int(a) != int(b):
                    raise ValueError(
                        "is ambiguous: nothing in the column shows whether the day or the month "
                        "comes first. Write dates as YYYY-MM-DD."
                    )
                if first and int(b if day_first else a) > 12:
                    raise ValueError(f"does not have the {first} first, as was chosen.")
                day = f"{year} {b} {a}" if day_first else f"{year} {a} {b}"
            return _parse_date(day)

        return self._convert(column, parse, required)

    def choice(
        self, column: str, options: Mapping[str, T], *, required: bool = False
    ) -> list[T | None]:
        """The value that `options` gives for each cell's spelling, in any letter case."""
        by_key = {value_key(spelling): value for spelling, value in options.items()}

        def parse(cell: str) -> T:
            if (key := value_key(cell)) not in by_key:
                raise ValueError(f"is not known. Use one of: {', '.join(options)}.")
            return by_key[key]

        return self._convert(column, parse, required, BLANKS - by_key.keys())

    def _cells(self, column: str, required: bool) -> Sequence[str]:
        if required:
            self.require(column)
        return self.columns.get(column_key(column), [""] * len(self))

    def _convert(
        self,
        column: str,
        parse: Callable[[str], T],
        required: bool,
        blanks: Collection[str] = BLANKS,
    ) -> list[T | None]:
        """Parse each distinct cell once, in the file's order, so the first fault is reported."""
        cells = self._cells(column, required)
        values: dict[str, T | None] = dict.fromkeys(cells)
        for cell in values:
            if cell.casefold() not in blanks:
                try:
                    values[cell] = parse(cell)
                except ValueError as problem:
                    shown = _shorten(cell, 40)
                    raise self.error(cells.index(cell), column, f"{shown!r} {problem}") from None
            elif required:
                raise self.error(cells.index(cell), column, "the cell is empty. Fill it in.")
        return [values[cell] for cell in cells]


def read_table(
    source: Path | str | bytes,
    *,
    name: str = "",
    known: Iterable[str] = (),
    sheet: str = "",
    any_header: bool = False,
    rewrite: Callable[[str], str] = str,
) -> Table:
    """Read a table from a path, or from bytes with the `name` that errors should call them.

    `known` lists the columns that the caller understands; the row that holds most of them is the
    header. With none listed, or with `any_header` and none found, it is the first full row. Other
    named columns are kept too. A workbook is read from the sheet named `sheet`, or else from the
    one whose header fits best. `rewrite` is given a text file's content before it is split.
    """
    if isinstance(source, bytes):
        data, name = source, name or "The table"
    else:
        name = name or Path(source).name
        try:
            with Path(source).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise TableError(f"{name} cannot be opened: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise TableError(f"{name} is larger than {MAX_BYTES // 2**20} MB. Split it.")
    keys = [column_key(column) for column in known]
    if data.startswith((_ZIP, _OLE)):
        return _tabulate(name, _sheet_rows(name, data, keys, sheet), keys, any_header)
    return _tabulate(name, _text_rows(name, data, keys, rewrite), keys, any_header)


def sheet_names(data: bytes, *, name: str) -> list[str]:
    """A workbook's sheets; none for a text file."""
    if not data.startswith((_ZIP, _OLE)):
        return []
    with _workbook(name, data) as book:
        return book.sheet_names


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV text in which users' text stays text when a spreadsheet opens it.

    A string that would start a formula gets a leading apostrophe. Numbers are written in full,
    negative ones included, and `None` is an empty cell.
    """
    out = io.StringIO()
    csv.writer(out).writerows([_defuse(cell) for cell in row] for row in chain([header], rows))
    return out.getvalue()


def _defuse(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return cell


def _shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def _plain(cell: str) -> str:
    """One form for accents, full-width characters and the minus sign."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def _whole(cell: str) -> str:
    match = _WHOLE.fullmatch(cell)
    return match[1] if match else cell


def _parse_date(day: str) -> dt.date:
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", day)
    day = re.sub(r"[-/.,\s]+", " ", day)
    for spelling in _DATE_FORMATS:
        try:
            return dt.datetime.strptime(day, spelling).date()  # noqa: DTZ007 (a date has no zone)
        except ValueError:
            continue
    raise ValueError("is not a date with a four-digit year. Write dates as YYYY-MM-DD.")


def _fit(row: Sequence[str], known: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the known names in it, then its filled cells."""
    filled = [cell for cell in row if cell.strip()]
    return len({column_key(cell) for cell in filled}.intersection(known)), len(filled)


def _best_fit(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    return max((_fit(row, known) for row in islice(rows, HEADER_SEARCH_ROWS)), default=(0, 0))


def _text_rows(
    name: str, data: bytes, known: Collection[str], rewrite: Callable[[str], str]
) -> Iterator[Sequence[str]]:
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in (text := rewrite(str(decoded))):
        raise TableError(f"{name} is not a table. Save it as CSV (UTF-8) or XLSX.")
    top = text[: csv.field_size_limit()]

    def fit(separator: str) -> tuple[int, int]:
        return _best_fit(csv.reader(io.StringIO(top, newline=""), delimiter=separator), known)

    stated = re.match(r'"?sep=([^\w"\r\n])', text, re.IGNORECASE)
    separator = stated[1] if stated else max(_SEPARATORS, key=fit)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    count = 0
    try:
        for count, row in enumerate(reader, 1):
            yield [] if stated and count == 1 else row
    except csv.Error:
        raise TableError(
            f"{name}, row {count + 1}: a quotation mark is unclosed or stray, or a cell is longer "
            f"than {csv.field_size_limit():,} characters. Mend that row."
        ) from None


@contextmanager
def _workbook(name: str, data: bytes) -> Iterator[Workbook]:
    try:
        if data.startswith(_ZIP):
            _check_packed_workbook(name, data)
        with open_workbook(data) as book:
            yield book
    except TableError:
        raise
    except (WorkbookError, *zips.DAMAGE):
        raise TableError(
            f"{name} is damaged, has a password or is not a workbook. Save it again as XLSX or CSV."
        ) from None


def _sheet_rows(
    name: str, data: bytes, known: Collection[str], wanted: str
) -> Iterator[Sequence[str]]:
    with _workbook(name, data) as book:
        sheets = {
            title: book.rows(title)
            for title in book.sheet_names
            if wanted.casefold() in ("", title.casefold())
        }
    if not sheets:
        raise TableError(f"{name} has no sheet {wanted}; it has {', '.join(book.sheet_names)}.")
    fits = {title: _best_fit(map(_spell_row, rows), known) for title, rows in sheets.items()}
    best = max(fits, key=fits.__getitem__)
    rivals = [title for title in fits if fits[title][0] == fits[best][0] and fits[title][1]]
    if len(rivals) > 1:
        raise TableError(
            f"{name}: the sheets {', '.join(rivals)} could each be the table. "
            "Save the one that you mean as a file of its own."
        )
    return map(_spell_row, sheets[best])


def _check_packed_workbook(name: str, data: bytes) -> None:
    """The parser skips the checksums, and holds each sheet's whole rectangle, filled or not."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TableError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. Save it as CSV."
            )
        cells = 0
        for part in archive.infolist():
            if part.compress_type not in zips.BOUNDED_METHODS:
                raise WorkbookError
            with archive.open(part) as file:
                xml = file.read(part.file_size + 1)
            if "worksheets/" not in part.filename:
                continue
            letters = set(re.findall(rb' r="([A-Z]{1,3})\d+"[^>/]*>', xml))
            last = max(letters, key=lambda column: (len(column), column), default=b"")
            width = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            cells += width * max(map(int, re.findall(rb'row r="(\d{1,9})"[^>/]*>', xml)), default=0)
    if cells > MAX_CELLS:
        raise TableError(
            f"{name} spans more than {MAX_CELLS:,} cells. Delete stray cells far from the table."
        )


def _spell_row(row: Iterable[object]) -> list[str]:
    return [_spell(cell) for cell in row]


def _spell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Spreadsheets keep 15 digits: a longer identifier is already damaged, and `text` says so.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.15E}"
    return str(cell)


def _filled(name: str, rows: Iterable[Sequence[str]]) -> Iterator[tuple[int, Sequence[str]]]:
    for number, row in enumerate(rows, 1):
        # A workbook can hold one, and PostgreSQL cannot.
        if "\0" in (text := "".join(row)):
            raise TableError(f"{name}, row {number}: a cell holds a null character. Type it again.")
        if text.strip():
            yield number, row


def _tabulate(
    name: str, rows: Iterator[Sequence[str]], known: Sequence[str], any_header: bool
) -> Table:
    filled = _filled(name, rows)
    top = list(islice(filled, HEADER_SEARCH_ROWS))
    if not top:
        raise TableError(f"{name} is empty.")
    fits = [_fit(row, known) for _, row in top]
    if max(fits)[0]:
        start = fits.index(max(fits))
    elif any_header or not known:
        start = next(i for i, (_, width) in enumerate(fits) if 2 * width > max(fits)[1])
    else:
        raise TableError(
            f"{name} has no header in its first {HEADER_SEARCH_ROWS} rows. "
            f"Add a row that names the columns: {', '.join(known)}."
        )
    header_number, header = top[start]
    positions: dict[str, int] = {}
    for position, key in enumerate(map(column_key, header)):
        if key and positions.setdefault(key, position) != position:
            raise TableError(
                f"{name}, row {header_number}: columns {positions[key] + 1} and {position + 1} "
                f"are both called {_shorten(key, 40)}. Rename or delete one."
            )

    limit = min(MAX_ROWS, MAX_CELLS // len(header))
    body = list(islice(chain(top[start + 1 :], filled), limit + 1))
    if len(body) > limit:
        raise TableError(f"{name} has more than {limit:,} rows. Split it.")
    _refuse_long_rows(name, body, len(header), max(positions.values(), default=0) + 1)
    # Files that were pasted together repeat their header.
    body = [(number, row) for number, row in body if row != header]
    # Many programs leave off a row's trailing empty cells.
    columns = {
        key: [row[at].strip() if at < len(row) else "" for _, row in body]
        for key, at in positions.items()
    }
    headers = {key: header[at].strip() for key, at in positions.items()}
    return Table(name, [number for number, _ in body], columns, headers)


def _refuse_long_rows(
    name: str, body: Sequence[tuple[int, Sequence[str]]], width: int, named: int
) -> None:
    # A trailing separator on every row shifts nothing.
    uniform = len({len(row) for _, row in body}) == 1
    for number, row in body:
        if len(row) > width and not (uniform and not "".join(row[named:]).strip()):
            raise TableError(
                f"{name}, row {number}: it has {len(row)} cells, but the header has {width}. "
                "Give it one cell a column, with quotation marks round any that holds a separator."
            )
