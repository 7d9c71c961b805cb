"""Measuring, wrapping and showing text in one typeface, as PDF operators.

The canvas's own methods cost several times as much, and their output varies with reportlab's
version, so that `verify` could not compare it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"

_UNUSUAL = re.compile(r"[^ -~\n]+")
# Stands for a glyph of another font. No code is so high.
_OTHER = "\u0100"
_LITERAL = str.maketrans({char: f"\\{char}" for char in "\\()"})
# Unseen characters, and those of scripts that would be printed back to front.
_UNSEEN = ("Cc", "Cf", "Co", "Zl", "Zp")
_RIGHT_TO_LEFT = ("R", "AL")


class Glyph(NamedTuple):
    # The name of a font in the PDF file, and the glyph's code in it.
    font: str
    code: int
    # In thousandths of the type size.
    width: int


class Face:
    def __init__(self, glyph: Callable[[str], Glyph | None]) -> None:
        """`glyph` must give all of printable ASCII in one font, under its own codes."""
        self._glyph = cache(glyph)
        self._widths = {chr(code): self._known(chr(code)).width for code in range(32, 127)}
        self._ascii_font = self._known(" ").font
        # For `str.translate`: the characters of that font, which nearly every line keeps to.
        self._codes = {code: chr(code) for code in range(32, 127)}

    def _known(self, char: str) -> Glyph:
        if glyph := self._glyph(char):
            return glyph
        raise LookupError(char)

    def _has(self, char: str) -> bool:
        glyph = self._glyph(char) if char > "\xa0" else None
        if glyph:
            self._widths[char] = glyph.width
            self._codes[ord(char)] = chr(glyph.code) if glyph.font == self._ascii_font else _OTHER
        return bool(glyph)

    def _printable(self, found: re.Match[str]) -> str:
        return "".join(
            "".join(run) if has else f"[{' '.join(f'U+{ord(char):04X}' for char in run)}]"
            for has, run in groupby(found[0], self._has)
        )

    def width(self, line: str) -> int:
        return sum(map(self._widths.__getitem__, line))

    def printable(self, text: str) -> str:
        """With code points for the characters that the typeface lacks."""
        text = text.replace("\r\n", "\n").replace("\t", " ").replace("\xa0", " ")
        return _UNUSUAL.sub(self._printable, text)

    def wrap(self, text: str, room: float) -> list[str]:
        """Lines of at most `room` thousandths of the type size. Nothing is dropped but spaces."""
        text = self.printable(text)
        if "\n" not in text and self.width(text) <= room:
            return [text]
        return [line for paragraph in text.split("\n") for line in self._filled(paragraph, room)]

    def _filled(self, paragraph: str, room: float) -> Iterator[str]:
        words: list[str] = []
        space, used = self._widths[" "], 0
        for word in paragraph.split(" "):
            for piece, width in self._pieces(word, room):
                if words and used + width > room:
                    yield " ".join(words)
                    words, used = [], 0
                words.append(piece)
                used += width + space
        yield " ".join(words)

    def _pieces(self, word: str, room: float) -> Iterator[tuple[str, int]]:
        """A word that is longer than a line is broken wherever the line is full."""
        start, used = 0, self.width(word)
        if used > room:
            used = 0
            for end, width in enumerate(map(self._widths.__getitem__, word)):
                if used + width > room:
                    yield word[start:end], used
                    start, used = end, 0
                used += width
        yield word[start:], used

    def show(self, line: str, size: float) -> str:
        """`line` is one that `wrap` gave."""
        if line.isascii():
            return f"{self._ascii_font} {size:g} Tf ({line.translate(_LITERAL)}) Tj"
        if _OTHER not in (codes := line.translate(self._codes)):
            return f"{self._ascii_font} {size:g} Tf <{codes.encode('latin-1').hex()}> Tj"
        runs = groupby(map(self._known, line), lambda glyph: glyph.font)
        return " ".join(
            f"{font} {size:g} Tf <{bytes(glyph.code for glyph in run).hex()}> Tj"
            for font, run in runs
        )


def load_font(name: str) -> Any:
    """A new reportlab font each time, since threads cannot write with the same one."""
    # Imported here, so that other commands start sooner.
    import matplotlib
    from reportlab.pdfbase.ttfonts import TTFont

    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    return TTFont(name, str(path), asciiReadable=True)


def can_print(font: Any, char: str) -> bool:
    return not (
        # reportlab gives later characters a wrong meaning for searching and copying.
        char > "\uffff"
        or ord(char) not in font.face.charToGlyph
        or unicodedata.category(char) in _UNSEEN
        or unicodedata.bidirectional(char) in _RIGHT_TO_LEFT
    )


@cache
def ruler(name: str) -> Face:
    """A face that belongs to no file: it measures and wraps, and cannot `show`."""
    font = load_font(name)

    def glyph(char: str) -> Glyph | None:
        width = round(font.face.getCharWidth(ord(char)))
        return Glyph(name, 0, width) if can_print(font, char) else None

    return Face(glyph)
