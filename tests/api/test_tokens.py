import re
from datetime import timedelta

import pytest
from django.core import serializers
from django.test import Client
from django.utils import timezone

from readerstudy.accounts import actions, tokens
from readerstudy.accounts.codes import renew_recovery_codes
from readerstudy.accounts.grants import grant_role, revoke_role
from readerstudy.accounts.identity import Confirmation
from readerstudy.accounts.integrity import tokens_follow_from_the_trail
from readerstudy.accounts.models import Scope, Token
from readerstudy.accounts.recovery import Loss, recover_by_code
from readerstudy.audit.models import Event
from readerstudy.errors import NotAllowedError, RefusedError
from studies.actions.signing import unblind_study
from tests import cast
from tests.api.conftest import Program

NEW = "/account/tokens/new/"
FORM = {"name": "Nightly", "access": "read", "days": 7, "current": cast.PASSWORD}


def test_a_token_takes_the_password_is_shown_once_and_is_stored_as_a_hash(cora, collection):
    browser = cast.client_of(cora)
    assert "password is wrong" in browser.post(NEW, FORM | {"current": "guess"}).text
    assert not Token.objects.exists()

    page = browser.post(NEW, FORM | {"scope": collection.scope_id})
    (secret,) = re.findall(r'value="(rs_[^"]+)"', page.text)

    assert "no-store" in page["Cache-Control"]
    account = browser.get("/account/").text
    assert "Read in the collection Screening" in account
    stored = serializers.serialize("json", [*Token.objects.all(), *Event.objects.all()])
    assert secret[3:] not in account + stored
    me = Client().get("/api/v1/me/", headers={"Authorization": f"bearer {secret}"})
    assert me.json()["username"] == "cora"
    assert me.json()["token"]["writes"] is False
    assert not me.cookies


def test_a_reader_gets_no_token_and_nobody_gets_too_many(rita, cora, monkeypatch):
    with pytest.raises(NotAllowedError):
        cast.token_of(rita)
    monkeypatch.setattr(tokens, "MAX_LIVE", 1)
    cast.token_of(cora)
    with pytest.raises(RefusedError, match="Revoke one"):
        cast.token_of(cora)


def test_a_token_expires(api):
    with cast.later(days=29):
        api.get("me/", 200)
    with cast.later(days=30):
        assert api.get("me/", 401)["code"] == "authentication_failed"


def test_an_administrator_lists_and_revokes_tokens_and_the_owner_is_told(api, ada, cora):
    browser, token = cast.client_of(ada), cora.tokens.get()
    revoke = f"/account/tokens/{token.pk}/revoke/"
    assert revoke in browser.get("/people/").text
    browser.post(revoke)
    api.get("me/", 401)
    assert Event.objects.get(action="token revoked").actor == "ada"
    assert "revoked your API token" in cora.notices.get().text


def test_reactivating_an_account_brings_no_token_back(api, ada, cora):
    for active in (False, True):
        actions.set_active(user=cora, active=active, reason="Leave", by=ada)
        api.get("me/", 401)


def test_a_recovery_ends_the_tokens(api, cora):
    code = renew_recovery_codes(confirmation=Confirmation(cora), by=cora)[0]
    recover_by_code(username="cora", code=code, loss=Loss("another long passphrase"))
    api.get("me/", 401)


@pytest.mark.parametrize("rule", [{"REQUIRE_TOTP": True}, {"PASSWORD_DAYS": 1}])
def test_a_token_does_not_dodge_its_owners_duties(api, settings, rule):
    with cast.later(days=2):
        api.get("me/", 200)
        for name, value in rule.items():
            setattr(settings, name, value)
        assert api.get("me/", 403)["code"] == "owner_must_sign_in"


def test_a_token_loses_a_role_with_its_owner(draft, cora, sam):
    grant = grant_role(user=sam, role="monitor", scope=draft.scope, by=cora)
    api = Program(sam)
    api.get("studies/draft/", 200)
    revoke_role(grant=grant, reason="Left", by=cora)
    api.get("studies/draft/", 404)


def test_a_collections_token_holds_in_its_studies_and_a_studys_not_in_its_collection(draft, cora):
    wide, narrow = (Program(cora, scope=one.scope) for one in (draft.collection, draft))
    wide.get("studies/draft/", 200)
    wide.post("collections/", 404, name="Another")
    narrow.get("studies/draft/", 200)
    narrow.get("collections/screening/exams/", 404)


def test_the_trail_tells_that_a_token_acted(api, draft, cora):
    api.post("studies/draft/sites/", name="North")
    by_token, by_person = api.rows("studies/draft/trail/", action="site added")
    assert by_token["actor"] == "cora"
    assert by_token["role"] == f"coordinator, by token {cora.tokens.get().pk}"
    assert by_person["role"] == "coordinator"


def test_a_token_cannot_sign_even_with_the_password(api, study, cora):
    for act in ("lock", "unlock", "unblind", "ai/override"):
        sent = {"username": "cora", "password": cast.PASSWORD, "reason": "Now"}
        refusal = api.post(f"studies/pilot/{act}/", 403, **sent)
        assert refusal["code"] == "signature_required"
        assert "http://testserver/studies/pilot/" in refusal["detail"]
    # The actions refuse too, whichever endpoint might call them.
    confirmation, cora.token = cast.confirmed(cora), cora.tokens.get()
    with pytest.raises(NotAllowedError):
        unblind_study(study=study, reason="Now", confirmation=confirmation, by=cora)
    with pytest.raises(NotAllowedError):
        cast.token_of(cora)


def test_the_rate_is_counted_in_the_database_for_each_token_and_spares_people(
    api, cora, settings, django_assert_num_queries
):
    settings.API_RATE = 3
    for _ in range(3):
        api.get("me/", 200)
    assert cora.tokens.get().requests == 3
    with django_assert_num_queries(1):
        refused = api.client.get("/api/v1/me/")
    assert (refused.status_code, refused.json()["code"]) == (429, "throttled")
    assert 1 <= int(refused["Retry-After"]) <= 60
    Program(cora).get("me/", 200)
    browser = cast.client_of(cora)
    assert {browser.get("/api/v1/me/").status_code for _ in range(5)} == {200}
    with cast.later(seconds=61):
        api.get("me/", 200)


@pytest.mark.parametrize(
    "change",
    [
        lambda: {"writes": True},
        lambda: {"scope": None},
        lambda: {"secret_hash": "0" * 64},
        lambda: {"expires_at": timezone.now() + timedelta(days=999)},
    ],
)
def test_verify_finds_a_token_that_was_changed_in_the_database(collection, cora, change):
    cast.token_of(cora, writes=False, scope=collection.scope)
    assert not list(tokens_follow_from_the_trail())
    Token.objects.update(**change())
    assert "token" in next(tokens_follow_from_the_trail())


def test_verify_finds_a_revoked_token_that_was_revived(cora):
    tokens.revoke_token(token=cast.token_of(cora)[0], by=cora)
    assert Scope.site().events.filter(action="token revoked").count() == 1
    Token.objects.update(revoked_at=None)
    assert list(tokens_follow_from_the_trail())
