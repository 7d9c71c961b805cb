from typing import Any

from django import forms

from cases.models import ClinicalRead, Cohort, Collection, Split
from scoring.models import ScoringRun
from scoring.points.aims import AIMS, DEFAULT_MARGIN, MAX_BASIS, TRIAGE
from scoring.points.exams import roles_read, weighted_cohort
from scoring.registry import offers_for

Role = ClinicalRead.Role


class RunField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, collection: Collection, **options: Any) -> None:
        runs = collection.scope.scoring_runs.finished().order_by("-pk")
        super().__init__(runs, label="The AI's scores", empty_label=None, **options)
        if not runs.exists():
            self.help_text = "No run has finished yet. Score the collection first, under AI."

    def label_from_instance(self, obj: ScoringRun) -> str:
        splits = ", ".join(obj.splits) or "all splits"
        return f"{obj.scorer}, run {obj.pk} of {obj.started_at:%Y-%m-%d} ({splits})"


class CohortField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """The split itself, or a cohort."""

    def __init__(self, collection: Collection, split: str) -> None:
        cohorts = collection.cohorts.defer("pool", "members").order_by("-pk")
        whole = f"The {split} split" if split else "The whole collection"
        super().__init__(
            cohorts.filter(design__split=split) if split == Split.VALIDATION else cohorts,
            label="Cases",
            required=False,
            initial=weighted_cohort(collection, split),
            empty_label=f"{whole}, unweighted",
        )

    def label_from_instance(self, obj: Cohort) -> str:
        return f"The cohort {obj.name}, with its weights"


class PercentField(forms.FloatField):
    """Typed in percent, and cleaned to a share."""

    def clean(self, value: Any) -> float | None:
        typed: float | None = super().clean(value)
        return None if typed is None else round(typed / 100, 12)


def margin_field() -> PercentField:
    return PercentField(
        label="Non-inferiority margin, percentage points",
        min_value=0.1,
        max_value=50,
        initial=round(100 * DEFAULT_MARGIN),
    )


class ChooseForm(forms.Form):
    aim = forms.ChoiceField(
        required=False,
        choices=[("", "The benchmark's usual aim"), *AIMS.items()],
        help_text="Usual aims: superior specificity against the first reader, non-inferior "
        "against the second and the consensus, superior on both against the US reader.",
    )
    target = PercentField(
        label="Target, %",
        required=False,
        min_value=1,
        max_value=100,
        help_text="Only for an aim with a target. Left empty, it is the benchmark's own rate.",
    )
    margin = margin_field()
    without_sampled = forms.BooleanField(
        label="Leave out women who are in a study's sample", required=False
    )

    def __init__(self, data: Any, collection: Collection, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields["run"] = RunField(collection)
        self.fields["cohort"] = CohortField(collection, Split.VALIDATION)
        choices = [(role, str(Role(role).label)) for role in roles_read(collection)]
        choices.append(("", "None: a target or a rule-out point"))
        self.fields["benchmark"] = forms.ChoiceField(
            required=False, choices=choices, initial=choices[0][0]
        )
        self.order_fields(["run", "cohort", "benchmark"])

    def clean(self) -> None:
        if self.cleaned_data.get("aim", "").startswith("rule_out"):
            self.cleaned_data["benchmark"] = ""


class FixedForm(forms.Form):
    threshold = forms.FloatField(help_text="The AI recalls at this score or above.")
    purpose = forms.ChoiceField(
        label="For",
        required=False,
        choices=[("", "Any benchmark"), *Role.choices, (TRIAGE, "Rule-out triage, below it")],
    )
    basis = forms.CharField(
        label="Its source",
        max_length=MAX_BASIS,
        help_text="Such as the vendor's manual and its version. Every methods paragraph cites it.",
    )

    def __init__(self, data: Any, collection: Collection) -> None:
        super().__init__(data)
        names = offers_for(collection)
        latest = (
            collection.scope.scoring_runs.order_by("pk").values_list("scorer", flat=True).last()
        )
        self.fields["scorer"] = forms.ChoiceField(choices=[(n, n) for n in names], initial=latest)
        self.order_fields(["scorer"])

    def arguments(self) -> dict[str, Any]:
        typed = dict(self.cleaned_data)
        purpose = typed.pop("purpose")
        return typed | ({"rule_out": True} if purpose == TRIAGE else {"benchmark": purpose})
