from typing import Any

from django import forms
from django.db.models import QuerySet

from cases.models import Collection
from readerstudy.accounts.forms import SignatureForm


class CollectionField(forms.ModelChoiceField[Collection]):
    def label_from_instance(self, obj: Collection) -> str:
        return obj.scope.name


class NameForm(forms.Form):
    name = forms.CharField(
        max_length=100, help_text="Readers see it, so keep the case mix out of it."
    )


class StudyForm(NameForm):
    def __init__(self, collections: QuerySet[Collection], data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields["collection"] = CollectionField(collections, empty_label=None)


class SignedReasonForm(SignatureForm):
    reason = forms.CharField(max_length=500, required=False)
    field_order = ["reason"]


class CaseSearchForm(forms.Form):
    words = forms.CharField(label="Code or reason", max_length=100, required=False)
    status = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any"),
            ("current", "In the study"),
            ("reserve", "In reserve"),
            ("training", "Training"),
            ("excluded", "Excluded"),
        ],
    )


class ExclusionForm(forms.Form):
    replace = forms.TypedChoiceField(
        label="Replacement",
        coerce=lambda choice: choice == "yes",
        widget=forms.RadioSelect,
        choices=[
            ("yes", "The next reserve case of its stratum, at the end of each queue"),
            ("no", "None: the study has one case fewer"),
        ],
    )
    reason = forms.CharField(
        max_length=500, help_text="It goes into the audit trail. Keep the outcome out of it."
    )
