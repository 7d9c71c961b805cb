"""Every address, as every role and as a stranger, by GET and by POST."""

import pytest

from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.models import Scope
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


def reached(world, client, names):
    """For each method and address, whether the client is served, and whether that leaves events."""
    world.clients["X"] = client
    world.settle()
    visits = {(m, name): world.visit("X", m, name) for name in names for m in ("GET", "POST")}
    return {key: (answer, bool(events)) for key, (answer, events) in visits.items()}


def served_in(visits):
    return {key for key, (answer, _) in visits.items() if not is_turned_away(answer)}


def row_of(role, names):
    cells = (("GET", 0), ("POST", 1))
    return {(m, name) for name in names for m, cell in cells if role in TABLE[name][cell]}


def test_a_token_reaches_no_more_than_its_owner_and_its_own_limits(world):
    api = [name for name in TABLE if name.startswith("api:")]
    others = [name for name in TABLE if name not in api]
    cora, ada, rita = (world.people[role] for role in "BAR")
    for role in "BA":
        writing = cast.program_of(world.people[role])
        assert served_in(reached(world, writing, api)) == row_of(role, api)

    # Rita reads here, and has a role elsewhere that lets her make a token.
    grant_role(user=rita, role="coordinator", scope=Scope.site(), by=ada)
    assert served_in(reached(world, cast.program_of(rita), others)) == row_of("X", others)

    reading = reached(world, cast.program_of(cora, writes=False), api)
    for (method, name), (answer, acted) in reading.items():
        assert acted == (method == "GET" and name in AUDITED and "B" in TABLE[name][0]), name
        if method == "POST" and name not in ("api:search", "api:foresee"):
            assert answer.json()["code"] == "read_only", name

    lists = {("GET", f"api:{name}") for name in ("me", "schema", "collections", "studies")}
    for owner in (cora, ada):
        elsewhere = cast.program_of(owner, scope=world.crossover.scope)
        assert served_in(reached(world, elsewhere, api)) == lists
        listed = elsewhere.get("/api/v1/studies/").json()["results"]
        assert [study["slug"] for study in listed] == ["twice"]
        assert elsewhere.get("/api/v1/collections/").json()["results"] == []


def test_after_the_lock_no_address_changes_the_study_for_anyone(world):
    study, cora, rita = world.study, world.people["B"], world.people["R"]
    follow_up.decide_flag(flag=world.flag, returned=True, reason="Fine", by=cora)
    follow_up.close_query(query=world.query, text="Fine", by=cora)
    cast.sign(study, rita)
    cast.lock(study, cora, "Enough")
    world.settle()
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
        ("api:exports", "export started"),
        ("analysis:download", "export downloaded"),
        # Who may look at it. The team's page gives and takes no reader's role.
        ("accounts:team", "role granted"),
        ("accounts:revoke", "role revoked"),
    }
