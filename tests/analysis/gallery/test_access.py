import pytest

from cases.models import Image
from readerstudy.accounts.grants import grant_role
from studies.actions.readers import withdraw_reader
from studies.actions.signing import unlock_study
from studies.sampling import Design
from tests import cast
from tests.analysis.studies import analysed, unblind


def statuses(study, user):
    """Of every address of the gallery."""
    code, client = study.cases.get(age=50).code, cast.client_of(user)
    page, api = "/studies/pilot/gallery/", "/api/v1/studies/pilot/gallery/"
    images = (f"{page}{code}/images/0/{form}" for form in ("", "preview/", "thumbnail/"))
    addresses = (page, f"{page}{code}/", *images, api, f"{api}cases/", f"{api}cases/{code}/")
    return {client.get(address).status_code for address in addresses}


@pytest.mark.parametrize("role", ["monitor", "administrator"])
def test_a_studys_readers_never_see_it_while_it_is_open(unlocked, cora, rita, ravi, role):
    study = unlocked
    assert statuses(study, cora) == {409}
    unblind(study, cora)
    withdraw_reader(study=study, reader=rita, reason="Left", by=cora)
    scope = study.scope if role == "monitor" else study.scope.site()
    grant_role(user=rita, role=role, scope=scope, by=cast.CONSOLE)
    analysed(study)
    assert [statuses(study, one) for one in (cora, rita, ravi)] == [{200}, {409}, {404}]
    cast.lock(study, cora)
    assert [statuses(study, one) for one in (rita, ravi)] == [{200}, {404}]
    unlock_study(study=study, reason="More", confirmation=cast.confirmed(cora), by=cora)
    assert [statuses(study, one) for one in (cora, rita)] == [{200}, {409}]


def test_nor_does_a_reader_of_the_same_women_in_another_open_study(shown, collection, cora):
    olga = cast.person("olga")
    other = cast.opened_study(collection, cora, [olga], "Other", sample=Design.everyone())
    elsewhere = cast.create_collection(name="Elsewhere", by=cora)
    cast.fill(elsewhere, normal=1, cancer=1)
    cast.opened_study(elsewhere, cora, [olga], "Other women")
    withdraw_reader(study=other, reader=olga, reason="Left", by=cora)
    grant_role(user=olga, role="investigator", scope=shown.scope, by=cora)
    assert statuses(shown, olga) == {409}
    cast.lock(other, cora, "Nobody is left")
    assert statuses(shown, olga) == {200}
    twice = [shown.cases.earliest("pk").exam, elsewhere.patients.earliest("pk").exams.get()]
    Image.objects.filter(exam__in=twice).update(fingerprint="the same pixels")
    assert statuses(shown, olga) == {409}
