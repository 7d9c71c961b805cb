import pytest

from cases.actions import create_collection
from readerstudy.accounts.actions import set_active
from readerstudy.accounts.grants import grant_role, possible_readers, revoke_role
from readerstudy.accounts.models import Scope
from readerstudy.errors import NotAllowedError, RefusedError
from studies.actions.design import create_study
from studies.actions.readers import add_reader
from tests import cast


def test_whoever_may_see_the_truth_cannot_read(draft, cora, ada, sam, rita):
    sister = create_study(name="Sister", collection=draft.collection, by=cora)
    grant_role(user=sam, role="monitor", scope=sister.scope, by=cora)
    for sighted in (cora, ada, sam):
        with pytest.raises(RefusedError, match="cannot read here"):
            add_reader(study=draft, reader=sighted, by=cora)
    assert list(possible_readers(draft.scope)) == [rita]


def test_whoever_once_could_see_the_truth_cannot_read_either(draft, cora, sam):
    grant = grant_role(user=sam, role="coordinator", scope=draft.collection.scope, by=cora)
    revoke_role(grant=grant, reason="To read instead", by=cora)
    with pytest.raises(RefusedError, match="cannot read here"):
        add_reader(study=draft, reader=sam, by=cora)


def test_a_reader_cannot_be_given_a_role_that_sees_the_truth(study, rita, ada):
    for role, scope in [
        ("investigator", study.scope),
        ("coordinator", study.collection.scope),
        ("administrator", Scope.site()),
    ]:
        with pytest.raises(RefusedError, match="is a reader"):
            grant_role(user=rita, role=role, scope=scope, by=ada)


def test_a_reader_may_coordinate_another_collection(study, rita, ada):
    grant_role(user=rita, role="coordinator", scope=Scope.site(), by=ada)
    own = create_collection(name="Rita's own", by=rita)
    assert own.scope.grants.get().user == rita


def test_an_administrator_takes_charge_of_what_the_console_made(ada):
    made = create_collection(name="From the shell", by=cast.CONSOLE)
    with pytest.raises(NotAllowedError):
        create_study(name="Mine", collection=made, by=ada)
    fields = {"user": ada.pk, "role": "coordinator"}
    cast.client_of(ada).post(f"/teams/{made.scope_id}/", fields)
    assert create_study(name="Mine", collection=made, by=ada).collection == made


def test_a_team_page_gives_no_role_that_was_not_chosen(draft, cora, sam):
    client, team = cast.client_of(cora), f"/teams/{draft.scope_id}/"
    offered = client.get(team).context["form"].fields["role"].choices
    assert [role for role, _ in offered] == ["", "coordinator", "investigator", "monitor"]
    client.post(team, {"user": sam.pk, "role": ""})
    assert not sam.grants.filter(scope=draft.scope).exists()


def test_the_last_administrator_stays(ada):
    with pytest.raises(RefusedError, match="needs an administrator"):
        revoke_role(grant=ada.grants.get(), reason="Leaving", by=ada)
    with pytest.raises(RefusedError, match="needs an administrator"):
        set_active(user=ada, active=False, reason="Leaving", by=ada)


def test_a_revocation_without_a_reason_changes_nothing(draft, cora):
    with pytest.raises(RefusedError, match="reason"):
        revoke_role(grant=draft.scope.grants.get(), reason=" ", by=cora)
    assert draft.scope.grants.current().count() == 1


@pytest.mark.parametrize("name", ["screening", " SCREENING ", "New", "!!!"])
def test_a_name_that_is_taken_or_cannot_be_an_address_is_refused(collection, cora, name):
    with pytest.raises(RefusedError, match="Choose another"):
        create_collection(name=name, by=cora)
