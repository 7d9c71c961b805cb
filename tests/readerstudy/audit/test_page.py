import pytest
from django.db import transaction

from readerstudy.audit import trail
from tests import cast


def found(user, scope, **query):
    page = cast.client_of(user).get(f"/trail/{scope.pk}/", query).context["page"]
    return [event.action for event in page]


def test_the_trail_is_searched_by_words_action_person_date_and_hash(study, cora, rita):
    cast.read_all(study, rita)
    scope, head = study.scope, trail.head(study.scope)[1]
    assert found(cora, scope, text="RITA signed myself") == ["reads signed"]
    assert found(cora, scope, text=head[:12]) == ["reads signed"]
    assert found(cora, scope, action="read submitted") == ["read submitted"] * 6
    assert len(found(cora, scope, actor="rita")) == 10
    assert found(cora, scope, until="2001-01-01") == found(cora, scope, text="%") == []
    assert found(cora, scope, since="2001-01-01") == found(cora, scope)


def test_the_search_offers_each_action_and_person_of_this_trail_alone(study, cora, rita):
    cast.read_all(study, rita)
    fields = cast.client_of(cora).get(f"/trail/{study.scope_id}/").context["form"].fields
    for name in ("action", "actor"):
        used = study.scope.events.order_by(name).values_list(name, flat=True).distinct()
        assert [value for value, _ in fields[name].choices] == ["", *used]


def test_typed_text_stays_text(draft, cora):
    trail.record(draft.scope, "noted", by=cora, reason="<script>x</script>", new={"a": "<b>"})
    page = cast.client_of(cora).get(f"/trail/{draft.scope_id}/").text
    assert "&lt;script&gt;x" in page
    assert "<b>" not in page


def test_an_event_is_rolled_back_with_its_change(draft, cora):
    before = trail.head(draft.scope)

    @transaction.atomic
    def fail():
        trail.record(draft.scope, "noted", by=cora)
        raise OSError

    with pytest.raises(OSError, match=r"^$"):
        fail()
    assert trail.head(draft.scope) == before
