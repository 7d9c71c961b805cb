"""What each design sends to a reader, and when."""

import pytest
from django.urls import reverse

from scoring.contract import CaseFailure
from scoring.models import Score
from studies.actions import follow_up
from studies.actions.amending import amend_protocol
from studies.actions.readers import add_reader
from studies.models import Read, Reopening
from tests import cast
from tests.cast import later
from tests.viewer.conftest import MARK, Reader

NOTE = {"name": "note", "label": "Remark", "kind": "text", "required": False}


@pytest.fixture
def begin(collection, cora, rita):
    def begin(design, **settings):
        cast.fill(collection, normal=2, cancer=2, files=True)
        reader = Reader(
            cast.opened_study(collection, cora, [rita], design=design, **settings), rita
        )
        reader.sit()
        return reader

    return begin


def cases(reader):
    return reader.get("queue").json()["cases"]


def test_a_sequential_read_gets_the_ai_only_once_it_is_stored_and_is_then_final(begin):
    reader = begin("sequential", threshold=0.5)
    assert [(c["position"], c["advice"]) for c in cases(reader)] == [
        (n, None) for n in (1, 3, 5, 7)
    ]
    for early in (reader.get("case", 2), reader.get("image", 2, 0), reader.submit(2)):
        assert early.status_code == 404

    first = cases(reader)[0]
    aided = reader.submit(1, marks=[MARK]).json()["queue"]["cases"][0]
    score = Score.objects.get(case=reader.enrolment.assignments.get(position=2).case.code)
    assert aided["heading"] == "With AI: case 1 of 4"
    assert aided["advice"] == {
        "score": score.score,
        "breasts": score.breasts,
        "recall": score.score >= 0.5,
        "marks": [{"image": 0, "x": 10, "y": 12, "width": 20, "height": 24, "score": score.score}],
    }
    assert (aided["earlier"]["marks"], aided["current"]) == ([MARK], first["current"])

    assert reader.amend(1).json()["code"] == "final_read"
    assert reader.submit(1, suspicion=99).json()["code"] == "already_answered"
    assert reader.get("amend", 1).status_code == 404
    assert reader.submit(3).json()["code"] == "out_of_order"
    # A retried submit is not taken for the second look.
    assert reader.submit(1, marks=[MARK]).status_code == 200
    assert Read.objects.count() == 1
    assert reader.submit(2).status_code == reader.amend(2).status_code == 200


def test_a_flagged_sequential_case_never_shows_its_ai(begin, cora):
    reader = begin("sequential")
    reader.flag(1)
    flag = reader.enrolment.assignments.get(position=1).flags.get()
    follow_up.decide_flag(flag=flag, returned=False, reason="Cut off", by=cora)
    assert reader.get("case", 2).status_code == 404
    cast.read_all(reader.enrolment.study, reader.user)
    assert [reader.get("queue").json()[name] for name in ("done", "total", "cases")] == [6, 6, []]
    cast.lock(reader.enrolment.study, cora)


def test_a_case_that_the_ai_failed_on_says_so_without_its_cause(
    collection, cora, rita, monkeypatch
):
    cast.fill(collection, normal=2, files=True)

    def says(case):
        return CaseFailure(case.id, "Plantedcause") if case.id == "C0001" else cast.ai_says(case)

    monkeypatch.setattr(cast.release, "__defaults__", (says,))
    study = cast.opened_study(collection, cora, [rita], design="sequential", threshold=0.5)
    cast.read_all(study, rita)
    position = study.cases.get(code="C0001").assignments.get(arm__aided=True).position
    response = Reader(study, rita).get("case", position)
    assert response.json()["advice"] == {"score": None, "breasts": {}, "recall": None, "marks": []}
    assert "Plantedcause" not in response.text


def test_a_crossover_aids_half_of_each_round(begin):
    reader = begin("crossover")
    aided = {}
    for days in (0, 28):
        with later(days=days):
            reader = Reader(reader.enrolment.study, reader.user)
            for case in cases(reader):
                assignment = reader.enrolment.assignments.get(position=case["position"])
                assert (case["advice"] is not None) == (assignment.arm.code == "aided")
                assert case["earlier"] is None
                assert case["current"]["images"][0]["url"].startswith(case["url"])
                aided.setdefault(assignment.case_id, []).append(assignment.arm.aided)
            cast.read_all(reader.enrolment.study, reader.user)
    assert sorted(aided.values()) == [[False, True]] * 2 + [[True, False]] * 2


def test_a_signed_first_round_is_out_of_the_readers_sight(begin, cora):
    reader = begin("crossover", questions=[NOTE])
    for position in range(1, 5):
        reader.submit(position, suspicion=83, marks=[MARK], extras={"note": "Plantednote"})
    reader.amend(1, suspicion=84, reason="Plantedreason")
    assert "Plantednote" in reader.get("sign").text
    assert "starts when you sign" in reader.client.get("/read/").text
    reader.sign(5)
    query = follow_up.raise_query(read=Read.objects.first(), text="Plantedquery 84?", by=cora)
    assert "Plantedquery" in reader.get("queries").text
    follow_up.answer_query(query=query, text="Plantedreply", by=reader.user)
    assert "Washout: your next cases open on" in reader.client.get("/read/").text

    with later(days=28):
        reader = Reader(reader.enrolment.study, reader.user)
        pages = [reader.get(name) for name in ("reads", "sign", "queries", "queue")]
        assert "Planted" not in reader.get("room").text
        seen = "".join(page.text for page in (*pages, reader.get("receipt", 1)))
        assert "Round 1, case 4" in seen
        assert [x for x in ("Planted", ">83<", ">84<", ">4B<", "Mass, ") if x in seen] == []
        for name, *more in (["case"], ["amend"], ["reopen"], ["image", 0], ["preview", 0]):
            assert reader.get(name, 1, *more).status_code == 404
        assert "Answer 1 query" not in reader.client.get("/read/").text


def test_reopening_says_what_it_costs_and_leads_to_the_amendment(begin):
    reader = begin("crossover")
    cast.read_all(reader.enrolment.study, reader.user)
    assert reader.url("reopen", 2) in reader.get("reads").text
    assert "washout of 28 days starts anew" in reader.get("reopen", 2).text
    assert reader.get("case", 2).status_code == 404
    assert reader.client.post(reader.url("reopen", 2))["Location"] == reader.url("amend", 2)
    assert reader.amend(2).status_code == 200
    assert reader.get("case", 1).status_code == 404


def test_a_read_is_not_reopened_until_the_amended_protocol_is_agreed_to(begin, cora):
    reader = begin("crossover")
    study = reader.enrolment.study
    cast.read_all(study, reader.user)
    amend_protocol(study=study, instructions="New", reason="Clearer", by=cora)
    assert "sign your agreement" in reader.client.post(reader.url("reopen", 2)).text
    assert not Reopening.objects.exists()


def test_a_new_reader_states_their_qualifications_and_signs_before_any_case(study, sam, cora):
    add_reader(study=study, reader=sam, by=cora)
    reader = Reader(study, sam)
    assert reader.get("room")["Location"] == reader.url("agreement")
    assert (cases(reader), reader.get("image", 1, 0).status_code) == ([], 404)
    assert reader.sit().json()["code"] == "not_admitted"
    typed = {"site": "Main site", "mqsa": "on", "years": 12, "version": 1, "username": "sam"}

    refused = reader.client.post(reader.url("agreement"), {**typed, "password": "wrong"})
    assert "password is wrong" in refused.text
    assert not study.profiles.filter(reader=sam).exists()
    signed = reader.client.post(reader.url("agreement"), {**typed, "password": cast.PASSWORD})
    assert signed["Location"] == reverse("viewer:home")
    profile = study.profiles.get(reader=sam)
    assert (profile.mqsa, profile.board_certified, profile.years) == (True, False, 12)
    assert len(cases(reader)) == 4
    assert "<strong>Sam Tester</strong>" in reader.get("agreement").text


def test_an_amendment_ends_the_queue_after_the_case_on_screen(reader, study, cora):
    amend_protocol(study=study, instructions="Look harder.", reason="Plantedreason", by=cora)
    assert reader.get("image", 1, 0).status_code == 200
    assert reader.submit(1).json()["queue"]["cases"] == []
    page = reader.get("agreement").text
    assert ("Look harder." in page, "version 2" in page, "Planted" in page) == (True, True, False)


def test_a_case_that_comes_back_waits_for_the_second_look_at_the_one_on_screen(begin, cora):
    reader = begin("sequential")
    reader.flag(1)
    flag = reader.enrolment.assignments.get(position=1).flags.get()
    follow_up.decide_flag(flag=flag, returned=True, reason="Fine", by=cora)
    assert [case["position"] for case in reader.submit(3).json()["queue"]["cases"]] == [4, 1, 5, 7]
