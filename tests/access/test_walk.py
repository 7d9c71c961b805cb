"""Every address, as every role and as a stranger, by GET and by POST."""

import pytest

from studies.actions import follow_up
from tests import cast
from tests.access.table import AUDITED, ROLES, TABLE
from tests.access.world import World
from tests.routes import routes


@pytest.fixture
def world(collection, cora):
    return World(collection, cora)


def test_every_address_has_a_row():
    assert sorted(TABLE) == sorted(name for name, _ in routes())


def is_turned_away(response):
    return response.status_code in (404, 405) or asks_to_sign_in(response)


def asks_to_sign_in(response):
    return response.status_code == 401 or response.get("Location", "").startswith("/sign-in/?next=")


def test_each_address_serves_exactly_those_in_its_row(world):
    wrong = []
    for name, (may_get, may_post, changes) in TABLE.items():
        for method, allowed in (("GET", may_get), ("POST", may_post)):
            served, acted = set(), set()
            for role in ROLES:
                response, events = world.visit(role, method, name)
                served |= set() if is_turned_away(response) else {role}
                acted |= {role} if events else set()
            if served != allowed:
                wrong.append(f"{method} {name} serves {''.join(sorted(served))}")
            if method == "GET":
                expected = allowed if name in AUDITED else set()
            else:
                expected = allowed if changes else acted & allowed
            if acted != expected:
                wrong.append(f"{method} {name} changes something for {''.join(sorted(acted))}")
    assert not wrong, "\n".join(wrong)


def test_after_the_lock_no_address_changes_the_study_for_anyone(world):
    study, cora, rita = world.study, world.people["B"], world.people["R"]
    follow_up.decide_flag(flag=world.flag, returned=True, reason="Fine", by=cora)
    follow_up.close_query(query=world.query, text="Fine", by=cora)
    cast.sign(study, rita)
    cast.lock(study, cora, "Enough")
    done = set()
    for name, (_, may_post, _) in TABLE.items():
        for role in may_post & set("ABR"):
            _, events = world.visit(role, "POST", name, study)
            done |= {(name, action) for scope, action in events if scope == study.scope_id}
    assert done == {
        ("studies:unlock", "study unlocked"),
        ("analysis:results", "analysis started"),
        ("api:analyses", "analysis started"),
        ("analysis:explorations", "exploration started"),
        ("api:explorations", "exploration started"),
        ("analysis:exports", "export started"),
        ("analysis:download", "export downloaded"),
        # Who may look at it. The team's page gives and takes no reader's role.
        ("accounts:team", "role granted"),
        ("accounts:revoke", "role revoked"),
    }
