"""The drawn files of an archive."""

import re
from collections.abc import Iterator

from analysis.figures.canvas import TYPES
from analysis.figures.roc import roc_figure
from analysis.figures.sketch import Sketch
from analysis.report.outline import outline
from analysis.report.parts import Report
from analysis.rounding import Plain

REPORT = "report.pdf"
# Which of them a report has depends on its study, and on the version that wrote it.
FURTHER_FIGURE = re.compile(r"figures/[a-z0-9-]+\.(svg|png)")


def sketch_of(report: Report, name: str) -> Sketch | None:
    """There is always a `roc`, if only to say why it has no curve."""
    if figure := report.figures.get(name):
        return figure.sketch
    return roc_figure(None, [], report.caveats) if name == "roc" else None


def pdf_of(report: Report) -> bytes:
    # Imported late: no other page or command should wait for reportlab.
    from analysis.report.pdf import report_pdf

    return report_pdf(report)


def drawn_files(analysis: Plain) -> Iterator[tuple[str, bytes]]:
    """`analysis` is a sealed record, whose key holds its number."""
    report = outline({**analysis, "id": analysis["record"].partition(":")[2]})
    yield REPORT, pdf_of(report)
    for name in dict.fromkeys(["roc", *report.figures]):
        sketch, folder = sketch_of(report, name), "" if name == "roc" else "figures/"
        assert sketch is not None
        for kind in TYPES:
            yield f"{folder}{name}.{kind}", sketch.drawing.render(kind)
