"""A study's own questions, asked after the three that every study has."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from readerstudy.errors import RefusedError

STANDARD = ("screening", "forced", "suspicion")
KINDS = {"choice": "One of a list", "number": "A number", "text": "Free text"}
SIDES = {"R": "right", "L": "left"}
MAX_QUESTIONS = 20
MAX_CHOICES = 30
MAX_LABEL = 200
MAX_TEXT = 500
# Keeps whole numbers exact in JSON, databases and spreadsheets alike.
MAX_NUMBER = 1e12
_NAME = re.compile(r"[a-z][a-z0-9_]{0,29}")
# What XML cannot carry, and so neither can the archive.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Question:
    # Its name in exports.
    name: str
    label: str
    kind: str
    per_breast: bool = False
    required: bool = True
    choices: Sequence[str] = ()
    minimum: float | None = None
    maximum: float | None = None

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or self.name in STANDARD:
            raise RefusedError(
                "A question's name is a small letter, then up to 29 small letters, digits or _, "
                "and not that of a standard question."
            )
        if not all(_is_text(text, MAX_LABEL) for text in (self.label, *self.choices)):
            raise RefusedError(f"A question or a choice is 1 to {MAX_LABEL} printable characters.")
        if self.kind not in KINDS:
            raise RefusedError(f"A question's kind is one of {', '.join(KINDS)}.")
        distinct = len(set(self.choices)) == len(self.choices)
        if self.kind == "choice" and not (distinct and 2 <= len(self.choices) <= MAX_CHOICES):
            raise RefusedError(f"Give 2 to {MAX_CHOICES} different choices.")
        limits = [limit for limit in (self.minimum, self.maximum) if limit is not None]
        if (self.choices and self.kind != "choice") or (limits and self.kind != "number"):
            raise RefusedError("Only a list has choices, and only a number has limits.")
        if not all(map(_is_number, limits)) or limits != sorted(limits):
            raise RefusedError("The limits must be numbers, the lowest first.")

    def answer(self, value: object, where: str = "") -> object:
        """The value to store; None for none."""
        asked = f"“{self.label}”{where}"
        if isinstance(value, str) and self.kind == "text":
            value = value.strip() or None
        if value is None:
            if self.required:
                raise RefusedError(f"{asked} needs an answer.")
        elif self.kind == "choice":
            if value not in self.choices:
                raise RefusedError(f"{asked} is one of: {', '.join(self.choices)}.")
        elif self.kind == "text":
            if not _is_text(value, MAX_TEXT):
                raise RefusedError(f"{asked} takes up to {MAX_TEXT} printable characters.")
        else:
            low = -MAX_NUMBER if self.minimum is None else self.minimum
            high = MAX_NUMBER if self.maximum is None else self.maximum
            if not (_is_number(value) and isinstance(value, int | float) and low <= value <= high):
                raise RefusedError(f"{asked} is a number from {low:g} to {high:g}.")
        return value


def _is_text(value: object, longest: int) -> bool:
    if not isinstance(value, str):
        return False
    return bool(value.strip()) and len(value) <= longest and not _UNPRINTABLE.search(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= MAX_NUMBER


def parse(stored: Iterable[Mapping[str, Any]]) -> list[Question]:
    questions = [Question(**fields) for fields in stored]
    if len(questions) > MAX_QUESTIONS:
        raise RefusedError(f"A form has at most {MAX_QUESTIONS} extra questions.")
    if len({question.name for question in questions}) < len(questions):
        raise RefusedError("Two questions have the same name.")
    return questions


def checked(
    questions: Sequence[Question], given: Mapping[str, Any], sides: Collection[str]
) -> dict[str, Any]:
    """The answers as they are stored: by name, and for a question per breast then by side.

    `sides` are the breasts that the case has images of. An unanswered question is left out.
    """
    if given.keys() - {question.name for question in questions}:
        raise RefusedError("An answer is to a question that this form does not have.")
    stored: dict[str, Any] = {}
    for question in questions:
        value = given.get(question.name)
        if not question.per_breast:
            stored[question.name] = question.answer(value)
            continue
        value = {} if value is None else value
        if not isinstance(value, Mapping) or value.keys() - set(sides):
            raise RefusedError(f"“{question.label}” takes one answer for each breast shown.")
        both = {s: question.answer(value.get(s), f", {SIDES[s]},") for s in SIDES if s in sides}
        stored[question.name] = {side: one for side, one in both.items() if one is not None} or None
    return {name: value for name, value in stored.items() if value is not None}
