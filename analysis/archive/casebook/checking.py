"""Checks a casebook against the sealed records, by setting its pages again.

The glyphs' codes and widths are taken from the file's own fonts, so the check holds whichever
versions of reportlab and of the font wrote it.
"""

import io
import logging
import re
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from analysis.archive.casebook.book import compose
from analysis.faces import BOLD, REGULAR, Face, Glyph
from analysis.sealed import SealedStudy
from readerstudy.errors import MALFORMED

# What reportlab puts before a page's own operators. None of it draws anything.
_PREAMBLE = re.compile(r"\s*(1 0 0 1 0 0 cm\s+)?(BT /\w+ [\d.]+ Tf [\d.]+ TL ET\s+)?")
_MAPPING = re.compile(rb"^<(\w\w)> <(\w{4})>$", re.MULTILINE)
_SHOWN = re.compile(r"\((.*)\) Tj")

# It would print a line for each object of a damaged file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def check_casebook(study: SealedStudy, name: str, data: bytes) -> Iterator[str]:
    """Yield the first thing that is wrong with the file, if any is."""
    # Imported here, so that other commands start sooner.
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        pages: list[Any] = list(PdfReader(io.BytesIO(data), strict=True).pages)
        fonts = pages[0]["/Resources"]["/Font"]
        due, _ = compose(study, {face: _face(face, fonts) for face in (REGULAR, BOLD)})
        for number, (page, expected) in enumerate(zip(pages, due, strict=False), 1):
            if problem := _difference(page, expected, fonts):
                yield f"{name}, page {number}: {problem}."
                return
    except (PyPdfError, AssertionError, zlib.error, *MALFORMED):
        yield f"{name} cannot be checked: it, or a record that it shows, is damaged."
        return
    if len(pages) != len(due):
        yield f"{name} has {len(pages):,} pages, but the sealed records give {len(due):,}."


def _face(name: str, fonts: Any) -> Face:
    glyphs: dict[str, Glyph] = {}
    for key in sorted(fonts):
        font = fonts[key]
        if font["/BaseFont"].partition("+")[2] == name:
            widths = font["/Widths"]
            for code, char in _MAPPING.findall(font["/ToUnicode"].get_data()):
                glyph = Glyph(str(key), int(code, 16), round(widths[int(code, 16)]))
                glyphs.setdefault(chr(int(char, 16)), glyph)
    return Face(glyphs.get)


def _difference(page: Any, expected: str, fonts: Any) -> str | None:
    if page.get("/Annots") or page["/Resources"]["/Font"] != fonts:
        return "notes or other fonts were added"
    content = _PREAMBLE.sub("", page["/Contents"].get_data().decode("latin-1"), count=1).rstrip()
    if content == expected:
        return None
    lines = zip_longest(content.split("\n"), expected.split("\n"), fillvalue="")
    found, due = map(_SHOWN.search, next(pair for pair in lines if pair[0] != pair[1]))
    if found and due and found[1] != due[1]:
        return f"it has {found[1][:120]!r}, but the sealed records give {due[1][:120]!r}"
    return "it is not the page that the sealed records give"
