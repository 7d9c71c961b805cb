"""Choosing a study's models and their thresholds."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet

from scoring.forms import scorer_field
from scoring.models import OperatingPoint
from scoring.offer import Offer


class PointField(forms.ModelChoiceField[OperatingPoint]):
    def label_from_instance(self, obj: OperatingPoint) -> str:
        # Its description tells of accuracy, so it stays off the pages of a blinded study.
        return f"{obj.scorer}, {obj.label}"


class ThresholdForm(forms.Form):
    threshold = forms.FloatField(
        label="Recall threshold (optional)",
        required=False,
        help_text="The AI recalls at this score or above. Take it from the model's maker or from "
        "other cases, never from this study's. Without one the AI gets a ROC curve, but no "
        "sensitivity or specificity.",
    )

    def __init__(self, points: QuerySet[OperatingPoint], data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        # A posted point must never be passed over, even if the list has become empty.
        if points.exists() or (data and data.get("point")):
            self.fields["point"] = PointField(
                points,
                label="Or an operating point",
                required=False,
                empty_label="None",
                help_text="It must be of the same model, and chosen on other women.",
            )


class ScorerForm(ThresholdForm):
    compare = forms.TypedChoiceField(
        label="Use it",
        choices=[("yes", "Beside the study's AI, to compare"), ("no", "Instead of the study's AI")],
        coerce=lambda choice: choice == "yes",
        required=False,
        initial="yes",
        widget=forms.RadioSelect,
    )

    def __init__(
        self, offers: Mapping[str, Offer], points: QuerySet[OperatingPoint], data: Any
    ) -> None:
        super().__init__(points, data)
        self.fields["scorer"] = scorer_field(offers)
        self.order_fields(["scorer", "compare"])


class DraftScorerForm(ThresholdForm):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self,
        offers: Mapping[str, Offer],
        points: QuerySet[OperatingPoint],
        data: Any,
        **options: Any,
    ) -> None:
        super().__init__(points, data, **options)
        self.fields["scorer"] = field = scorer_field(
            offers, required=False, help_text="To add your own model, see Scorers, above."
        )
        field.choices = [("", "None yet"), *field.choices]  # type: ignore[misc]
        self.order_fields(["scorer"])
