"""The editor of a study's own questions. It stores nothing until its page is saved."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from itertools import count
from typing import Any

from django import forms
from django.utils.text import slugify

from readerstudy.errors import RefusedError
from studies import questions

Row = dict[str, Any]
NEW = {"kind": "choice", "required": True}


class QuestionForm(forms.Form):
    label = forms.CharField(label="Question", max_length=questions.MAX_LABEL)
    kind = forms.ChoiceField(label="Answer", choices=questions.KINDS)
    name = forms.CharField(
        label="Name in exports",
        max_length=30,
        required=False,
        widget=forms.TextInput({"placeholder": "Made from the question"}),
    )
    choices = forms.CharField(
        label="Choices, one on each line", required=False, widget=forms.Textarea({"rows": 3})
    )
    minimum = forms.FloatField(label="Lowest (optional)", required=False)
    maximum = forms.FloatField(label="Highest (optional)", required=False)
    per_breast = forms.BooleanField(label="Ask for each breast", required=False)
    required = forms.BooleanField(label="Needs an answer", required=False)

    def question(self, taken: Collection[str]) -> questions.Question:
        """What the page hides for this kind of answer is dropped."""
        given = self.cleaned_data
        lines = given["choices"].splitlines() if given["kind"] == "choice" else ()
        limits = ("minimum", "maximum") if given["kind"] == "number" else ()
        return questions.Question(
            name=given["name"] or suggested_name(given["label"], taken),
            choices=[line.strip() for line in lines if line.strip()],
            **{name: given[name] for name in ("label", "kind", "per_breast", "required", *limits)},
        )


def suggested_name(label: str, taken: Collection[str]) -> str:
    words = re.sub(r"^[^a-z]+", "", slugify(label)).replace("-", "_")
    # Leaves room for a number.
    stem = (words if len(words) <= 26 else words[:27].rsplit("_", 1)[0][:26]) or "question"
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name not in taken and name not in questions.STANDARD)


_Rows = forms.formset_factory(
    QuestionForm, extra=0, max_num=questions.MAX_QUESTIONS, absolute_max=questions.MAX_QUESTIONS
)


class QuestionEditor:
    def __init__(self, stored: Iterable[Mapping[str, Any]], data: Any) -> None:
        """A button named `arrange` in `data` adds, moves or removes a row, and sends nothing."""
        shown = [{**one, "choices": "\n".join(one["choices"])} for one in stored]
        self.rows = _Rows(data, initial=None if data else shown, prefix="question")
        self.arranged = bool(data and "arrange" in data)
        if self.arranged:
            typed = [{field.name: field.data for field in row} for row in self.rows]
            self.rows = _Rows(initial=_arranged(typed, data["arrange"]), prefix="question")
        for row in self.rows:
            row.empty_permitted = False

    @property
    def is_full(self) -> bool:
        return len(self.rows) >= questions.MAX_QUESTIONS

    def questions(self, retired: Collection[str]) -> list[Row] | None:
        """None if a row is wrong, which then says why. No name in `retired` is suggested."""
        if not self.rows.is_valid():
            return None
        taken = {*retired, *(row.cleaned_data["name"] for row in self.rows)}
        made = []
        for row in self.rows:
            try:
                made.append(row.question(taken))
                taken.add(made[-1].name)
            except RefusedError as refusal:
                row.add_error(None, str(refusal))
        return list(map(asdict, made)) if len(made) == len(self.rows) else None


def _arranged(rows: list[Row], command: str) -> list[Row]:
    if command == "add":
        return [*rows, NEW][: questions.MAX_QUESTIONS]
    verb, _, number = command.partition(" ")
    if number in map(str, range(len(rows))):
        row = rows.pop(place := int(number))
        if verb != "remove":
            rows.insert(max(place - 1, 0) if verb == "up" else place + 1, row)
    return rows
