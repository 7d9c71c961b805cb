"""The reading room in each of its states. It is always dark."""

import pytest

from tests import cast
from tests.viewer.conftest import Reader, open_with
from tests.viewer.room import Room

pytestmark = pytest.mark.django_db(transaction=True)

QUESTIONS = [
    {"name": "density", "label": "Density", "kind": "choice", "choices": [*"ABCD"]},
    {"name": "size", "label": "Size", "kind": "number", "per_breast": True, "required": False},
    {"name": "note", "label": "Note", "kind": "text", "required": False},
]


@pytest.fixture
def enter(inspector, rita):
    def enter(study):
        inspector.become(rita)
        inspector.page.goto(Reader(study, rita).url("room"))
        room = Room(inspector.page)
        room.inspect = lambda state: inspector.inspect(f"room {state}", ["light"])
        return room

    return enter


def test_a_case_with_its_tools_dialogs_and_warnings(inspector, enter, collection, cora, rita):
    cast.fill(collection, normal=1, cancer=1, files=True)
    room = enter(open_with(collection, cora, [rita]))
    room.begin()
    room.at(1)
    room.inspect("case")
    room.page.get_by_role("button", name="Tools").click()
    room.inspect("menu")
    room.press("Escape")
    for dialog in ("help", "pause", "flag", "calibration", "history"):
        room.page.locator(f"dialog#{dialog}").evaluate("(dialog) => dialog.showModal()")
        room.inspect(dialog)
        room.press("Escape")
    room.answer("1590")
    room.status.get_by_text("press Enter again").wait_for()
    room.inspect("warning")
    room.press("x")
    room.drag((200, 300), (260, 360))
    room.page.locator("#mark").wait_for()
    room.inspect("mark")
    assert not inspector.faults, inspector.report()


def test_an_aided_read_with_extra_questions(inspector, enter, collection, cora, rita):
    cast.fill(collection, normal=1, cancer=1, files=True)
    design = {"design": "sequential", "questions": QUESTIONS}
    room = enter(cast.opened_study(collection, cora, [rita], **design))
    room.begin()
    room.page.wait_for_selector('#answers[data-state="open"]')
    room.settle()
    room.answer("115")
    room.inspect("extra questions")
    room.press("2", "Shift+Enter")
    room.page.locator("#keep").wait_for()
    room.inspect("aided")
    assert not inspector.faults, inspector.report()
