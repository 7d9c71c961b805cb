"""Binds the casebook's pages into a PDF file, with its fonts and bookmarks."""

import io
from collections import defaultdict
from typing import Any

from analysis.archive.casebook.book import compose
from analysis.archive.casebook.layout import PAGE
from analysis.faces import BOLD, REGULAR, Face, Glyph, can_print, load_font
from analysis.sealed import SealedStudy


def casebook_file(study: SealedStudy) -> bytes:
    # Imported here, so that other commands start sooner.
    from reportlab import rl_config
    from reportlab.pdfgen.canvas import Canvas

    # This second encoding of each page is slow, and only makes the file larger.
    rl_config.useA85 = 0
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=PAGE, pageCompression=1, invariant=True, lang="en")
    canvas.setTitle(f"Casebook: {study.protocol['title']}")
    canvas.setAuthor("")
    canvas.setSubject(f"The audit trail ends at {study.head}")
    canvas.setCreator("readerstudy")
    pages, bookmarks = compose(study, {name: _face(name, canvas) for name in (REGULAR, BOLD)})
    on_page = defaultdict(list)
    for key, bookmark in enumerate(bookmarks):
        on_page[bookmark.page].append((str(key), bookmark))
    pages.reverse()
    for number in range(len(pages)):
        canvas.addLiteral(pages.pop())
        for name, bookmark in on_page[number]:
            canvas.bookmarkPage(name, fit="XYZ", left=0, top=bookmark.y + 30)
            canvas.addOutlineEntry(bookmark.title, name, bookmark.level)
        canvas.showPage()
    canvas.showOutline()
    canvas.save()
    return file.getvalue()


def _face(name: str, canvas: Any) -> Face:
    font = load_font(name)

    def glyph(char: str) -> Glyph | None:
        if not can_print(font, char):
            return None
        [(subset, code)] = font.splitString(char, canvas._doc)
        width = round(font.face.getCharWidth(ord(char)))
        return Glyph(font.getSubsetInternalName(subset, canvas._doc), code[0], width)

    return Face(glyph)
