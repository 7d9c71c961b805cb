from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from cases.context import highlighted, preamble
from cases.models import Case, Exam
from cases.presentation import shown_exams
from tests import cast

HISTORY = "Screening. Age 61. Mother had a mastectomy."


@pytest.mark.parametrize(
    "rest",
    [
        "\nFINDINGS: A mass.\nIMPRESSION: BI-RADS 5",
        " Findings: a mass.",
        "\n\nImpression\nSuspicious.",
        " IMPRESSION suspicious mass",
        "\n**Findings**\nA mass.",
        " Findings and impression: a mass.",
        " Final assessment: category 4",
        " Conclusion - malignant",
        "\nFindings\tA mass.",
        " Findings. A mass.",
        "\nREPORT: A mass.",
        " Findings A mass. Impression Malignant",
        "\nFindings (left breast): a mass.",
        "\rAssessment\rA mass.",
        "\nAssessment and recommendation\nBiopsy.",
        "\nMammographic findings\nA mass.",
        "",
    ],
)
def test_a_report_is_cut_at_its_findings_or_impression(rest):
    assert preamble(HISTORY + rest) == HISTORY


def test_an_ordinary_sentence_is_not_cut():
    assert preamble("No findings on self-examination.") == "No findings on self-examination."


def test_words_that_may_leak_are_marked():
    text = "Woman of 61 sent by Dr. Okafor for Jane Doe, MRN 12345678, on 3/4/2019. Biopsy: DCIS."
    marked = {piece.text: piece.risk for piece in highlighted(text) if piece.risk}
    assert marked == {
        **dict.fromkeys(["Dr. Okafor", "Jane Doe", "MRN", "12345678", "3/4/2019"], "identity"),
        **dict.fromkeys(["Biopsy", "DCIS"], "result"),
    }


@given(
    st.lists(st.sampled_from(["mass", "Dr", "Ann", " ", "\n", "12", "/", "<b>", "é"])).map("".join)
)
def test_marking_changes_no_text(text):
    assert "".join(piece.text for piece in highlighted(text)) == text


def test_a_work_up_exam_is_never_a_prior(collection):
    woman = cast.add_woman(collection)
    called_so, magnified, _, case = (
        cast.add_exam(woman, date=date(y, 1, 1)) for y in range(2012, 2016)
    )
    Exam.objects.filter(pk=called_so.pk).update(work_up=True)
    magnified.images.filter(side="L", view="CC").update(use="aside", modifiers=["magnification"])
    assert [exam["days_before"] for exam in shown_exams([case])[case.pk]] == [0, 365]


def test_texts_are_approved_edited_and_dropped_by_keyboard(browser, live_server, collection, cora):
    for text in ("Age 50.", "Age 60. Mass.", "Known <b>cancer</b>.", "Not yet read."):
        cast.add_exam(cast.add_woman(collection), "normal", context=text)
    Case.objects.update(context_approved=False)
    page = browser.new_page()
    session = cast.client_of(cora).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(f"{live_server.url}/collections/screening/context/")
    expect(page.locator(".case mark")).to_have_text(["Mass", "cancer"])
    expect(page.get_by_role("checkbox").first).to_be_focused()
    for key in ("Enter", "e", "End", *["Backspace"] * 6, "Enter", "x", "s"):
        page.keyboard.press(key)
    expect(page.locator("main")).to_contain_text("1 to go")
    assert list(Case.objects.order_by("pk").values_list("context", "context_approved")) == [
        ("Age 50.", True),
        ("Age 60.", True),
        ("", True),
        ("Not yet read.", False),
    ]


def test_saving_with_nothing_ticked_says_what_to_do(collection, cora):
    cast.add_exam(cast.add_woman(collection), "normal", context="Age 50.")
    Case.objects.update(context_approved=False)
    page = cast.client_of(cora).post("/collections/screening/context/", follow=True)
    assert "Tick each text that you approve" in page.text
    assert not Case.objects.get().context_approved
