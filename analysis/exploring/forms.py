"""Asks for an exploratory analysis, starting from the plan."""

from typing import cast

from django import forms

from analysis.fields import FIXED, METHODS, switch
from analysis.findings.exploring import Options
from analysis.rounding import label_of
from analysis.sealed import Values
from studies.plan import MEASURES
from studies.protocol_forms import PlanForm

MAX_SEED = 2**32 - 1
FAILURES = {
    "": "As planned",
    "recalled": "Counts as a recall, with the highest score",
    "cleared": "Counts as normal, with the lowest score",
    "dropped": "Leaves every comparison",
}
# The fields under each of the page's headings.
GROUPS = {
    "What to measure": ("primary", "scale", "margin", "prevalence", "weighted"),
    "On whom": ("run", "threshold", "trait", "readers"),
    "Which data": (
        "first_answers",
        "signed_only",
        "keep_withdrawn",
        "keep_excluded",
        "ai_failures",
    ),
    "Method": ("method", "fixed", "seed", "resample"),
    "Localization": ("iou", "ai_marks"),
}


class ExplorationForm(PlanForm):
    run = forms.TypedChoiceField(label="Comparison", coerce=int, empty_value=None, required=False)
    threshold = forms.FloatField(
        label="Another threshold for the AI",
        required=False,
        help_text="One that was picked after seeing these results flatters the AI.",
    )
    trait = forms.ChoiceField(label="Subgroups by", required=False)
    readers = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, help_text="Tick none for all."
    )
    first_answers = switch("First-submitted answers")
    signed_only = switch("Signed reads only")
    keep_withdrawn = switch("Keep withdrawn readers")
    keep_excluded = switch("Keep excluded cases")
    ai_failures = forms.ChoiceField(
        label="A case that the AI failed on", choices=FAILURES, required=False
    )
    method = forms.ChoiceField(
        choices=METHODS,
        initial="jackknife",
        help_text="A partial area or a rate takes the jackknife.",
    )
    fixed = forms.TypedChoiceField(
        label="Conclude about",
        choices=FIXED,
        empty_value=None,
        required=False,
    )
    resample = switch("Add a bootstrap interval and a permutation test for each reader")
    seed = forms.IntegerField(
        min_value=0,
        max_value=MAX_SEED,
        required=False,
        help_text="For resampling. Empty for a new one.",
    )

    def adapt(self) -> None:
        """`current` is the study's stored results."""
        results: Values = self.current
        models = [one for one in (results["ai"], *results["models"]) if one]
        offered = {
            "run": {"": "As planned"}
            | {one["run"]: f"{one['name']} against the unaided readers" for one in models},
            "trait": {"": "None"} | {name: label_of(name) for name in results["traits"]},
            "readers": {one["reader"]: one["reader"] for one in results["readers"]},
        }
        for name, choices in offered.items():
            cast(forms.ChoiceField, self.fields[name]).choices = list(choices.items())
        endpoint = self.fields["primary"]
        endpoint.label, endpoint.help_text = "Endpoint", ""
        endpoint.widget = forms.Select(choices=list(MEASURES.items()))
        self.fields["margin"].help_text = "The loss that is acceptable, such as 0.05."
        # The results have keys of these names too.
        for name in offered:
            self.initial.pop(name, None)
        self.initial.pop("seed")

    def start_from(self, options: Values) -> None:
        """Show an earlier exploration's choices in place of the plan's."""
        self.initial.update(self.shown(options))

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in GROUPS.items()]

    def asked(self) -> tuple[Options, int | None]:
        given = self.settings()
        seed = given.pop("seed")
        return Options(**given), seed
