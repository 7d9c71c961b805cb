from collections.abc import Mapping
from typing import Any

from django import forms

from cases.models import Split
from cases.sources import KNOWN
from readerstudy.accounts.forms import SignatureForm
from scoring.offer import Offer


def scorer_field(offers: Mapping[str, Offer], **options: Any) -> forms.ChoiceField:
    choices = [
        (name, f"{name} (unavailable)" if offer.unavailable else name)
        for name, offer in offers.items()
    ]
    return forms.ChoiceField(choices=choices, **options)


class RunForm(forms.Form):
    splits = forms.MultipleChoiceField(
        label="Only these splits (optional)",
        choices=Split.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, offers: Mapping[str, Offer], data: Any) -> None:
        super().__init__(data)
        self.fields["scorer"] = scorer_field(offers)
        self.order_fields(["scorer"])


class SourcesForm(forms.Form):
    known = forms.MultipleChoiceField(
        label="Public sets",
        choices=[(name, name) for name in KNOWN],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    others = forms.CharField(
        label="Other sets, one to a line",
        max_length=3000,
        widget=forms.Textarea({"rows": 2}),
        required=False,
    )
    reason = forms.CharField(
        max_length=500,
        required=False,
        help_text="Needed to take a set off the list. It goes into the audit trail.",
    )


class OverrideForm(SignatureForm):
    reason = forms.CharField(
        max_length=500, help_text="Every result of this model here will print it, with your name."
    )
    # The model and the sets that the page showed.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    field_order = ["reason"]
