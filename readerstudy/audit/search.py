"""Searching one scope's trail."""

from collections.abc import Mapping
from datetime import UTC, datetime, time
from typing import Any

from django import forms
from django.db import connection
from django.db.models import Q, QuerySet

from readerstudy.accounts.models import Scope
from readerstudy.audit.models import Event

TEXT_COLUMNS = ("actor", "action", "subject", "old", "new", "reason")


class SearchForm(forms.Form):
    text = forms.CharField(
        label="Words or hash",
        required=False,
        max_length=200,
        widget=forms.TextInput({"type": "search"}),
    )
    action = forms.ChoiceField(required=False)
    actor = forms.ChoiceField(label="Who", required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, scope: Scope, data: Any) -> None:
        super().__init__(data)
        self.scope = scope
        for name in ("action", "actor"):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [("", "Any"), *((value, value) for value in _used(scope, name))]

    def events(self) -> QuerySet[Event]:
        return (
            matching(self.scope, self.cleaned_data)
            if self.is_valid()
            else Event.objects.order_by("pk").none()
        )


def _used(scope: Scope, column: str) -> list[str]:
    """The column's values in order, by one step in its index each. DISTINCT reads every event."""
    least = f"SELECT min({column}) FROM {Event._meta.db_table} WHERE scope_id = %s"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE used (value) AS ({least} UNION ALL "
            f"SELECT ({least} AND {column} > value) FROM used WHERE value IS NOT NULL) "
            "SELECT value FROM used WHERE value IS NOT NULL",
            [scope.pk, scope.pk],
        )
        return [value for (value,) in cursor.fetchall()]


def matching(scope: Scope, asked: Mapping[str, Any]) -> QuerySet[Event]:
    """The matching events, newest first."""
    events = scope.events.defer("records").order_by("-number")
    events = events.filter(**{name: asked[name] for name in ("action", "actor") if asked[name]})
    if asked.get("since"):
        events = events.filter(time__gte=datetime.combine(asked["since"], time.min, UTC))
    if asked.get("until"):
        events = events.filter(time__lte=datetime.combine(asked["until"], time.max, UTC))
    for word in asked["text"].split():
        anywhere = Q(hash__startswith=word.lower()) if len(word) >= 8 else Q()
        for column in TEXT_COLUMNS:
            anywhere |= Q(**{f"{column}__icontains": word})
        events = events.filter(anywhere)
    return events
