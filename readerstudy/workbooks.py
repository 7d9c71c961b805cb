"""Reads a workbook's cells in a process of its own, which runs this file.

One damaged cell reference makes the parser ask for gigabytes, and abort its process if they are
not to be had. Other damage makes it panic.
"""

import io
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# A sheet takes 32 bytes for each cell of its rectangle, filled or not.
FREE_BYTES = 1500 * 10**6
BYTES_PER_BYTE = 40
FREE_SECONDS = 8
BYTES_PER_SECOND = 10**6

Row = list[Any]


class WorkbookError(Exception):
    """It is damaged, has a password, is no workbook, or takes more than its size explains."""


class Workbook:
    def __init__(self, parser: "subprocess.Popen[bytes]", data: bytes) -> None:
        self._parser = parser
        self.sheet_names: list[str] = self._ask(data)

    def rows(self, sheet: str) -> list[Row]:
        """From cell A1 on. An empty cell is "", and an empty row has no cells."""
        rows: list[Row] = self._ask(sheet)
        return rows

    def _ask(self, question: bytes | str) -> Any:
        assert self._parser.stdin
        assert self._parser.stdout
        try:
            pickle.dump(question, self._parser.stdin)
            self._parser.stdin.flush()
            return pickle.load(self._parser.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkbookError from None


@contextmanager
def open_workbook(data: bytes) -> Iterator[Workbook]:
    # -P, or this package's modules would shadow the standard library's.
    command, pipe = [sys.executable, "-P", __file__], subprocess.PIPE
    # What the parser prints as it fails may quote the file.
    parser = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    try:
        yield Workbook(parser, data)
    finally:
        parser.kill()
        with suppress(OSError), parser:
            pass  # closes its pipes, and waits for it


def _limit(data: bytes) -> None:
    size = len(data)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as parts:
            # The stated sizes may be damaged too.
            size = min(sum(part.file_size for part in parts.infolist()), 100 * size)
    if sys.platform != "win32":
        import resource

        for kind, limit in (
            (resource.RLIMIT_DATA, FREE_BYTES + BYTES_PER_BYTE * size),
            (resource.RLIMIT_CPU, FREE_SECONDS + size // BYTES_PER_SECOND),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):  # the system's own limit is lower
                resource.setrlimit(kind, (limit, limit))


def _parse() -> None:
    from python_calamine import CalamineWorkbook

    def answer(value: object) -> Any:
        pickle.dump(value, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return pickle.load(sys.stdin.buffer)

    _limit(data := pickle.load(sys.stdin.buffer))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    title = answer(book.sheet_names)
    while True:
        rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        title = answer([[] if row.count("") == len(row) else row for row in rows])


if __name__ == "__main__":
    _parse()
