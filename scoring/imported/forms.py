from collections.abc import Mapping
from typing import Any, NamedTuple

from django import forms

from scoring.imported.columns import GROUPS, meanings
from scoring.imported.options import DATE_ORDERS, MAX_TEXT, MEASURES, RULES, Label, Reading
from scoring.models import ResultFile, ResultImport

_FIELDS = [
    ("", "Left out"),
    *((title, [(name, f.label) for name, f in group.items()]) for title, group in GROUPS.items()),
]


class Column(NamedTuple):
    key: str
    header: str
    cells: list[str]
    field: str


def columns_of(file: ResultFile) -> list[Column]:
    """As its last preview read them."""
    found = meanings((key for key, _, _ in file.headers), file.chosen)
    return [Column(key, header, cells, found[key]) for key, header, cells in file.headers]


class ReadingForm(forms.Form):
    combine = forms.ChoiceField(label="Several scores for a case give", choices=RULES)
    lower_is_suspicious = forms.TypedChoiceField(
        label="More suspicious is",
        choices={"False": "A higher score", "True": "A lower score"},
        coerce=lambda value: str(value) == "True",
    )
    lowest = forms.FloatField(label="The scale runs from", required=False)
    highest = forms.FloatField(label="to", required=False)
    dates = forms.ChoiceField(label="01/02/2024 is", choices=DATE_ORDERS, required=False)
    measure = forms.ChoiceField(label="A report’s score is", choices=MEASURES, required=False)
    optional_marks = forms.BooleanField(label="Keep marks that are optional", required=False)

    def __init__(self, batch: ResultImport, data: Any) -> None:
        super().__init__(data, initial=batch.reading, use_required_attribute=False)
        self.batch = batch
        self._tables = [
            (f, columns_of(f)) for f in batch.files.filter(is_table=True).order_by("pk")
        ]
        for file, columns in self._tables:
            for column in columns:
                self.fields[f"{file.pk}:{column.key}"] = forms.ChoiceField(
                    choices=_FIELDS, initial=column.field, required=False
                )

    def tables(self) -> list[tuple[ResultFile, list[tuple[Column, forms.BoundField]]]]:
        return [(f, [(c, self[f"{f.pk}:{c.key}"]) for c in columns]) for f, columns in self._tables]

    def reading(self) -> Reading:
        return Reading(**{name: self.cleaned_data[name] for name in self.base_fields})

    def columns(self) -> Mapping[int, Mapping[str, str]]:
        return {
            file.pk: {c.key: self.cleaned_data[f"{file.pk}:{c.key}"] for c in columns}
            for file, columns in self._tables
            if columns
        }


class LabelForm(forms.Form):
    vendor = forms.CharField(max_length=MAX_TEXT)
    version = forms.CharField(label="The product’s version", max_length=MAX_TEXT)
    name = forms.CharField(
        label="Name of the scorer",
        max_length=MAX_TEXT,
        required=False,
        help_text="If empty, the vendor and version.",
    )
    trained_on = forms.CharField(
        label="Public sets that it was trained on",
        max_length=1000,
        required=False,
        help_text="With commas, such as RSNA, CBIS-DDSM. Ask the vendor.",
    )

    def label(self) -> Label:
        sent = self.cleaned_data
        return Label.of(**sent | {"trained_on": sent["trained_on"].split(",")})
