"""The live dashboard: its figures, its blindness, its cost and its refreshing."""

import re
import time
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from readerstudy.accounts.grants import grant_role
from scoring.models import Score
from studies.actions.design import create_study, edit_draft
from studies.actions.drawing import draw_sample, draw_training
from studies.actions.follow_up import answer_query, flag_case, raise_query
from studies.actions.opening import open_study
from studies.actions.readers import add_reader, withdraw_reader
from studies.actions.reading import Submission, amend_read, reopen_read, submit_read
from studies.dashboard import Dashboard
from studies.form import Answers
from studies.models import Query, Read, Truth
from studies.pace import expected_finish
from studies.progress import unsigned, unsigned_in
from studies.queue import waiting
from studies.sampling import Design
from studies.washout import Washout, washout_of, washouts_of
from tests import cast
from tests.tampering import unprotected

PAGE = "/studies/pilot/dashboard/"
DAY = timedelta(days=1)


def read(sitting, *times):
    """Answer the next cases, taking so many seconds for each."""
    for seconds in times:
        position, reader = waiting(sitting.enrolment).first().position, sitting.enrolment.reader
        submission = Submission(Answers(1, "1", 5), seconds=seconds)
        submit_read(sitting=sitting, position=position, submission=submission, by=reader)


def amend(sitting, position):
    changed = Submission(Answers(1, "1", 6), seconds=1)
    terms = {"position": position, "replaces": 1, "submission": changed, "reason": "Slip"}
    amend_read(sitting=sitting, **terms, by=sitting.enrolment.reader)


@pytest.fixture
def crossover(collection, cora, rita, ravi):
    cast.fill(collection, normal=2, cancer=2)
    return cast.opened_study(collection, cora, [rita, ravi], design="crossover")


def test_it_counts_what_each_reader_has_done(study, cora, rita, ravi):
    sitting = cast.sit(study, rita)
    read(sitting, 30, 2)
    cast.sign(study, rita)
    with cast.later(days=2):
        read(sitting, 5)
        amend(sitting, 1)
        flag = flag_case(sitting=sitting, position=4, reason="Blurred", by=rita)
    raise_query(read=Read.objects.first(), text="Sure?", by=cora)
    with cast.later(days=3):
        board = Dashboard(study)
    hers, his = board.readers
    tally = hers.tally
    assert (tally.read, tally.total, tally.unsigned, tally.flags, tally.queries) == (3, 6, 2, 1, 1)
    assert (tally.median_seconds, len(tally.fast), hers.small_sittings) == (5, 1, 2)
    assert hers.last_active == flag.raised_at
    assert hers.per_day == pytest.approx(1, abs=0.01)
    assert (hers.finish - board.now) / DAY == pytest.approx(3, abs=0.03)
    assert (hers.state, his.state, his.finish, board.finish) == (
        "Reading",
        "Not started",
        None,
        None,
    )
    assert (board.tally.read, board.tally.total) == (3, 12)
    assert set(unsigned_in(study)) == set(unsigned(hers.enrolment))
    withdraw_reader(study=study, reader=ravi, reason="Left", by=cora)
    board = Dashboard(study)
    assert (board.tally.total, board.finish) == (6, board.readers[0].finish)


def test_training_and_the_ai_step_are_never_too_fast(collection, cora, rita):
    cast.fill(collection, normal=6, cancer=2)
    study = create_study(name="Pilot", collection=collection, by=cora)
    edit_draft(study=study, design="sequential", scorer="Example detector", by=cora)
    draw_training(study=study, design=Design.for_training({"normal": 2}), seed="1", by=cora)
    draw_sample(study=study, design=Design.everyone(), seed="1", by=cora)
    add_reader(study=study, reader=rita, by=cora)
    open_study(study=study, by=cora)
    cast.release(study, cora)
    sitting = cast.sit(study, rita)
    assert "2 to go" in cast.client_of(cora).get("/studies/pilot/readers/").text
    read(sitting, 1, 1, 4, 1, 20, 1)
    board = Dashboard(study)
    assert [(each.name, each.tally.read) for each in board.rounds] == [
        ("Training", 2),
        ("Round 1", 4),
    ]
    assert [each.label for each in board.fast_reads(board.tally.fast)] == ["Case 1"]
    assert board.tally.median_seconds == 12


def test_a_crossover_shows_its_rounds_and_washout(crossover, cora, rita, ravi):
    def hers():
        return Dashboard(crossover).readers[0]

    read(cast.sit(crossover, rita), 9, 9, 9, 2)
    assert hers().state == "Washout awaits signature"
    ends = cast.sign(crossover, rita).signed_at + 28 * DAY
    row = hers()
    assert [(each.tally.read, each.tally.owed) for each in row.rounds] == [(4, 0), (0, 4)]
    assert (row.state, row.resumes_at, row.finish) == ("In washout", ends, ends + DAY)
    text = cast.client_of(cora).get(PAGE).text
    assert f"{ends:%Y-%m-%d %H:%M}" in text
    assert "Ask why" in text
    with cast.later(days=20):
        reopen_read(enrolment=row.enrolment, position=1, by=rita)
    with cast.later(days=29):
        row = hers()
        assert "Ask why" not in cast.client_of(cora).get(PAGE).text
    assert (row.state, row.round_opened, row.held) == ("Reading", ends, 1)
    assert (row.resumes_at - ends).days == 20


def test_readers_washouts_are_the_same_together_as_alone(crossover, cora, rita, ravi, sam):
    add_reader(study=crossover, reader=sam, by=cora)
    flag_case(sitting=cast.sit(crossover, ravi), position=1, reason="Blurred", by=ravi)
    for days, reader in enumerate((rita, ravi)):
        with cast.later(days=days):
            cast.read_all(crossover, reader)
    alone = {each.pk: washout_of(each) for each in crossover.enrolments.all()}
    assert len({washout.round_opens for washout in alone.values()}) == 3
    assert washouts_of(crossover, list(alone)) == alone


def test_the_expected_finish_allows_for_a_washout_that_has_not_started():
    now = timezone.now()
    assert expected_finish({1: 10, 2: 40}, 10, Washout(None, {}), 28, now) == now + 33 * DAY
    assert expected_finish({1: 1, 2: 9}, 1, Washout(now, {7: None}), 28, now) == now + 29 * DAY
    assert expected_finish({1: 10**6}, 0.001, None, 28, now) is None
    assert expected_finish({1: 0}, 10, None, 28, now) is None


def test_a_fast_read_is_queried_in_one_click_and_only_once(study, cora, rita, sam):
    grant_role(user=sam, role="monitor", scope=study.scope, by=cora)
    read(cast.sit(study, rita), 2.04, 5)
    client = cast.client_of(sam)
    (address,) = re.findall(r'action="(\S+/query/fast/)"', client.get(PAGE).text)
    assert "Ask why" not in client.get(PAGE, {"reader": "R2"}).text
    for _ in range(2):
        client.post(address)
    assert Query.objects.get().text.startswith("This read took 2.0 seconds.")
    assert "Queried" in client.get(PAGE).text


@pytest.mark.parametrize("locked", [False, True])
def test_neither_truth_nor_ai_nor_answers_are_asked_for(crossover, cora, rita, locked):
    read(cast.sit(crossover, rita), 2, 9, 9, 9)
    cast.sign(crossover, rita)
    if locked:
        cast.lock(crossover, cora, "Early")
    client, now = cast.client_of(cora), timezone.now()

    def shown():
        with pytest.MonkeyPatch.context() as patch, CaptureQueriesContext(connection) as asked:
            patch.setattr(timezone, "now", lambda: now)
            pages = [client.get(page).text for page in (PAGE, "/studies/pilot/readers/")]
        sql = " ".join(query["sql"] for query in asked)
        assert "studies_revision" in sql
        hidden = r"studies_(truth|correction|lesson|sample|mark)|scoring_|cases_outcome"
        assert not re.search(rf'{hidden}|"(screening|forced|suspicion|extras)"', sql)
        return [re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", page) for page in pages]

    before = shown()
    assert "4 of 16" in before[0]
    with unprotected():
        cancers = list(Truth.objects.filter(outcome="cancer").values_list("pk", flat=True))
        assert Truth.objects.update(outcome="cancer", stratum="other", weight=9) == 4
        Truth.objects.filter(pk__in=cancers).update(outcome="normal")
        assert Score.objects.update(score=1 - F("score"), breasts={}, marks=[]) == 4
    assert shown() == before


@pytest.mark.parametrize("page", ["dashboard", "readers", "follow-up"])
def test_more_readers_and_reads_take_no_more_queries(crossover, cora, rita, smtp, page):
    def work(reader):
        sitting = cast.sit(crossover, reader)
        flag_case(sitting=sitting, position=1, reason="Blurred", by=reader)
        read(sitting, 1, 1, 1)
        cast.sign(crossover, reader)
        query = raise_query(read=Read.objects.latest("pk"), text="Sure?", by=cora)
        answer_query(query=query, text="Yes", by=reader)

    def count():
        with CaptureQueriesContext(connection) as asked:
            assert client.get(f"/studies/pilot/{page}/").status_code == 200
        return sum("django_session" not in q["sql"] and "SELECT" in q["sql"] for q in asked)

    work(rita)
    client = cast.client_of(cora)
    few = count()
    for name in ("una", "uri", "uta"):
        add_reader(study=crossover, reader=(reader := cast.person(name)), by=cora)
        work(reader)
    assert count() == few


def test_a_draft_has_an_empty_dashboard(draft, cora):
    assert "Once the study is open" in cast.client_of(cora).get("/studies/draft/dashboard/").text


def test_it_refreshes_keeping_the_focus_and_not_the_session(
    browser, live_server, cora, rita, collection, monkeypatch, settings
):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    settings.IDLE_SECONDS = 3600
    cast.fill(collection, normal=2, cancer=2)
    sitting = cast.sit(cast.opened_study(collection, cora, [rita]), rita)
    client = cast.client_of(cora)
    with browser.new_context() as context:
        cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value}
        context.add_cookies([cookie | {"url": live_server.url}])
        page = context.new_page()
        page.clock.install()
        page.goto(live_server.url + PAGE)
        session = client.session
        session["active_at"] = idle_since = time.time() - 1000
        session.save()
        page.locator("#reader-R1").focus()
        read(sitting, 9)
        page.clock.fast_forward(16_000)
        expect(page.locator(".facts")).to_contain_text("1 of 4")
        expect(page.locator("#reader-R1")).to_be_focused()
        assert client.session["active_at"] == idle_since
        page.route("**/dashboard/", lambda route: route.abort())
        page.clock.fast_forward(16_000)
        expect(page.locator("#stale")).to_be_visible()
