import io
import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import FreeText
from pypdf.generic import NameObject, StreamObject
from reportlab.pdfgen.canvas import Canvas

from analysis.archive.casebook import CASEBOOK, casebook_file, check_casebook, layout, printing
from analysis.faces import BOLD, REGULAR
from analysis.snapshot import Snapshot
from studies.actions.signing import MEANINGS, receipt
from studies.models import Revision
from tests.analysis import eventful
from tests.analysis.eventful import eventful_study
from tests.analysis.studies import exported, read_well


@pytest.fixture
def busy(collection, cora, rita, ravi):
    return eventful_study(collection, cora, rita, ravi)


def flat(text):
    return " ".join(text.split())


class Book:
    def __init__(self, data):
        self.reader = PdfReader(io.BytesIO(data), strict=True)
        self.pages = [flat(page.extract_text()) for page in self.reader.pages]
        top = [mark for mark in self.reader.outline if not isinstance(mark, list)]
        self.starts = {mark.title: self.reader.get_destination_page_number(mark) for mark in top}

    def section(self, title):
        start = self.starts[title]
        end = min((page for page in self.starts.values() if page > start), default=None)
        return " ".join(self.pages[start:end])


def book_of(study):
    snapshot = Snapshot(study)
    data = casebook_file(snapshot)
    assert list(check_casebook(snapshot, CASEBOOK, data)) == []
    return Book(data)


def clock(time):
    return f"{time:%Y-%m-%d %H:%M:%S}"


@pytest.mark.parametrize(
    ("design", "blocks"), [("standalone", 1), ("crossover", 1), ("sequential", 1), ("crossover", 2)]
)
def test_every_revision_is_printed_with_its_time_answers_and_signature(
    collection, cora, rita, ravi, design, blocks
):
    study = eventful_study(collection, cora, rita, ravi, design, blocks)
    text = book_of(study).section("Reads")
    for one in Revision.objects.all():
        read, count = one.read.assignment, one.read.revisions.count()
        number = f"{one.number} of {count}" if count > 1 else 1
        row = (
            f"{read.case.code} {read.arm.code} {read.position} {number} {clock(one.submitted_at)} "
            f"{one.sitting.number} {one.seconds:.1f} {one.screening} {one.forced} {one.suspicion} "
        )
        signature = next((s for s in study.signatures.all() if one.key in s.covers), None)
        signed = f"{eventful.NAME}, {clock(signature.signed_at)}" if signature else "NOT SIGNED"
        event = study.scope.events.get(records__contains=f'"{one.key}"').number
        own = text[text.index(f"Reads of {read.enrolment.code}:") :]
        status = (
            "Superseded "
            if one.number < count
            else "Case excluded " * hasattr(read.case, "exclusion")
        )
        row += f"{signed} {status}{event} "
        assert row in own
        if one.reason != eventful.LONG:
            details = re.split(r"[CTX]\d{4} ", own.partition(row)[2])[0]
            assert f"density: “{one.extras['density']}”" in details
            marks = re.findall(r"Mark: mass, suspicion 70, [RL] \w+ \(\w{8}\), x (\d+)", details)
            assert marks == [str(mark.x) for mark in one.marks.order_by("pk")]
    assert "size, right: 1e-07 · size, left: 12" in text


def test_each_section_has_what_happened_and_the_contents_and_bookmarks_lead_to_it(busy):
    book = book_of(busy)
    lock = busy.signatures.last()
    expected = {
        "Title page": ["Trial <1> & Проба", receipt(lock), f"Cora Tester, {clock(lock.signed_at)}"],
        "Protocol": ["Version 2", "Size took too long", "Density <A–D> (A / B / C / D", "Σημείωση"],
        "Readers": ["Łukasz Øst rita Kraków yes no yes 12", ": Moved away", MEANINGS["agreement"]],
        "Cases": ["Excluded: An implant", "Truth corrected, to benign: Late biopsy"],
        "Follow-up": ["Black image", "Made again", "Why two marks?", "two lesions", "An implant"],
        "Signatures": [MEANINGS["lock"], "Reason: “One more check”", receipt(lock)[32:]],
        "Audit trail": ["years: 9 → 12", "Reason: “Wrong site”", "state: open → locked"],
    }
    for title, texts in expected.items():
        assert [text for text in texts if text not in book.section(title)] == []
    for title, page in list(book.starts.items())[1:]:
        assert f"{title} {page + 1}" in book.pages[0]
    for number, page in enumerate(book.pages, 1):
        assert f"Page {number} of {len(book.pages)}" in page
        assert "Interim" not in page
    trail = book.section("Audit trail")
    for event in busy.scope.events.all():
        printed = f"{event.number} {clock(event.time)} {event.actor}" in trail
        assert printed == (event.action not in ("read submitted", "read amended"))


def test_text_stays_text_and_what_the_font_lacks_is_given_by_code_point(busy):
    expected = (
        f"Reason: “{eventful.MARKUP} one two [U+000B U+001B] [U+4E73 U+817A] [U+1F600] "
        "[U+05E9 U+05DC U+05D5 U+05DD] Ελένη Пётр”"
    )
    assert expected in book_of(busy).section("Reads")


def test_a_long_reason_runs_over_pages_under_repeated_heads_and_the_signatures_meaning(busy):
    book = book_of(busy)
    text = book.section("Reads")
    assert re.findall(r"word\d+", text) == eventful.LONG.split()[:-1]
    assert "".join(re.findall(r"\bW+\b", text)) == "W" * 300
    spanned = [page for page in book.pages if re.search(r"word\d", page)]
    assert len(spanned) > 1
    assert all("Case Arm Place" in page and MEANINGS["reads"] in page for page in spanned)


def test_an_unread_synthetic_study_says_so_on_every_page(collection, request):
    collection.synthetic = True
    collection.save()
    book = book_of(request.getfixturevalue("study"))
    assert "not clinical evidence" in book.pages[0]
    assert "Interim copy" in book.pages[0]
    assert all("Synthetic · Interim" in page for page in book.pages)
    assert book.section("Reads").count("None.") == 2


@cache
def faces():
    canvas = Canvas("")
    return {name: printing._face(name, canvas) for name in (REGULAR, BOLD)}


@settings(derandomize=True, deadline=None)
@given(st.text("Wil .Łя\n", max_size=300), st.integers(2000, 40_000))
def test_wrapping_loses_nothing_and_no_line_is_too_wide(text, room):
    face = faces()[REGULAR]
    lines = face.wrap(text, room)
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert max(map(face.width, lines)) <= room


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([1, 1, 2, 7, 8, 9, 50, 56, 130]), max_size=40))
def test_rows_of_any_height_stay_in_order_and_within_the_margins(heights):
    rows = [[f"r{row}.{line}" for line in range(height)] for row, height in enumerate(heights)]
    pages = layout.Pages(faces())
    pages.table(
        [layout.Column("Key", 40), layout.Column("Text")],
        (["key", row[0], "\n".join(row[1:])] for row in rows),
        "Caption",
        notes=True,
    )
    found = re.findall(r"(\S+) Td [^(]*\((r[\d.]+)\)", "".join(pages.finished("", "", 1, 1)))
    assert [text for _, text in found] == [line for row in rows for line in row]
    assert all(layout.BOTTOM <= int(y) <= layout.TOP for y, _ in found)


def saved_again(data, change=lambda writer: None):
    writer, out = PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    change(writer)
    writer.write(out)
    return out.getvalue()


def edited(page, old, new):
    def change(writer):
        content = writer.pages[page]["/Contents"].get_data()
        assert old in content
        stream = StreamObject()
        stream.set_data(content.replace(old, new, 1))
        writer.pages[page][NameObject("/Contents")] = writer._add_object(stream)

    return change


def test_the_check_says_which_page_was_changed_and_how(busy):
    study = Snapshot(busy)
    data = casebook_file(study)
    page = Book(data).starts["Reads"]

    def problems(change):
        return " ".join(check_casebook(study, CASEBOOK, saved_again(data, change)))

    assert problems(lambda writer: None) == ""
    assert problems(edited(page, b"(4A)", b"(4B)")) == (
        f"casebook.pdf, page {page + 1}: it has '4B', but the sealed records give '4A'."
    )
    covered = edited(page, b"(4A) Tj ET", b"(4A) Tj ET 1 g 0 0 99 99 re f")
    assert "not the page that the sealed records give" in problems(covered)
    note = FreeText(text="5", rect=(0, 0, 9, 9))
    assert "notes" in problems(lambda writer: writer.add_annotation(page, note))
    assert "pages, but" in problems(lambda writer: writer.remove_page(len(writer.pages) - 1))
    assert "pages, but" in problems(lambda writer: writer.add_blank_page())
    for damaged in (b"", b"no PDF", data[:-400], data[: len(data) // 2]):
        assert "cannot be checked" in " ".join(check_casebook(study, CASEBOOK, damaged))


def test_the_check_holds_for_a_file_whose_fonts_were_encoded_otherwise(busy, monkeypatch):
    study = Snapshot(busy)
    usual, face = casebook_file(study), printing._face

    def crowded(name, canvas):
        made = face(name, canvas)
        made.wrap("".join(map(chr, range(0x100, 0x240))), 10**6)
        return made

    monkeypatch.setattr(printing, "_face", crowded)
    other = casebook_file(study)
    assert other != usual
    assert Book(other).pages == Book(usual).pages
    assert list(check_casebook(study, CASEBOOK, other)) == []


def test_the_casebook_of_another_moment_fails_the_check(study, rita):
    earlier = casebook_file(Snapshot(study))
    read_well(study, rita)
    [problem] = check_casebook(Snapshot(study), CASEBOOK, earlier)
    assert problem.startswith("casebook.pdf, page 1:")


def test_the_archive_has_the_casebook(locked):
    assert "Reason: “=1+1 [U+2028]“seen”, again”" in Book(exported(locked)[CASEBOOK]).section(
        "Reads"
    )
