"""The options of the `analyze` command, as a form."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from django import forms

from analysis.fields import FIXED, METHODS, choice, number, switch
from analysis.rounding import capital
from analysis.table_analysis import Options
from readerstudy import stats

SUBGROUPS_OF = {"": "As the values suggest", "cases": "All cases", "cancers": "Cancers only"}
# A blank leaves a column to be recognised, so "no such column" needs a sign of its own.
NONE = "-"
MAX_TEXT = 5000
GROUPS = {
    "Analysis": (
        *("metric", "method", "scale", "threshold", "margin"),
        *("fixed", "reference", "lead", "weighted"),
    ),
    "Columns": ("truth", "case", "cluster", "ai", "sheet", "readers"),
    "Further figures": (
        *("subgroups", "subgroups_of", "prevalence"),
        *("rates", "not_enriched", "time", "agreement"),
    ),
}


def _text(label: str, help_text: str = "", **attributes: str) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", **attributes})
    return forms.CharField(
        label=label, help_text=help_text, required=False, max_length=MAX_TEXT, widget=widget
    )


def _column(label: str, help_text: str) -> forms.CharField:
    return _text(label, help_text, list="headers")


class OptionsForm(forms.Form):
    metric = choice("Metric", {name: capital(m.label) for name, m in stats.METRICS.items()})
    method = choice("Method", METHODS)
    scale = _column("Scale", "The readers’ ratings, such as birads_forced.")
    threshold = number("Threshold", "The AI recalls from this score.")
    margin = number("Margin", "For non-inferiority, such as 0.05.")
    fixed = choice("Conclude about", FIXED)
    reference = _text("Reference", "The modality that is subtracted.")
    lead = _text("Leading model", "Of several, the one to answer for.")
    weighted = switch("Weighted")

    truth = _column("Truth", "1 for disease, or 0.")
    case = _column("Case", "One column, or several with commas.")
    cluster = _column("Cluster", f"Equal for one woman or exam; {NONE} for none.")
    ai = _column("AI models", f"In a wide table; {NONE} for none.")
    sheet = _text("Sheet", "Of a workbook.")
    readers = forms.CharField(
        label="Readers",
        help_text="In a wide table: names with commas, or a pattern such as Dr*. For several "
        "modalities, one line each, such as aided=*_aided.",
        required=False,
        max_length=MAX_TEXT,
        widget=forms.Textarea({"rows": 2}),
    )

    subgroups = _column("Subgroups", "A column, such as density or grade.")
    subgroups_of = choice("That column describes", SUBGROUPS_OF)
    prevalence = number("Prevalence", "For the rates, such as 0.006.")
    rates = switch("PPV, NPV and recall rate")
    not_enriched = switch("Not enriched")
    time = switch("Reading time")
    agreement = switch("Agreement")

    @classmethod
    def showing(cls, options: Options, data: Any = None) -> "OptionsForm":
        initial = asdict(options)
        for name, between in {"readers": "\n", "ai": ",", "case": ","}.items():
            if initial[name] is not None:
                initial[name] = between.join(initial[name])
        none = {name: NONE for name in ("ai", "case", "cluster") if initial[name] == ""}
        return cls(data, initial=initial | none)

    def options(self) -> Options:
        given = {name: self.cleaned_data[name] for names in GROUPS.values() for name in names}
        given = {name: value for name, value in given.items() if value not in (None, "")}
        for name in given.keys() & {"ai", "case", "cluster"}:
            given[name] = "" if given[name] == NONE else given[name]
        for name in given.keys() & {"ai", "case", "readers"}:
            given[name] = given[name].splitlines() or [""]
        return Options(**given)

    def groups(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        for title, names in GROUPS.items():
            yield title, [self[name] for name in names]


class UploadForm(OptionsForm):
    file = forms.FileField(label="Table of reads")


def in_page_words(message: str) -> str:
    """A message of the command, with its options named as this form names them."""

    def label(match: re.Match[str]) -> str:
        field = OptionsForm.base_fields.get(match[1].replace("-", "_"))
        if field and match[2]:
            return f"“{field.label}” = {match[2][2:-1] or NONE}"
        return f"the option “{field.label}”" if field else match[0]

    return re.sub(r"(?<![\w-])--([a-z][a-z-]*)( '[^']*')?", label, message)


def changed(options: Mapping[str, Any]) -> list[str]:
    """In words, the options that are not the defaults."""
    form, usual = OptionsForm.showing(Options(**options)), asdict(Options())
    values = ((form.fields[n].label, form.initial[n]) for n in options if options[n] != usual[n])
    return sorted(f"{label}" if value is True else f"{label}: {value}" for label, value in values)
