"""The study as its team previews it."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from cases.displays import display_response
from cases.models import Case
from readerstudy.accounts.models import Grant
from readerstudy.audit import trail
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.follow_up import flag_case
from studies.actions.opening import open_study
from studies.sampling import Design
from tests import cast
from tests.viewer.conftest import draft_with_training, sign_in
from tests.viewer.room import Room
from viewer.preview import UNAPPROVED

COMMENT = {"name": "comment", "label": "Comment", "kind": "text"}
AI = {"scorer": "Example detector", "threshold": 0.5}


def address(study):
    return reverse("viewer:preview_study", args=[study.scope.slug])


def steps(client, study):
    return client.get(address(study)).context["setup"]["cases"]


def begin(enter, study):
    room = Room(enter.page)
    room.page.goto(address(study))
    sign_in(room.page, username="cora")
    expect(room.page.locator("#curtain")).to_contain_text("Nothing that you enter is stored.")
    expect(room.page.locator("#curtain")).to_contain_text("Use the <whole> scale.")
    room.posts = []
    room.page.on("request", lambda request: request.method == "GET" or room.posts.append(request))
    room.begin()
    room.at("Training case 1")
    return room


@pytest.mark.django_db(transaction=True)
def test_a_sequential_draft_is_walked_through_and_nothing_is_stored(enter, collection, cora, rita):
    settings = {"design": "sequential", "questions": [COMMENT], **AI}
    study = draft_with_training(collection, cora, rita, **settings)
    head = trail.head(study.scope)
    room = begin(enter, study)
    page = room.page
    room.answer("115")
    room.answer("Fine")
    expect(page.locator("#step")).to_contain_text("Made-up example of an outcome")
    room.confirm()
    room.go_on("Training is over")
    for number in (1, 2):
        room.at(number)
        expect(page.locator("#band")).to_contain_text("Preview: nothing is stored")
        room.answer("04b35")
        room.answer("Hm")
        room.at(f"With AI: case {number}")
        expect(page.locator("#advice")).to_contain_text("Made-up example: score 0.75 · Recall")
        expect(room.shapes("ai-caption")).to_have_text("Example AI 0.75")
        room.press("/")
        assert room.entries() == ["0", "4B", "35", "Hm"]
        assert page.evaluate("sessionStorage.length") == 0
        room.press("Enter")
    room.at(3)
    room.answer("!Blurred")
    room.go_on("End of the preview")
    page.wait_for_url(f"**{study.get_absolute_url()}")
    assert (room.posts, trail.head(study.scope)) == ([], head)


@pytest.mark.django_db(transaction=True)
def test_an_open_crossover_shows_both_arms_and_its_washout(enter, collection, cora, rita):
    study = draft_with_training(collection, cora, rita, design="crossover", washout_days=30, **AI)
    open_study(study=study, by=cora)
    room = begin(enter, study)
    room.answer("!Blurred")
    room.go_on("Training is over")
    for number, arm in enumerate(["Unaided", "AI-aided", "Unaided"], 1):
        room.at(f"Round 1, case {number}")
        expect(room.page.locator("#arm")).to_have_text(arm)
        room.answer("115")
    expect(room.page.get_by_role("alert")).to_contain_text("waits 30 days")
    room.go_on("The washout")
    room.at("Round 2, case 1")


def test_it_asks_for_no_truth_and_no_score_and_writes_nothing(collection, cora, rita):
    study = draft_with_training(collection, cora, rita, design="sequential", **AI)
    client = cast.client_of(cora)

    def look():
        with CaptureQueriesContext(connection) as queries:
            shown = steps(client, study)
            image = client.get(shown[0]["current"]["images"][0]["url"])
            assert (image.getvalue() != b"", image["Cache-Control"]) == (True, "private, no-store")
        sql = [query["sql"] for query in queries if "django_session" not in query["sql"]]
        secret = r"^(INSERT|UPDATE|DELETE)|studies_(truth|lesson)|scoring_|cases_(outcome|lesion)"
        assert [each for each in sql if re.search(secret, each)] == []
        return shown

    drafted = look()
    open_study(study=study, by=cora)
    cast.release(study, cora)
    assert look() == drafted


def test_only_those_who_manage_or_conclude_the_study_may_see_it(study, cora, rita, ada, sam):
    image = steps(cast.client_of(cora), study)[0]["current"]["images"][0]

    def statuses(user):
        client = cast.client_of(user)
        responses = [client.get(url) for url in (address(study), image["url"], image["previewUrl"])]
        return {response.status_code for response in responses if response.getvalue()}

    assert [statuses(user) for user in (cora, rita, ada, sam)] == [{200}, {404}, {404}, {404}]
    Grant.objects.create(user=sam, scope=study.scope, role="monitor")
    assert statuses(sam) == {404}
    Grant.objects.create(user=sam, scope=study.scope, role="investigator")
    assert statuses(sam) == {200}


def test_a_draft_needs_a_sample_hides_unapproved_context_and_drops_old_addresses(
    draft, collection, cora
):
    client = cast.client_of(cora)
    assert "Draw the sample first" in client.get(address(draft), follow=True).text
    for split in ("train", "test"):
        cast.fill(collection, normal=1, cancer=1, split=split, files=True)
    Case.objects.update(context="Mrs Planted", context_approved=False)
    draw_sample(study=draft, design=Design.everyone("test"), seed="1", by=cora)
    first = steps(client, draft)[0]
    assert first["context"] == UNAPPROVED
    edit_draft(study=draft, show_context=False, by=cora)
    assert steps(client, draft)[0]["context"] == ""
    draw_sample(study=draft, design=Design.everyone("train"), seed="1", by=cora)
    assert client.get(first["current"]["images"][0]["url"]).status_code == 404


def test_a_flagged_case_and_no_other_can_be_looked_at_without_its_outcome(study, rita, cora):
    sitting, client = cast.sit(study, rita), cast.client_of(cora)
    last = sitting.enrolment.assignments.get(case__code="C0006")
    for position in range(1, last.position):
        cast.submit(sitting, position)
    link = f"{address(study)}?case=C0006"
    assert client.get(link).status_code == 404
    flag_case(sitting=sitting, position=last.position, reason="Blurred", by=rita)
    assert link in client.get("/studies/pilot/follow-up/").text
    (case,) = client.get(link).context["setup"]["cases"]
    shown = client.get(case["current"]["images"][0]["url"])
    assert shown.getvalue() == display_response(last.case.hashes[0]).getvalue()
