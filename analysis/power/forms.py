"""The power page's form. It is sent by GET, so that an address holds a whole calculation."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from django import forms

from analysis.fields import FIXED, choice, count, number
from analysis.power.question import COMPONENTS, DESIGNS, SOURCES, TYPED_METRICS, Question
from analysis.rounding import capital
from studies.models import Study
from studies.plan import Plan
from studies.progress import reader_grants

AIMS = {"superiority": "Superiority", "noninferiority": "Non-inferiority"}
_BASES = {
    "typed": (
        *("design", "metric", "figure", "prevalence"),
        *("difference_sd", "r1", "r2", "r3", "reader_sd", "r_readers", "r_ai"),
    ),
    "components": ("design", "metric", *COMPONENTS, "prevalence"),
    "file": ("analysis", "comparison"),
    "study": ("study", "comparison"),
}
_GROUPS = {
    "What is to be shown": ("aim", "effect", "margin", "target", "alpha", "fixed"),
    "The study’s size": ("readers", "blocks", "cases"),
}


class PowerForm(forms.Form):
    """A blank takes the default. Ranges are for the statistics to check."""

    source = choice("Source", SOURCES)
    design = choice("Design", DESIGNS)
    metric = choice("Endpoint", TYPED_METRICS)
    figure = number("Mean reader’s figure", "Without AI.")
    prevalence = number("Share with cancer", "Of the study’s cases.")
    difference_sd = number("SD of differences", "Between readers’ true gains.")
    r1 = number("Correlation r1", "One reader, two arms.")
    r2 = number("Correlation r2", "Two readers, one arm.")
    r3 = number("Correlation r3", "Two readers, two arms.")
    reader_sd = number("SD of readers", "Between their true figures.")
    r_readers = number("Correlation, readers", "Of two readers’ errors.")
    r_ai = number("Correlation, AI", "Of a reader’s and the AI’s.")

    var_modality_reader = number("Var(T×R)", "Treatment by reader.")
    var_error = number("Var(error)")
    cov1 = number("Cov1")
    cov2 = number("Cov2")
    cov3 = number("Cov3")
    pilot_cases = count("That study’s cases")

    study = forms.CharField(label="Study", required=False, widget=forms.Select)
    analysis = forms.IntegerField(label="Pilot", required=False, widget=forms.Select)
    comparison = forms.CharField(label="Comparison", required=False, widget=forms.Select)

    aim = choice("Aim", AIMS)
    effect = number("True difference", "New less old, as 0.05.")
    margin = number("Margin", "The loss that is accepted.")
    target = number("Target power")
    alpha = number("Level, two-sided")
    fixed = choice("Conclude about", FIXED)
    readers = count("Readers")
    blocks = count("Split-plot blocks")
    cases = count("Cases", "Optional: gives the power of this size.")

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("aim") == "superiority":
            given["margin"] = None
        elif given.get("aim") and given.get("margin") is None and "margin" not in self.errors:
            self.add_error("margin", "Non-inferiority needs a margin, such as 0.05.")

    def question(self) -> Question:
        """Of the fields that are valid."""
        self.is_valid()
        given = ((name, value) for name, value in self.cleaned_data.items() if name != "aim")
        return Question(**{name: value for name, value in given if value not in (None, "")})

    @classmethod
    def showing(cls, question: Question, aim: str) -> "PowerForm":
        """With the defaults written out, so that the page shows what was calculated.

        Not so the true difference: its default must follow a change of aim or of pilot.
        """
        aim = aim or ("superiority" if question.margin is None else "noninferiority")
        return cls({**asdict(question.completed()), "aim": aim, "effect": question.effect})

    def offer(self, name: str, choices: Mapping[Any, str]) -> None:
        self.fields[name].widget.choices = list(choices.items())

    def refuse(self, message: str) -> None:
        """A message that begins with a field's name stands at that field."""
        name, _, rest = message.partition(" is ")
        if name in self.fields and rest:
            self.add_error(name, f"It is {rest}")
        else:
            self.add_error(None, message if "_" in name[:12] else capital(message))

    def groups(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        source = self.cleaned_data.get("source") or "typed"
        for title, names in {"What it rests on": _BASES[source], **_GROUPS}.items():
            yield title, [self[name] for name in names]


def of_draft(study: Study) -> dict[str, Any]:
    """The fields that a study's design, plan, readers and sample already settle."""
    plan, readers = Plan(**study.plan), reader_grants(study).count()
    known: dict[str, Any] = {
        "design": "two_arms" if study.is_aided else "standalone",
        "readers": math.ceil((readers if readers > 1 else Question.readers) / study.blocks)
        * study.blocks,
        "blocks": study.blocks,
    }
    # Any other endpoint needs a pilot, and its margin is on another scale.
    if plan.endpoint.metric in TYPED_METRICS:
        known |= {"metric": plan.endpoint.metric, "margin": plan.margin}
    if sample := study.sample:
        drawn = set(sample.exam_codes)
        cancers = sum(exam in drawn and outcome == "cancer" for _, exam, outcome, *_ in sample.pool)
        if 0 < cancers < len(drawn):
            known |= {"cases": len(drawn), "prevalence": round(cancers / len(drawn), 4)}
    return {name: value for name, value in known.items() if value is not None}
