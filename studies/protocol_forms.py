"""The forms that set a protocol, one for each part. Each gives its values as `settings()`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, cast

from django import forms

from cases.presentation import MAX_PRIORS
from studies import scheduling
from studies.models import Profile
from studies.plan import MEASURES, SCALES, Plan, endpoint_name

SPLIT_PLOT = "split-plot"
DESIGNS = {
    scheduling.STANDALONE: "Standalone: each reader reads every case once, unaided, and is "
    "compared with the AI on its own",
    scheduling.CROSSOVER: "Crossover: each reader reads every case twice, once with the AI and "
    "once without, a washout apart",
    scheduling.SEQUENTIAL: "Sequential: each reader answers unaided, then sees the AI and "
    "answers again at once",
    SPLIT_PLOT: "Split-plot: readers and cases are divided into blocks, and each reader reads "
    "one block",
}


class Part(forms.Form):
    """Give `current`, the study's settings. A value that the page does not ask for is kept."""

    def __init__(self, current: Mapping[str, Any], data: Any, typed: Any = None) -> None:
        """`typed` fills an unsent form with what a person has entered so far."""
        super().__init__(data, initial=typed or self.shown(current))
        self.current = current
        self.adapt()

    def shown(self, current: Mapping[str, Any]) -> dict[str, Any]:
        return dict(current)

    def adapt(self) -> None:
        """Fit the fields to the study."""

    def settings(self) -> dict[str, Any]:
        return dict(self.cleaned_data)


def _washout(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(
        label="Washout, days",
        min_value=1,
        max_value=365,
        help_text="The least time between a reader's two reads of one case.",
        **options,
    )


class DesignForm(Part):
    design = forms.ChoiceField(
        choices=DESIGNS, widget=forms.RadioSelect({"class": "design-choice"})
    )
    blocks = forms.IntegerField(
        min_value=2,
        max_value=50,
        required=False,
        help_text="Cases are dealt evenly by stratum. Plan on two or more readers for each block.",
    )
    arms = forms.ChoiceField(
        label="Within each block",
        choices=scheduling.DESIGNS,
        required=False,
        widget=forms.RadioSelect,
    )
    washout_days = _washout(required=False)

    def shown(self, current: Mapping[str, Any]) -> dict[str, Any]:
        split = current["blocks"] > 1
        return {
            "design": SPLIT_PLOT if split else current["design"],
            "blocks": max(current["blocks"], 2),
            "arms": current["design"],
            "washout_days": current["washout_days"],
        }

    def clean(self) -> None:
        given = self.cleaned_data
        split = given.get("design") == SPLIT_PLOT
        crossover = given.get("arms" if split else "design") == scheduling.CROSSOVER
        for name, needed in {"blocks": split, "arms": split, "washout_days": crossover}.items():
            if not needed:
                # The page hides it, so nobody could mend it.
                self.errors.pop(name, None)
                given.pop(name, None)
            elif name in given and not given[name]:
                self.add_error(name, "This design needs it.")

    def settings(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {
            "design": given.get("arms", given["design"]),
            "blocks": given.get("blocks", 1),
            "washout_days": given.get("washout_days", self.current["washout_days"]),
        }


class InstructionsField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser sends every line break as CR LF, which would count as a change.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ReadingForm(Part):
    instructions = InstructionsField(
        label="Instructions for readers",
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 6}),
        help_text="Never tell them how the sample is enriched.",
    )
    show_context = forms.BooleanField(label="Show each case's clinical context", required=False)
    priors = forms.IntegerField(
        label="Most priors to show",
        min_value=0,
        max_value=MAX_PRIORS,
        help_text="Earlier screening exams of the same woman, newest first.",
    )
    localization = forms.BooleanField(label="A recall needs a mark on the lesion", required=False)
    min_megapixels = forms.FloatField(
        label="Minimum screen, megapixels",
        min_value=0,
        max_value=50,
        help_text="Each sitting records whether its screen meets this, and its reader is told.",
    )
    enforce_display = forms.BooleanField(
        label="Refuse sittings on a smaller screen", required=False
    )


class RequirementsForm(Part):
    required = forms.MultipleChoiceField(
        label="A reader must have",
        choices=Profile.QUALIFICATIONS,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="All three are recorded for every reader, whatever you require.",
    )
    min_years = forms.IntegerField(
        label="Least years of reading mammograms", min_value=0, max_value=50
    )
    fast_seconds = forms.IntegerField(
        label="A read is too fast under, seconds",
        min_value=0,
        max_value=600,
        help_text="The dashboard points such reads out. They still count. 0 points out none.",
    )


class PlanForm(Part):
    primary = forms.ChoiceField(
        label="Primary endpoint",
        choices=MEASURES,
        widget=forms.RadioSelect,
        help_text="The others are reported as secondary. A partial area goes to a false-positive "
        "rate of 0.1; in a localization area a cancer counts only where a mark hit it.",
    )
    scale = forms.ChoiceField(
        label="Scale of the readers' curves",
        choices=SCALES,
        required=False,
        widget=forms.RadioSelect,
        help_text="Sensitivity and specificity are of the recall, whichever you choose.",
    )
    margin = forms.FloatField(
        label="Margin of non-inferiority",
        required=False,
        help_text="The loss in the primary endpoint that is acceptable: 5 points in 100 are 0.05. "
        "Leave it empty to test for a difference alone.",
    )
    weighted = forms.BooleanField(
        label="Weight the cases, to undo the enrichment",
        required=False,
        help_text="Each case then stands for the eligible women of its stratum.",
    )
    prevalence = forms.FloatField(
        required=False,
        help_text="Of cancer in screening, such as 0.006. PPV, NPV and recall rate need this or "
        "weights.",
    )
    iou = forms.FloatField(
        label="A mark hits a lesion above an overlap of",
        required=False,
        help_text="Intersection over union, in any one view.",
    )
    ai_marks = forms.IntegerField(
        label="The AI's marks that count in a case",
        required=False,
        help_text="Its highest-scoring ones. All of a reader's marks count.",
    )

    def shown(self, current: Mapping[str, Any]) -> dict[str, Any]:
        plan = Plan(**current["plan"])
        return {
            **current,
            **asdict(plan),
            "primary": plan.endpoint.metric,
            "scale": plan.endpoint.scale,
        }

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        plan = {name: given.pop(name) for name in PlanForm.base_fields}
        plan["primary"] = endpoint_name(plan["primary"], plan.pop("scale") or "score")
        return {**given, "plan": {name: one for name, one in plan.items() if one is not None}}


class AmendmentForm(PlanForm, RequirementsForm, ReadingForm):
    """All that can be amended, so that several changes make one version."""

    show_context = priors = None  # type: ignore[assignment]
    washout_days = _washout()
    scorer = forms.ChoiceField(
        label="Planned AI",
        required=False,
        help_text="The results of any other are exploratory.",
    )
    reason = forms.CharField(
        label="Reason for the amendment",
        max_length=500,
        help_text="It goes into the protocol and the audit trail. Readers do not see it.",
    )

    def adapt(self) -> None:
        if self.current["design"] != scheduling.CROSSOVER:
            del self.fields["washout_days"]
        planned, in_use = self.current["scorer"], self.current["scorer_in_use"]
        if in_use in ("", planned):
            del self.fields["scorer"]
        else:
            field = cast(forms.ChoiceField, self.fields["scorer"])
            field.choices = [(planned, planned or "None"), (in_use, in_use)]
