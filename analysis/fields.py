"""What the forms of the statistics pages share. A blank field takes its default."""

from collections.abc import Mapping

from django import forms

METHODS = {
    "jackknife": "Obuchowski-Rockette, jackknife",
    "delong": "Obuchowski-Rockette, DeLong",
    "unbiased": "Obuchowski-Rockette, unbiased",
    "ustat": "Gallas’s U-statistics",
    "mle": "Gallas’s U-statistics, plug-in",
}
FIXED = {"": "Readers and cases in general", "readers": "These readers", "cases": "These cases"}


def number(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, help_text=help_text, required=False)


def count(label: str, help_text: str = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, required=False)


def choice(label: str, choices: Mapping[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=list(choices.items()), required=False)


def switch(label: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False)
