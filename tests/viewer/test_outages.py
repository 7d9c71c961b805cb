"""What a reader sees while the site lacks a part, in a real browser."""

import pytest
from playwright.sync_api import expect

from readerstudy import outages
from studies.models import Revision
from tests.outages import database_away, no_space

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_room_names_the_cause_and_goes_on_by_itself(enter, study, monkeypatch):
    def fail(*_, **__):
        raise no_space()

    with monkeypatch.context() as patch:
        patch.setattr("viewer.api.display_response", fail)
        room = enter(study)
        expect(room.panes.first).to_contain_text(outages.DISK_FULL.words)
    room.at(1)
    room.settle()
    with database_away():
        room.answer("04b35")
        expect(room.status).to_contain_text(f"Not stored yet. {outages.DATABASE_AWAY.words}")
    room.at(2)
    assert list(Revision.objects.values_list("suspicion", flat=True)) == [35]
