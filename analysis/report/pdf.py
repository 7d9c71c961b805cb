"""A report as a PDF file. Lengths are in points. Its figures are shapes and text, not pictures."""

import io
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus
from reportlab.lib.colors import HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, KeepTogether, Paragraph, Spacer

from analysis.faces import BOLD, REGULAR, load_font, ruler
from analysis.figures.canvas import THEMES
from analysis.figures.sketch import DOUBLE, SINGLE, Sketch, colour_in, wrapped
from analysis.report import pdf_tables
from analysis.report.parts import Figure, Figures, Link, Notes, Part, Report, Section, Table, Text

# As wide as A4 and as long as US Letter: it prints whole on either.
PAGE = (595, 792)
SIDE, TOP, FOOT = (PAGE[0] - DOUBLE) / 2, 50, 48
# Leaves room on a page for a heading and a caption.
TALLEST = 590
THEME = THEMES["light"]
BLUE = "#173d66"
FIRST = ("methods", "provenance")

# All reports are set with the same two font objects, which two threads cannot use at once.
_setting = threading.Lock()


def _style(
    size: float, colour: str = THEME.ink, face: str = REGULAR, **more: Any
) -> ParagraphStyle:
    return ParagraphStyle(
        "", fontName=face, fontSize=size, leading=size * 1.42, textColor=HexColor(colour), **more
    )


TITLE = _style(19, BLUE, BOLD, spaceAfter=8)
HEADING = _style(11.5, BLUE, BOLD, spaceBefore=16, spaceAfter=5)
ANSWER = _style(11, spaceBefore=6, spaceAfter=8)
CAVEAT = _style(8.5, THEME.warning, BOLD, spaceAfter=4)
BODY = _style(8.5, spaceAfter=6)
NOTE = _style(7.5, spaceAfter=3, leftIndent=9, bulletFontName=REGULAR, bulletFontSize=7.5)
CAPTION = _style(7.5, spaceBefore=4, spaceAfter=3)
QUIET = _style(7, THEME.muted, spaceBefore=3)


def report_pdf(report: Report) -> bytes:
    with _setting:
        _register_fonts()
        file = io.BytesIO()
        document = platypus.BaseDocTemplate(
            file,
            pagesize=PAGE,
            title=f"Results: {report.title}",
            author="",
            subject=report.imprint,
            creator="readerstudy",
            lang="en",
            invariant=True,
            initialFontName=REGULAR,
        )
        frame = platypus.Frame(SIDE, FOOT, DOUBLE, PAGE[1] - TOP - FOOT, 0, 0, 0, 0)
        document.addPageTemplates(
            platypus.PageTemplate(frames=[frame], onPage=partial(_margins, report))
        )
        document.build([*_story(report)], canvasmaker=_Counting)
        return file.getvalue()


@cache
def _register_fonts() -> None:
    for name in (REGULAR, BOLD):
        pdfmetrics.registerFont(load_font(name))


class _Counting(Canvas):
    """Each page shows a form with the number of pages, which is known only at the end."""

    def save(self) -> None:
        self.beginForm("pages")
        self.setFont(REGULAR, 7)
        self.setFillColor(THEME.muted)
        self.drawString(PAGE[0] - SIDE - 12, FOOT - 22, str(self.getPageNumber() - 1))
        self.endForm()
        self.showOutline()
        super().save()


def _margins(report: Report, canvas: Canvas, _document: object) -> None:
    """A loose page still says what it is from, and what to beware of."""
    canvas.saveState()
    canvas.setFont(REGULAR, 7)
    canvas.setFillColor(THEME.muted)
    canvas.drawString(SIDE, FOOT - 22, f"{report.imprint} · For research, not for diagnosis")
    canvas.drawRightString(PAGE[0] - SIDE - 12, FOOT - 22, f"Page {canvas.getPageNumber()} of ")
    canvas.doForm("pages")
    if canvas.getPageNumber() > 1:
        canvas.drawString(SIDE, PAGE[1] - 32, wrapped(report.title, 190, most=1)[0])
        leads = (text.partition(": ")[0] for text in [report.stale, *report.caveats] if text)
        labels = dict.fromkeys(
            lead if len(lead) < 20 else "See the notice on page 1" for lead in leads
        )
        canvas.setFillColor(THEME.warning)
        canvas.drawRightString(PAGE[0] - SIDE, PAGE[1] - 32, " · ".join(labels))
    canvas.restoreState()


def _safe(text: str, face: str = REGULAR) -> str:
    """A paragraph takes markup, which nobody's text may become."""
    return escape(ruler(face).printable(text))


def _paragraph(text: str, style: ParagraphStyle) -> Paragraph:
    return Paragraph(_safe(text, style.fontName), style)


def _captioned(label: str, title: str, text: str = "") -> Paragraph:
    lead = f'<font name="{BOLD}">{label} {_safe(title, BOLD)}.</font>'
    return Paragraph(f"{lead} {_safe(text)}", CAPTION)


def _story(report: Report) -> Iterator[Flowable]:
    yield _paragraph("Results of a mammography reader study", _style(9, THEME.muted))
    yield _paragraph(report.title, TITLE)
    yield from (_paragraph(text, CAVEAT) for text in [report.stale, *report.caveats] if text)
    yield _paragraph(report.answer, ANSWER)
    yield _paragraph(" · ".join(f"{x}: {value}" for x, value in report.facts.items()), QUIET)
    for section in _on_paper(report):
        for number, part in enumerate(section.parts):
            yield from _together([*([] if number else _heading(section)), *_part(part)])


def _on_paper(report: Report) -> Iterator[Section]:
    """As in a journal, the methods come before the results, and supplementary tables last."""
    supplement: list[Table] = []
    for section in sorted(report.sections, key=lambda one: one.anchor not in FIRST):
        parts: list[Part] = []
        start = len(supplement)
        for part in section.parts:
            if isinstance(part, Table) and part.folded:
                # Away from its section, it must say itself what it is worth.
                title = part.title + f" ({section.tag.lower()})" * bool(section.tag)
                supplement += [] if part.page_only else [replace(part, title=title)]
            elif not isinstance(part, Link):
                parts.append(part)
        if numbers := [one.number for one in supplement[start:]]:
            parts.append(Text(f"See also Table{'s' * (len(numbers) > 1)} {', '.join(numbers)}."))
        yield replace(section, parts=parts)
    yield Section("supplement", "Supplementary tables", "", supplement)


def _together(flowables: list[Flowable]) -> Sequence[Flowable]:
    """A long table begins where it falls, if there is room for its title and some rows."""
    if any(isinstance(one, platypus.Table) and one.splitByRow for one in flowables):
        return [platypus.CondPageBreak(130), *flowables]
    return [KeepTogether(flowables)]


def _heading(section: Section) -> list[Flowable]:
    tag = f'<font name="{REGULAR}" size="8" color="{THEME.muted}">  {section.tag}</font>'
    return [Paragraph(f"{section.title} {tag}", HEADING), _Bookmark(section)]


def _part(part: Part) -> Iterator[Flowable]:
    match part:
        case Text():
            yield _paragraph(part.text, BODY)
        case Notes():
            yield from (Paragraph(_safe(note), NOTE, bulletText="•") for note in part.notes)
            yield Spacer(0, 4)
        case Table():
            if part.title:
                yield _captioned(f"Table {part.number}.", part.title)
            yield pdf_tables.table(part, DOUBLE)
            if part.note:
                yield _paragraph(part.note, QUIET)
            yield Spacer(0, 8)
        case Figures():
            yield from _figures(part.figures)
            yield Spacer(0, 8)


def _figures(figures: Sequence[Figure]) -> Iterator[Flowable]:
    drawn = [_Painted(one.sketch) for one in figures]
    captions = [_captioned(f"Figure {one.number}.", one.title, one.caption) for one in figures]
    if not figures[0].narrow:
        yield from (*drawn, *captions)
        return
    # A narrow figure that is alone has its caption beside it.
    cells: list[list[Any]] = [drawn, captions] if len(figures) > 1 else [[*drawn, *captions]]
    style: list[Any] = [
        ("FONT", (0, 0), (-1, -1), REGULAR),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("RIGHTPADDING", (0, 0), (-1, -1), 0),
        ("RIGHTPADDING", (0, 0), (0, -1), DOUBLE - 2 * SINGLE),
    ]
    yield platypus.Table(cells, [DOUBLE - SINGLE, SINGLE], style=style, splitByRow=0)


class _Bookmark(Flowable):
    def __init__(self, section: Section) -> None:
        super().__init__()
        self.section = section

    def wrap(self, _width: float, _height: float) -> tuple[float, float]:
        return 0, 0.01

    def draw(self) -> None:
        self.canv.bookmarkHorizontal(self.section.anchor, 0, 30)
        self.canv.addOutlineEntry(self.section.title, self.section.anchor)


class _Painted(Flowable):
    def __init__(self, sketch: Sketch) -> None:
        super().__init__()
        self.sketch, self.scale = sketch, min(1, TALLEST / sketch.height)

    def wrap(self, _width: float, _height: float) -> tuple[float, float]:
        return self.sketch.width * self.scale, self.sketch.height * self.scale

    def draw(self) -> None:
        canvas, height = self.canv, self.sketch.height
        canvas.scale(self.scale, self.scale)
        canvas.setLineJoin(1)
        for points, stroke, fill, alpha in self.sketch.shapes:
            path = canvas.beginPath()
            for number, (x, y) in enumerate(points):
                (path.lineTo if number else path.moveTo)(round(x, 2), round(height - y, 2))
            if stroke:
                canvas.setStrokeColor(colour_in(THEME, stroke.colour), alpha)
                canvas.setLineWidth(stroke.width)
                canvas.setDash(list(stroke.dashes))
            if fill is not None:
                canvas.setFillColor(colour_in(THEME, fill), alpha)
                path.close()
            canvas.drawPath(path, stroke=bool(stroke), fill=fill is not None)
        for one in self.sketch.words:
            text = canvas.beginText()
            cos, sin = (0, 1) if one.upright else (1, 0)
            text.setTextTransform(cos, sin, -sin, cos, one.x, height - one.y)
            text.setFont(BOLD if one.bold else REGULAR, one.size)
            text.textOut(one.text)
            canvas.setFillColor(colour_in(THEME, one.colour), 1)
            canvas.drawText(text)
