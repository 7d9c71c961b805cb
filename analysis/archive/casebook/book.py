"""The casebook's title page, and the order of its sections."""

from collections.abc import Mapping

from analysis.archive.casebook import conduct, design, reads
from analysis.archive.casebook.layout import CAVEAT, HEADINGS, TITLE, Bookmark, Column, Pages
from analysis.archive.casebook.wording import moment, signed
from analysis.faces import Face
from analysis.sealed import SealedStudy

SECTIONS = (
    design.protocol,
    design.readers,
    design.cases,
    reads.reads,
    conduct.follow_up,
    conduct.signatures,
    conduct.trail,
)
HOW_TO_READ = (
    "This is a copy for people of the study's electronic records; the archive that it came in has "
    "the records themselves. Times are UTC. A character that cannot be printed is given by its "
    "Unicode code point, such as [U+4E73]. To check this file, run readerstudy verify on its "
    "archive, with a hash that was kept elsewhere, such as on the receipt of the study's lock."
)


def compose(study: SealedStudy, faces: Mapping[str, Face]) -> tuple[list[str], list[Bookmark]]:
    """Each page's PDF operators, and the bookmarks."""
    body = Pages(faces)
    for section in SECTIONS:
        section(study, body)
    # The contents' page numbers depend on how long the front is.
    offset = len(_front(study, faces, body, 1))
    front = _front(study, faces, body, offset)
    states = {"Synthetic": study.protocol["synthetic"], "Interim": study.interim}
    footer = " · ".join([*(s for s, holds in states.items() if holds), f"Trail head {study.head}"])
    total = offset + len(body)
    pages = front.finished("", footer, 1, total)
    pages += body.finished(study.protocol["title"], footer, offset + 1, total)
    moved = (mark._replace(page=mark.page + offset) for mark in body.bookmarks)
    return pages, [Bookmark("Title page", 0, 0, 565), *moved]


def _front(study: SealedStudy, faces: Mapping[str, Face], body: Pages, offset: int) -> Pages:
    pages, protocol = Pages(faces), study.protocol
    pages.space(24)
    pages.paragraph("Casebook of a mammography reader study", HEADINGS[1])
    pages.paragraph(protocol["title"], TITLE)
    if protocol["synthetic"]:
        text = "Synthetic study: its cases are simulated, so this is not clinical evidence."
        pages.paragraph(text, CAVEAT)
    if study.interim:
        pages.paragraph("Interim copy: the study was not locked, so its data may change.", CAVEAT)
    pages.space(14)
    lock = None if study.interim else study.latest("studies.signature")
    revisions, covered = study.all("studies.revision"), study.signature_of()
    unsigned = sum(one["record"] not in covered for one in revisions.values())
    facts = {
        "Design": design.name(protocol),
        "State": f"Locked by {signed(lock)}: “{lock['meaning']}”" if lock else "Not locked",
        "Readers": f"{len(study.all('studies.enrolment')):,}; withdrawn: {len(study.withdrawn())}",
        "Reads": f"{len(study.all('studies.read')):,}; revisions: {len(revisions):,}; "
        f"unsigned revisions: {unsigned:,}",
        "Audit trail": f"{len(study.events):,} events, from {moment(study.events[0]['time'])} to "
        f"{moment(study.events[-1]['time'])}",
        "Head of the trail": study.head,
        "Trail's identifier": study.events[0]["chain"],
        "Recorded by": "readerstudy " + ", ".join({e["software"]: 1 for e in study.events}),
    }
    pages.table((Column("This copy", 110), Column("")), facts.items())
    contents = ((m.title, f"{m.page + offset + 1:,}") for m in body.bookmarks if m.level == 0)
    pages.space(10)
    pages.table((Column("Contents", 110), Column("Page", 40, right=True)), contents)
    pages.space(10)
    pages.paragraph(HOW_TO_READ, width=560)
    return pages
