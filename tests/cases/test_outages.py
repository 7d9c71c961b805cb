"""What a coordinator sees while the database is away, in a real browser."""

import pytest
from django.templatetags.static import static
from django.urls import reverse
from playwright.sync_api import expect

from cases.importing.actions import open_import
from readerstudy.outages import DATABASE_AWAY
from tests.cases.importing import begin
from tests.cast import client_of
from tests.dicoms import write_exam
from tests.outages import database_away

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def visit(browser, live_server, cora, collection, monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    page = browser.new_page(base_url=live_server.url)
    session = client_of(cora).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])

    def visit(run):
        page.goto(reverse("cases:import", args=[collection.scope.slug, run.pk]))
        return page

    yield visit
    page.close()


def test_an_upload_says_why_it_waits_and_goes_on(visit, collection, cora, source):
    write_exam(source)
    page = visit(open_import(collection=collection, by=cora))
    with database_away():
        page.get_by_label("Choose a folder").set_input_files(source)
        expect(page.get_by_text(f"{DATABASE_AWAY.words} Waiting")).to_be_visible()
    expect(page.get_by_text("4 files uploaded")).to_be_visible()


def test_a_jobs_page_says_why_its_meter_stands_still(visit, collection, cora, source):
    write_exam(source)
    page = visit(begin(collection, source, by=cora))
    with database_away():
        expect(page.get_by_role("alert")).to_have_text(DATABASE_AWAY.words)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_watch_for_a_sign_out_keeps_its_pace(visit, collection, cora):
    page = visit(open_import(collection=collection, by=cora))
    script = """async (module) => {
        const { watchPresence } = await import(module);
        return new Promise((resolve) => {
            const pauses = [];
            window.setTimeout = (check, ms) => (pauses.push(ms) < 2 ? check() : resolve(ms));
            watchPresence(document.body.dataset.presence, () => resolve("signed out"));
        });
    }"""
    with database_away():
        assert page.evaluate(script, static("site/presence.js")) == 10_000
