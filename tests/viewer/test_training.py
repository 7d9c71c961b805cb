"""Training cases and their feedback, in a real browser."""

import time

import pytest
from playwright.sync_api import expect

from studies.actions.opening import open_study
from studies.models import Revision
from tests import cast
from tests.viewer.conftest import BOX, Reader, draft_with_training

pytestmark = pytest.mark.django_db(transaction=True)

TRUTH = "True outcome: Cancer · Right: malignant mass"


@pytest.fixture
def room(enter, collection, cora, rita):
    study = draft_with_training(collection, cora, rita)
    open_study(study=study, by=cora)
    cast.agree(study, rita)
    room = enter(study)
    room.at("Training case 1")
    return room


def test_feedback_stays_until_the_reader_goes_on_and_the_end_of_training_is_announced(room):
    page = room.page
    expect(page.locator("#training")).to_be_visible()
    assert "Cancer" not in page.content()
    room.answer("nm40")
    room.answer("04b35")
    expect(page.locator("#step")).to_have_text(TRUTH)
    expect(room.panes.first.locator(".truth-caption")).to_have_text("Truth · malignant mass")
    drawn = room.shapes("truth-box").bounding_box()
    assert drawn["width"] / drawn["height"] == pytest.approx(BOX["width"] / BOX["height"], 0.02)
    room.press("2", "n", "!", "Space")
    assert room.hung() == ["R CC", "L CC"]
    assert (room.entries(), room.shapes("mark").count()) == (["0", "4B", "35"], 1)

    page.wait_for_timeout(1000)
    went_on = time.monotonic()
    page.get_by_role("button", name="Go on", exact=True).click()
    room.at("Training case 2")
    expect(page.locator(".truth-box, .mark")).to_have_count(0)
    room.answer("115")
    expect(page.locator("#step")).to_have_text(TRUTH)
    assert Revision.objects.latest("pk").seconds < time.monotonic() - went_on
    room.confirm()
    room.go_on("Training is over")
    room.at(1)
    expect(page.locator("#band")).to_have_text("", use_inner_text=True)
    room.answer("115")
    room.at(2)


def test_a_reload_shows_the_feedback_again_with_the_answer_until_the_reader_goes_on(room):
    page = room.page
    room.answer("nm40")
    room.answer("04b35")
    expect(page.locator("#step")).to_have_text(TRUTH)
    page.reload()
    room.begin()
    expect(page.locator("#step")).to_have_text(TRUTH)
    expect(room.shapes("truth-box")).to_have_count(1)
    assert (room.entries(), room.shapes("mark").count()) == (["0", "4B", "35"], 1)
    room.confirm()
    room.at("Training case 2")
    assert "lesson" not in page.url
    assert Revision.objects.count() == 1


def test_only_an_answered_training_case_has_feedback_to_show_again(collection, cora, rita):
    study = draft_with_training(collection, cora, rita)
    open_study(study=study, by=cora)
    cast.agree(study, rita)
    reader = Reader(study, rita)
    reader.sit()

    def taught():
        pages = {n: reader.client.get(reader.url("room"), {"lesson": n}) for n in asked}
        return [n for n, page in pages.items() if page.context["setup"]["lesson"]]

    asked = (0, 1, 2, 3, 10**30, "x")
    assert taught() == []
    reader.submit(1)
    assert taught() == [1]
    assert reader.submit(2).status_code == reader.submit(3).status_code == 200
    assert taught() == [1, 2]


def test_a_retried_submit_shows_the_feedback_and_a_reload_still_announces_the_end(room):
    page = room.page

    def lose_the_reply(route):
        assert route.fetch().ok
        route.fulfill(status=502, body="Bad gateway")

    page.route("**/read/", lose_the_reply, times=1)
    room.answer("115")
    expect(page.locator("#step")).to_have_text(TRUTH)
    assert Revision.objects.count() == 1
    assert page.evaluate("sessionStorage.length") == 0
    room.confirm()
    room.at("Training case 2")
    room.reader.submit(2)
    page.reload()
    expect(page.locator("#curtain")).to_contain_text("Training is over.")
