import json

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from cases import store
from cases.imaging.display import make_display_files
from cases.presentation import distance
from studies.actions.amending import amend_protocol, exclude_case
from studies.actions.readers import withdraw_reader
from studies.models import Revision
from tests import cast
from tests.viewer.conftest import CONTEXT, MARK, Reader, read
from viewer.serializers import MAX_BYTES


def hashes(reader, position):
    exams = reader.enrolment.assignments.get(position=position).case.exams
    return [image["sha256"] for exam in exams for image in exam["images"]]


def test_a_sitting_records_the_display(study, rita):
    reader = Reader(study, rita)
    response = reader.sit()
    assert (response.status_code, response.json()) == (201, {"number": 1, "protocol": 1})
    assert reader.enrolment.sittings.get().display == cast.DISPLAY


def test_a_case_has_its_age_context_and_priors_by_distance(rich_study, rita):
    case = Reader(rich_study, rita).get("case", 1).json()
    assert (case["position"], case["age"], case["context"]) == (1, 61, CONTEXT)
    assert [prior["label"] for prior in case["priors"]] == [
        "1 year 2 months earlier",
        "3 years earlier",
    ]
    ids = [image["id"] for exam in (case["current"], *case["priors"]) for image in exam["images"]]
    assert ids == list(range(13))


@pytest.mark.parametrize(
    ("days", "label", "brief"),
    [
        (1, "under a month earlier", "< 1 mo"),
        (31, "1 month earlier", "1 mo"),
        (183, "6 months earlier", "6 mo"),
        (360, "1 year earlier", "1 y"),
        (760, "2 years 1 month earlier", "2 y 1 mo"),
    ],
)
def test_a_priors_distance_is_rounded_to_months(days, label, brief):
    assert distance(days) == {"label": label, "brief": brief}


def test_each_address_serves_its_own_image_and_no_disk_may_keep_it(rich_study, rita):
    reader = Reader(rich_study, rita)
    case = reader.get("case", 2).json()
    exams = reader.enrolment.assignments.get(position=2).case.exams
    for shown, exam in zip((case["current"], *case["priors"]), exams, strict=True):
        for image, stored in zip(shown["images"], exam["images"], strict=True):
            assert (image["side"], image["view"]) == (stored["side"], stored["view"])
            files = make_display_files(store.load(stored["sha256"]))
            for name, file in (("url", files.full), ("previewUrl", files.preview)):
                response = reader.client.get(image[name])
                assert response.getvalue() == file
                assert "no-store" in response["Cache-Control"]
    assert reader.get("image", 2, 13).status_code == 404


def test_a_damaged_image_is_refused_without_its_name(reader):
    sha256 = hashes(reader, 1)[0]
    default_storage.delete(store.name_of(sha256))
    response = reader.get("image", 1, 0)
    assert (response.status_code, response.json()["code"]) == (409, "damaged_image")
    assert sha256[:8] not in response.text


def test_only_answered_cases_the_due_one_and_three_more_can_be_fetched(reader):
    def open_positions(name, *more):
        found = {p: reader.get(name, p, *more) for p in (*range(9), 10**30)}
        return [
            p
            for p, response in found.items()
            if response.getvalue() and response.status_code == 200
        ]

    assert open_positions("case") == open_positions("image", 0) == [1, 2, 3, 4]
    assert [case["position"] for case in reader.get("queue").json()["cases"]] == [1, 2, 3, 4]
    queue = reader.submit(1).json()["queue"]
    assert [case["position"] for case in queue["cases"]] == [2, 3, 4, 5]
    assert (queue["total"], queue["done"], queue["unsigned"]) == (6, 1, 1)
    assert open_positions("case") == open_positions("preview", 0) == [1, 2, 3, 4, 5]
    assert reader.submit(6).status_code == 404


def test_a_submit_is_stored_as_sent_and_a_repeat_stores_nothing_more(reader):
    first, again = (reader.submit(1, displayed=[0, 2], marks=[MARK]) for _ in range(2))
    assert first.status_code == 200
    assert first.json() == again.json()
    revision, images = Revision.objects.get(), hashes(reader, 1)
    assert (revision.screening, revision.forced, revision.suspicion) == (0, "4B", 35)
    assert (revision.seconds, revision.displayed) == (21.5, sorted([images[0], images[2]]))
    assert revision.marks.get().image == images[1]
    assert reader.get("case", 1).json()["answer"]["marks"] == [MARK]


def test_another_answer_or_a_later_case_is_refused_in_words(reader):
    reader.submit(1)
    other, early = reader.submit(1, suspicion=36), reader.submit(3)
    assert (other.status_code, other.json()["code"]) == (409, "already_answered")
    assert (early.status_code, early.json()["code"]) == (409, "out_of_order")
    assert reader.submit(2, sitting=2).status_code == 404
    assert Revision.objects.count() == 1


def test_an_amendment_needs_a_reason_keeps_the_old_value_and_can_be_repeated(reader):
    reader.submit(1)
    assert reader.amend(1, reason="  ").status_code == 400
    assert reader.amend(1, reason="x" * 501).status_code == 400
    assert reader.amend(2).status_code == 409
    assert [reader.amend(1).json()["revision"] for _ in range(2)] == [2, 2]
    assert reader.amend(1, suspicion=61).json()["code"] == "already_answered"
    stored = Revision.objects.order_by("number").values_list("suspicion", "reason")
    assert list(stored) == [(35, ""), (60, "Slip")]


def test_a_wrong_field_is_named_and_nothing_is_stored(reader):
    wrong = {
        "screening": [3, "0", True, None, 0.0, [0]],
        "forced": ["4", 1, "4b", "", {}],
        "suspicion": [-1, 101, 35.5, "35", False],
        "seconds": [-1, 1e9, "5", 10**400],
        "displayed": [[4], [-1], ["0"], [None], 0, [0] * 1001],
        "marks": [[{}], [MARK] * 51, [MARK | {"image": 4}], [MARK | {"colour": 1}]],
        "sitting": [0, 10**30],
        "suspicon": [35],
    }
    for name, values in wrong.items():
        for value in values:
            response = reader.submit(1, **{name: value})
            assert (response.status_code, list(response.json())) == (400, [name]), value
    for name in read():
        body = {key: value for key, value in read().items() if key != name}
        assert list(reader.post(body, "read", 1).json()) == [name]
    assert reader.submit(1, marks=[MARK | {"x": 70}]).status_code == 409
    assert not Revision.objects.exists()


def test_a_body_that_is_malformed_or_past_the_limits_is_refused(reader):
    nan = json.dumps(read(seconds=float("nan")))
    for body in ("{", "[]", "null", nan, "[" * 60_000, json.dumps(read()) + " " * MAX_BYTES):
        assert reader.post(body, "read", 1).status_code == 400
    for change in (
        {"width": 0},
        {"browser": "x" * 501},
        {"browser": "a\0"},
        {"more": 1},
        {"pattern_attested": "yes"},
    ):
        assert reader.post(cast.DISPLAY | change, "sittings").status_code == 400


def test_a_readers_addresses_work_for_nobody_else(reader, study, ravi, cora, ada, sam):
    reader.submit(1)
    reader.sign(1)
    gets = [("queue",), ("case", 1), ("image", 1, 0), ("preview", 1, 0), ("room",), ("reads",)]
    gets += [("amend", 1), ("sign",), ("receipt", 1), ("queries",)]

    def statuses():
        responses = [reader.get(*address) for address in gets]
        responses += [reader.sit(), reader.submit(2), reader.amend(1), reader.flag(2)]
        return {response.status_code for response in responses}

    for stranger in (ravi, cora, ada, sam):
        reader.client = cast.client_of(stranger)
        assert statuses() == {404}
    reader.client = Client()
    assert statuses() == {401, 302}
    reader.client = cast.client_of(reader.user)
    withdraw_reader(study=study, reader=reader.user, reason="Left", by=cora)
    assert statuses() == {404}
    assert Revision.objects.count() == 1


def test_a_post_needs_the_csrf_token(study, rita):
    assert Reader(study, rita, enforce_csrf_checks=True).sit().status_code == 403


def test_a_locked_study_takes_no_answer_and_serves_no_case(reader, study, cora):
    reader.submit(1)
    reader.sign(1)
    cast.lock(study, cora, "Enough")
    for response in (reader.sit(), reader.submit(2), reader.amend(1), reader.get("image", 2, 0)):
        assert (response.status_code, response.json()["code"]) == (409, "study_not_open")
    queue = reader.get("queue").json()
    assert (queue["locked"], queue["cases"]) == (True, [])


def test_queries_do_not_grow_with_the_cases_read(collection, cora, rita):
    cast.fill(collection, normal=12, cancer=4, files=True)
    reader = Reader(cast.opened_study(collection, cora, [rita]), rita)

    def count(request):
        with CaptureQueriesContext(connection) as queries:
            response = request()
            response.getvalue()
        assert response.status_code == 200
        return len(queries)

    def after_reading(positions, sitting):
        reader.sit()
        for position in positions:
            # As a browser would, which leaves the queue worked out.
            reader.get("case", position)
            submit = count(lambda p=position: reader.submit(p, sitting=sitting))
            reader.amend(position, sitting=sitting)
        addresses = [("queue",), ("case", 1), ("image", 1, 0), ("room",), ("reads",), ("sign",)]
        counts = {address[0]: count(lambda a=address: reader.get(*a)) for address in addresses}
        reader.sign(2 * len(positions))
        receipt = count(lambda: reader.get("receipt", sitting))
        home = count(lambda: reader.client.get("/read/"))
        return counts | {"submit": submit, "receipt": receipt, "home": home}

    few = after_reading([1], 1)
    assert after_reading(range(2, 12), 2) == few
    # Two of them are the test's own savepoint.
    assert few["submit"] == 34
    reader.get("image", 13, 0).getvalue()
    assert count(lambda: reader.get("image", 13, 1)) == 5


def test_a_case_is_out_of_reach_as_soon_as_it_leaves_the_queue(reader, study, cora):
    def status(position):
        response = reader.get("image", position, 0)
        response.getvalue()
        return response.status_code

    assert [status(position) for position in (1, 2, 3)] == [200] * 3
    case = reader.enrolment.assignments.get(position=2).case
    exclude_case(case=case, reason="Implant", replace=False, by=cora)
    assert [status(position) for position in (1, 2, 3)] == [200, 404, 200]
    amend_protocol(study=study, instructions="New", reason="Clearer", by=cora)
    assert [status(position) for position in (1, 2, 3)] == [200, 404, 404]
    assert reader.submit(1).json()["queue"]["held"] == "agreement"
