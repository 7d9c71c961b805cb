from typing import Any

from django import forms

from cases.models import Outcome, Split
from cases.truth.actions import MAX_MONTHS
from cases.truth.cohorts import CohortDesign
from readerstudy import chance
from readerstudy.pages import ReasonForm

LEAST_WEIGHT, GREATEST_WEIGHT = 0.0001, 1_000_000


def _seed() -> forms.CharField:
    return forms.CharField(max_length=64, initial=chance.new_seed)


class WindowForm(forms.Form):
    window_months = forms.IntegerField(
        label="A biopsy counts within, months", min_value=1, max_value=MAX_MONTHS
    )
    follow_up_months = forms.IntegerField(
        label="Normal needs a screen after, months", min_value=1, max_value=MAX_MONTHS
    )


class OutcomeForm(ReasonForm):
    value = forms.ChoiceField(
        label="Outcome",
        required=False,
        choices=[*Outcome.Value.choices, ("", "None given: derive it, or use the exam as a prior")],
    )
    field_order = ["value"]


class SplitForm(forms.Form):
    train = forms.FloatField(label="Train, %", min_value=0, max_value=100, initial=60)
    validation = forms.FloatField(label="Validation, %", min_value=0, max_value=100, initial=20)
    test = forms.FloatField(label="Test, %", min_value=0, max_value=100, initial=20)
    seed = _seed()


class CohortForm(forms.Form):
    name = forms.CharField(max_length=100)
    split = forms.ChoiceField(
        label="Women from",
        required=False,
        choices=[("", "The whole collection"), *((s, f"The {s} split") for s in Split.values)],
    )
    choice = forms.ChoiceField(
        label="Each woman's case",
        widget=forms.RadioSelect,
        initial="random",
        choices=[
            ("random", "One of her exams at random"),
            ("biopsy", "Prefer an exam before a biopsy, and correct for that by Monte Carlo"),
        ],
    )
    seed = _seed()

    def __init__(self, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        for value, label in Outcome.Value.choices:
            for kind, meaning in (("factor", "sampled down by"), ("weight", "typed weight")):
                widget = forms.NumberInput({"aria-label": f"{label}: {meaning}"})
                self.fields[f"{kind}_{value}"] = forms.FloatField(
                    required=False, min_value=LEAST_WEIGHT, max_value=GREATEST_WEIGHT, widget=widget
                )

    def weight_rows(self) -> list[tuple[object, ...]]:
        choices = Outcome.Value.choices
        return [
            (label, self[f"factor_{value}"], self[f"weight_{value}"]) for value, label in choices
        ]

    def design(self) -> CohortDesign:
        typed = self.cleaned_data
        factors, weights = (
            {
                value: number
                for value in Outcome.Value.values
                if (number := typed[f"{kind}_{value}"])
            }
            for kind in ("factor", "weight")
        )
        return CohortDesign(typed["split"], typed["choice"] == "biopsy", factors, weights)
