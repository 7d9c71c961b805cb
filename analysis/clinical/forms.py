import re
from typing import Any

from django import forms

from analysis.clinical.actions import MAX_SEED, ONLY_GIVEN, has_derived_outcomes
from cases.models import Collection
from cases.truth.eligibility import default_split
from scoring.models import OperatingPoint
from scoring.points.forms import CohortField, RunField, margin_field


class PointsField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: OperatingPoint) -> str:
        return f"{obj.scorer}, {obj.label}"


class ComparisonForm(forms.Form):
    windows = forms.CharField(
        label="Outcome windows, months",
        required=False,
        max_length=100,
        help_text="Such as 27, 12. The first is the primary one, and the others stand beside it.",
    )
    margin = margin_field()
    enriched = forms.NullBooleanField(
        label="Once weighted, the cases are",
        required=False,
        widget=forms.Select(
            choices=[
                ("", "Enriched if over 5% are cancers"),
                ("false", "A population's, however many are cancers"),
                ("true", "Enriched with cancers"),
            ]
        ),
        help_text="Enriched cases give no PPV, NPV or recall rate.",
    )
    seed = forms.IntegerField(
        required=False, min_value=0, max_value=MAX_SEED, help_text="Leave it empty for a new one."
    )

    def __init__(self, data: Any, collection: Collection) -> None:
        super().__init__(data)
        self.fields["run"] = RunField(collection)
        self.fields["cohort"] = CohortField(collection, default_split(collection))
        self.fields["points"] = PointsField(
            collection.operating_points.defer("women", "evidence").order_by("scorer", "-pk"),
            label="Operating points",
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Tick none to use the model's latest for each benchmark, and for triage.",
        )
        windows = self.fields["windows"]
        if has_derived_outcomes(collection):
            windows.initial = collection.window_months
        else:
            windows.disabled, windows.help_text = True, ONLY_GIVEN
        self.order_fields(["run", "cohort", "points"])

    def clean_windows(self) -> list[int]:
        typed = self.cleaned_data["windows"]
        if not re.fullmatch(r"[0-9,; ]*", typed):
            raise forms.ValidationError("Give whole months, with commas between them.")
        return [int(months) for months in re.findall(r"[0-9]+", typed)]
