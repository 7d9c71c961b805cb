"""Setting a draft's protocol, and amending an open one, through the pages."""

import math
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readerstudy.accounts.grants import grant_role
from readerstudy.audit.verify import verify_site
from readerstudy.errors import RefusedError
from studies import admission, protocol, protocol_text
from studies.actions.ai import attach_run
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.readers import add_reader
from studies.models import Study
from studies.plan import Plan
from studies.question_forms import suggested_name
from studies.questions import Question
from studies.sampling import Design
from tests import cast
from tests.studies.filling import row, save, send

FORM, AMEND = "/studies/draft/reading/", "/studies/pilot/protocol/amend/"
DENSITY = {"name": "density", "label": "Density?", "kind": "choice", "choices": ["a", "b"]}
SIZE = {"name": "size", "label": "Size?", "kind": "number", "minimum": 0, "maximum": 0.5}


@pytest.fixture
def client(cora):
    return cast.client_of(cora)


def now(study):
    study.refresh_from_db()
    return study


def test_each_draft_page_sets_its_part(draft, client):
    split = {"design": "split-plot", "blocks": 4, "arms": "crossover", "washout_days": 35}
    save(client, "/studies/draft/design/", split)
    save(client, FORM, instructions="One.\nTwo.", priors=1, show_context=False)
    save(client, "/studies/draft/requirements/", required=["mqsa"], min_years=2, fast_seconds=9)
    save(client, "/studies/draft/ai/", scorer="Example detector", threshold="0.25")
    save(client, "/studies/draft/plan/", primary="pauc", scale="birads_forced", margin=0.01)
    assert protocol.settings_of(now(draft)) == protocol.settings_of(Study()) | {
        "design": "crossover",
        "blocks": 4,
        "washout_days": 35,
        "instructions": "One.\nTwo.",
        "priors": 1,
        "show_context": False,
        "required": ["mqsa"],
        "min_years": 2,
        "fast_seconds": 9,
        "scorer": "Example detector",
        "threshold": 0.25,
        "plan": asdict(Plan("pauc_birads_forced", margin=0.01)),
    }
    events = draft.scope.events.count()
    for page in ("design", "reading", "requirements", "ai", "plan"):
        assert save(client, f"/studies/draft/{page}/").status_code == 302
    assert draft.scope.events.count() == events


@pytest.mark.parametrize(
    "chosen",
    [
        {"scorer": "Unknown"},
        {"scorer": "Example detector", "threshold": math.nan},
        {"scorer": "Example detector", "threshold": math.inf},
    ],
)
def test_the_ai_is_checked_when_it_is_chosen(draft, client, cora, chosen):
    assert "errorlist" in save(client, "/studies/draft/ai/", chosen).text
    with pytest.raises(RefusedError, match=r"does not declare|finite"):
        edit_draft(study=draft, **chosen, by=cora)
    assert (now(draft).scorer, draft.threshold) == ("", None)


def test_questions_are_added_moved_edited_and_removed_and_kept_only_when_saved(draft, client):
    page = send(client, client.get(FORM), arrange="add", instructions="Typed")
    first = row(0, label="Breast density?", choices=" a \n\nb", per_breast=True, minimum=3)
    page = send(client, page, first, arrange="add")
    page = send(client, page, row(1, label="Size, mm", kind="number", minimum=0), arrange="up 1")
    assert "errorlist" not in page.text
    assert now(draft).questions == []
    send(client, page)
    assert [Question(**one) for one in now(draft).questions] == [
        Question("size_mm", "Size, mm", "number", choices=[], minimum=0),
        Question("breast_density", "Breast density?", "choice", True, choices=["a", "b"]),
    ]
    assert draft.instructions == "Typed"
    page = save(client, FORM, row(1, label="Density"), arrange="down 0")
    send(client, send(client, page, arrange="remove 1"))
    assert [(q["name"], q["label"]) for q in now(draft).questions] == [
        ("breast_density", "Density")
    ]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (row(0, choices="a"), "2 to 30 different choices"),
        (row(0, label=""), "This field is required"),
        (row(1, name="density"), "same name"),
        (row(1, name="Size!"), "small letter"),
        (row(1, minimum=9), "the lowest first"),
        ({"question-TOTAL_FORMS": 10**6}, "Nothing was saved"),
        ({"question-TOTAL_FORMS": None}, "Nothing was saved"),
    ],
)
def test_a_wrong_question_is_named_and_nothing_is_saved(draft, client, cora, change, told):
    edit_draft(study=draft, questions=[DENSITY, SIZE], by=cora)
    before = protocol.settings_of(draft)
    assert told in save(client, FORM, change, priors=0).text
    assert protocol.settings_of(now(draft)) == before


@given(st.lists(st.text(max_size=60) | st.sampled_from(["Suspicion", "a" * 40, "3 views"])))
def test_suggested_names_are_valid_and_distinct(labels):
    names = []
    for label in labels * 2:
        names.append(Question(suggested_name(label, names), "Label", "text").name)
    assert len(set(names)) == len(names)


def test_a_stale_draft_page_is_refused_only_if_its_own_settings_changed(draft, client, cora):
    page = client.get(FORM)
    edit_draft(study=draft, min_years=4, by=cora)
    assert send(client, page, priors=2).status_code == 302
    assert "Somebody changed" in send(client, page, instructions="Mine").text
    assert (now(draft).priors, draft.min_years, draft.instructions) == (2, 4, "")


@pytest.mark.parametrize(
    ("counts", "primary", "chosen", "told"),
    [
        ({"normal": 1, "cancer": 1}, "auc", {}, None),
        ({"normal": 1, "cancer": 1}, "sensitivity", {}, "no recall threshold"),
        ({"normal": 1, "cancer": 1}, "sensitivity", {"design": "sequential"}, None),
        ({"normal": 1, "cancer": 1}, "auc", {"blocks": 2}, "a block has a single reader"),
        ({"normal": 2}, "auc", {}, "has no cancer"),
        ({"normal": 2}, "specificity", {"scorer": "Example detector", "threshold": 0}, None),
        ({"cancer": 2}, "auc_birads_forced", {}, "has only cancers"),
    ],
)
def test_a_plan_that_cannot_be_carried_out_is_warned_of(
    draft, client, cora, rita, ravi, counts, primary, chosen, told
):
    cast.fill(draft.collection, **counts)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    edit_draft(study=draft, plan={"primary": primary}, **chosen, by=cora)
    for reader in (rita, ravi):
        add_reader(study=draft, reader=reader, by=cora)
    page = client.get("/studies/draft/")
    assert len(page.context["list"].plan_warnings) == bool(told)
    assert (told or "Primary endpoint") in page.text


def test_every_setting_shows_in_the_protocols_words():
    base = protocol.settings_of(Study(design="crossover", scorer="A"))
    other = {
        "design": "sequential",
        "instructions": "Look",
        "scorer": "B",
        "threshold": 0,
        "questions": [vars(Question(**SIZE))],
        "required": ["mqsa"],
        "plan": {"primary": "auc", "weighted": True},
    }
    for name, value in base.items():
        if name not in other:
            other[name] = not value if isinstance(value, bool) else value + 1
        assert protocol_text.clauses(base | {name: other[name]}) != protocol_text.clauses(base)


def test_a_monitor_reads_who_amended_what_and_who_has_agreed(study, client, cora, rita, sam):
    assert "must agree again" in client.get(AMEND).text
    assert "This field is required" in save(client, AMEND, min_years=3).text
    assert "Nothing was changed" in save(client, AMEND, reason="None").text
    page = save(client, AMEND, arrange="add", min_years=3, reason="<b>Sponsor</b> asked")
    send(client, page, row(0, label="Remarks", kind="text", required=False))
    assert admission.gate(study.enrolments.get(reader=rita)).name == "agreement"
    cast.agree(study, rita)

    grant_role(user=sam, role="monitor", scope=study.scope, by=cora)
    monitor = cast.client_of(sam)
    page = monitor.get("/studies/pilot/protocol/")
    second, first = page.context["versions"]
    assert second.changes == [
        ("Extra questions", "None.", "“Remarks” (remarks): Free text; for each case, optional."),
        ("Readers", "No qualification is required.", "Required: 3 years of experience."),
    ]
    assert [len(version.agreements) for version in (first, second)] == [2, 1]
    assert page.context["awaited"] == ["Ravi Tester"]
    assert "Amended by cora" in page.text
    assert "&lt;b&gt;Sponsor&lt;/b&gt; asked" in page.text
    assert monitor.get(AMEND).status_code == 404
    assert list(verify_site()) == []


def test_two_coordinators_do_not_undo_each_others_amendment(study, client, cora, sam):
    grant_role(user=sam, role="coordinator", scope=study.scope, by=cora)
    other = cast.client_of(sam)
    stale = other.get(AMEND)
    save(client, AMEND, instructions="Hers", reason="First")
    for _ in range(2):
        stale = send(other, stale, min_years=2, reason="Second")
        assert "Somebody changed" in stale.text
    save(other, AMEND, min_years=2, reason="Second")
    assert (now(study).instructions, study.min_years, study.protocol.version) == ("Hers", 2, 3)


def test_an_amendment_changes_only_what_was_touched_and_rewords_under_a_new_name(
    collection, client, cora, rita
):
    cast.fill(collection, normal=1, cancer=1)
    settings = {"questions": [DENSITY, SIZE], "instructions": "One.\nTwo.", "design": "crossover"}
    study = cast.opened_study(collection, cora, [rita], **settings)
    save(client, AMEND, washout_days=30, priors=0, reason="Longer")
    first, second = (version.content for version in study.protocols.order_by("version"))
    assert second == first | {"washout_days": 30}
    reworded = row(0, label="Density", choices="a\nb\nc")
    assert "may already have answers" in save(client, AMEND, reworded, reason="More").text
    save(client, AMEND, reworded | row(0, name=""), reason="More")
    assert [question["name"] for question in now(study).questions] == ["density_2", "size"]


def test_an_open_studys_draft_pages_are_closed(study, client):
    assert client.get("/studies/pilot/design/").status_code == 409
    assert client.post("/studies/pilot/reading/", {"priors": 0}).status_code == 409
    assert now(study).priors == 4


def test_the_protocol_page_tells_the_ai_in_use_from_the_one_at_opening(
    collection, client, cora, rita
):
    cast.fill(collection, normal=1, cancer=1)
    study = cast.opened_study(collection, cora, [rita], scorer="Example detector", threshold=0.5)
    attach_run(study=study, run=study.ai.run, threshold=0.4, by=cora)
    page = client.get("/studies/pilot/protocol/").text
    assert "Planned AI</th><td>Example detector, recalling at 0.5" in page
    assert "AI in use</th><td>Example detector, recalling at 0.4" in page
