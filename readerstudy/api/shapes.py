"""Serializers made from forms and dataclasses, so that each rule is declared once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from django import forms
from rest_framework import serializers

MAX_TEXT = 5000
MAX_ENTRIES = 100


class Sent(serializers.Serializer[Any]):
    """The base of what a caller sends."""

    def to_internal_value(self, data: Any) -> Any:
        """A misspelt option must not quietly give the default."""
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(unknown, "There is no such option."))
        return super().to_internal_value(data)


def _finite(value: float) -> None:
    if not math.isfinite(value):
        raise serializers.ValidationError("A finite number is required.")


def _of_hint(hint: Any, **options: Any) -> Any:
    if type(None) in get_args(hint):
        return _of_hint(get_args(hint)[0], allow_null=True, **options)
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Sequence, tuple):
        return serializers.ListField(child=_of_hint(parts[0]), max_length=MAX_ENTRIES, **options)
    if origin in (Mapping, dict):
        return serializers.DictField(child=_of_hint(parts[1]), **options)
    if origin is Literal:
        return serializers.ChoiceField(parts, **options)
    if isinstance(hint, type) and is_dataclass(hint):
        return builder_of(hint)(**options)
    if hint is float:
        return serializers.FloatField(validators=[_finite], **options)
    if hint is str:
        return serializers.CharField(allow_blank=True, max_length=MAX_TEXT, **options)
    if hint is bool:
        return serializers.BooleanField(**options)
    assert hint is int
    return serializers.IntegerField(min_value=-(2**53), max_value=2**53, **options)


def serializer_of(options: type, name: str) -> type[Sent]:
    """Every field is optional, and only those that were sent are given."""
    hints = get_type_hints(options)
    declared = {one.name: _of_hint(hints[one.name], required=False) for one in fields(options)}
    return type(name, (Sent,), declared)


@cache
def builder_of(kind: type) -> type[Sent]:
    """Gives an instance of the dataclass, which has checked itself."""
    hints = get_type_hints(kind)

    def to_internal_value(self: Sent, data: Any) -> Any:
        given = Sent.to_internal_value(self, data).items()
        return kind(**{name: tuple(one) if isinstance(one, list) else one for name, one in given})

    declared = {
        one.name: _of_hint(hints[one.name], required=one.default is one.default_factory is MISSING)
        for one in fields(kind)
    }
    return type(
        f"{kind.__name__}Fields", (Sent,), {**declared, "to_internal_value": to_internal_value}
    )


def of_form(form: type[forms.Form], name: str, **others: Any) -> type[Sent]:
    """The form's fields with their limits. `others` add fields, or with None drop them."""
    declared = {key: _of_field(one) for key, one in form.base_fields.items() if key not in others}
    declared |= {key: one for key, one in others.items() if one is not None}
    return type(name, (Sent,), declared)


def _of_field(field: Any) -> Any:
    options: dict[str, Any] = {"help_text": field.help_text or None}
    if isinstance(field, forms.BooleanField):
        return serializers.BooleanField(default=False, **options)
    if field.initial is not None:
        options["default"] = field.initial
    if isinstance(field, forms.IntegerField):
        number = isinstance(field, forms.FloatField)
        kind: Any = serializers.FloatField if number else serializers.IntegerField
        return kind(min_value=field.min_value, max_value=field.max_value, **options)
    if isinstance(field, forms.MultipleChoiceField):
        choice = serializers.ChoiceField(list(dict(field.choices)))  # type: ignore[arg-type]
        return serializers.ListField(child=choice, default=list, **options)
    if isinstance(field, forms.ChoiceField):
        options["required"] = field.required and "default" not in options
        return serializers.ChoiceField(list(dict(field.choices)), **options)  # type: ignore[arg-type]
    if not field.required:
        options |= {"allow_blank": True, "default": ""}
    text = serializers.EmailField if isinstance(field, forms.EmailField) else serializers.CharField
    return text(max_length=field.max_length, **options)


def texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


def counts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), **options)
