"""A coordinator's and an administrator's work on studies and people, by token."""

import json
import re

from cases.models import Exam
from cases.truth.actions import correct_outcome
from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.invitations import accept_invitation
from readerstudy.api.schema import schema
from studies.actions.follow_up import flag_case
from studies.actions.signing import unblind_study
from studies.models import Study
from tests import cast
from tests.api.conftest import Program

DRAFT, PILOT = "studies/draft/", "studies/pilot/"
STRATA = [
    {"name": "normal", "outcomes": ["normal"], "count": 3},
    {"name": "cancer", "outcomes": ["cancer"], "count": 2},
]
DESIGN = {"strata": STRATA, "size": None}
QUESTION = {"name": "density", "label": "Density", "kind": "choice", "choices": ["A", "B"]}


def test_a_draft_is_set_up_opened_amended_and_cloned(api, draft, collection, rita):
    cast.fill(collection, normal=9, cancer=7)
    api.post(f"{DRAFT}settings/", plan={"margin": 0.05}, questions=[QUESTION], priors=1)
    settings = api.post(f"{DRAFT}settings/", plan={"weighted": True})
    assert (settings["plan"]["margin"], settings["plan"]["weighted"]) == (0.05, True)
    assert (settings["questions"][0]["choices"], settings["priors"]) == (["A", "B"], 1)
    assert "priors" in api.post(f"{DRAFT}settings/", 400, priors=99)["fields"]
    assert "margin" in api.post(f"{DRAFT}settings/", 409, plan={"margin": 5})["detail"]

    foreseen = api.post(f"{DRAFT}sample/preview/", design=DESIGN)
    assert foreseen["available"] == {"normal": 9, "cancer": 7}
    sample = api.post(f"{DRAFT}sample/", design=DESIGN, seed="7")
    assert [(s["cases"], s["reserve"]) for s in sample["strata"]] == [(3, 1), (2, 1)]
    assert api.post(f"{DRAFT}sample/", design=sample["design"], seed="7") == sample
    assert api.post(f"{DRAFT}training/", counts={"cancer": 1})["cases"] == 1
    api.post(f"{DRAFT}training/remove/")
    assert api.get(DRAFT)["next"] == "readers"

    seen = api.get(DRAFT)["seen"]
    assert [one["username"] for one in api.rows(f"{DRAFT}candidates/")] == ["rita"]
    api.post(f"{DRAFT}readers/", username="Rita")
    api.post(f"{DRAFT}settings/", min_years=2)
    api.post(f"{DRAFT}open/", 409, seen=seen)
    api.post(f"{DRAFT}open/", seen=api.get(DRAFT)["seen"])
    assert api.post(f"{DRAFT}settings/", 409, priors=0)["code"] == "study_not_open"

    api.post(f"{DRAFT}protocols/", 400, priors=0, reason="Frozen")
    amended = api.post(f"{DRAFT}protocols/", plan={"iou": 0.2}, reason="Advice")
    assert (amended["version"], amended["content"]["plan"]["margin"]) == (2, 0.05)
    code = api.rows(f"{DRAFT}cases/", status="current")[0]["code"]
    successor = api.post(f"{DRAFT}cases/{code}/exclude/", replace=True, reason="Blur")[
        "replacement"
    ]
    assert api.rows(f"{DRAFT}cases/", words=successor)[0]["replaces"] == code
    assert api.post(f"{DRAFT}clone/", name="Again")["study"]["slug"] == "again"
    assert api.get("studies/again/settings/")["plan"]["iou"] == 0.2


def test_a_sample_keeps_to_the_test_split_unless_told_otherwise(api, draft, collection):
    cast.fill(collection, split="train", normal=5, cancer=5)
    cast.fill(collection, split="test", normal=3, cancer=2)
    assert api.post(f"{DRAFT}sample/", design=DESIGN)["design"]["split"] == "test"
    whole = api.post(f"{DRAFT}sample/", design=DESIGN | {"split": ""})
    assert [stratum["available"] for stratum in whole["strata"]] == [8, 7]


def test_readers_are_invited_qualified_replaced_and_withdrawn(api, study, rita, ravi, sam):
    new = {"username": "nina", "name": "Dr Nina", "identity_check": "Badge"}
    nina = api.post(f"{PILOT}invitations/", **new, replaces=rita.pk, reason="Ill")["person"]["id"]
    link = api.post(f"{PILOT}readers/{nina}/link/")["link"]
    assert accept_invitation(token=link.split("/")[-2], password=cast.PASSWORD).pk == nina
    api.post(f"{PILOT}sites/", name="North")
    stated = {
        "site": "North",
        "board_certified": True,
        "mqsa": False,
        "fellowship": True,
        "years": 4,
    }
    assert api.post(f"{PILOT}readers/{nina}/qualifications/", **stated) == stated
    api.post(f"{PILOT}readers/{ravi.pk}/replace/", successor="sam", reason="Moved")
    api.post(f"{PILOT}readers/{sam.pk}/withdraw/", reason="Busy")

    obstacles = {r["person"]["username"]: r["obstacle"] for r in api.rows(f"{PILOT}readers/")}
    assert obstacles["rita"].startswith("Replaced by")
    assert (obstacles["nina"], obstacles["sam"]) == ("Agreement to sign", "Withdrawn")


def test_flags_and_queries_are_followed_up(api, study, rita):
    api.post(f"{PILOT}protocols/", fast_seconds=30, reason="Slower")
    sitting = cast.sit(study, rita)
    flag_case(sitting=sitting, position=1, reason="Blurred", by=rita)
    cast.submit(sitting, 2, (1, "2", 17))
    cast.submit(sitting, 3)
    board = api.get(f"{PILOT}dashboard/")
    assert (board["tally"]["read"], board["flags"], len(board["readers"])) == (2, 1, 2)
    assert api.rows(f"{PILOT}readers/{rita.pk}/sittings/")[0]["answers"] == 2

    (flag,) = api.rows(f"{PILOT}flags/")
    api.post(f"{PILOT}flags/{flag['id']}/decide/", returned=True, reason="Fine")
    assert api.rows(f"{PILOT}flags/")[0]["decision"]["returned"] is True
    (read,) = api.rows(f"{PILOT}reads/", reader=flag["assignment"]["reader"], case="case 2")
    assert api.get(f"{PILOT}reads/{read['id']}/")["revisions"][0]["suspicion"] == 17
    query = api.post(f"{PILOT}reads/{read['id']}/query/", text="Sure?")
    api.post(f"{PILOT}queries/{query['id']}/close/", reason="Yes")
    api.post(f"{PILOT}reads/{api.rows(f'{PILOT}fast-reads/')[0]['read']}/query/fast/")
    assert [one["closed"] for one in api.rows(f"{PILOT}queries/")] == [False, True]
    api.post(f"{PILOT}reminders/", days=3)
    assert Study.objects.get().remind_days == 3


def test_no_answer_ties_a_case_to_its_truth_before_the_unblinding(study, cora, sam, ada, rita):
    cast.read_all(study, rita)
    grant_role(user=sam, role="coordinator", scope=study.scope, by=cora)
    exams = list(Exam.objects.values_list("code", flat=True))
    paths = [path.replace("{slug}", "pilot") for path in schema()["paths"] if "/studies/" in path]
    for api in (Program(sam), Program(ada)):
        for path in (path for path in paths if "{" not in path):
            text = api.client.get(path).content.decode()
            assert not [code for code in exams if code in text], path
            if any(case.code in text for case in study.cases.all()) and "trail" not in path:
                assert not re.search("cancer|benign|normal", text), path
    assert api.get(f"{PILOT}exports/", 409)["code"] == "blinded"

    unblind_study(study=study, reason="Interim", confirmation=cast.confirmed(cora), by=cora)
    assert json.dumps(api.rows(f"{PILOT}cases/")).count('"drawn_as": "cancer"') == 2


def test_corrections_are_counted_and_adopted(api, study, cora):
    exam = Exam.objects.filter(outcome__value="benign").get()
    correct_outcome(exam=exam, value="cancer", reason="Surgery", by=cora)
    assert api.get(f"{PILOT}corrections/") == {"corrected": 1, "unfit": []}
    assert api.post(f"{PILOT}corrections/", reason="Registry")["corrected"] == 0


def test_an_administrator_manages_people_and_roles(ada, draft):
    api = Program(ada)
    new = {"username": "moe", "name": "Moe", "identity_check": "Badge", "roles": ["coordinator"]}
    moe = f"people/{api.post('people/', **new)['person']['id']}/"
    api.post(f"{moe}link/")
    grant = api.post(f"{DRAFT}team/", username="moe", role="monitor")
    api.post(f"{DRAFT}team/", 400, username="moe", role="reader")
    assert [held["role"] for held in api.get(moe)["roles"]] == ["coordinator", "monitor"]
    api.post(f"roles/{grant['id']}/revoke/", reason="Slip")
    assert [held["person"]["username"] for held in api.rows(f"{DRAFT}team/")] == ["cora"]
    assert "not locked out" in api.post(f"{moe}lift-lockout/", 409)["detail"]
    api.post(f"{moe}active/", active=False, reason="Left")
    assert api.get(moe)["is_active"] is False
    assert api.rows("site/trail/", text="Left")[0]["action"] == "account deactivated"
