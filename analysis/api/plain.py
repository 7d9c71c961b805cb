"""Serializers for dataclasses of plain options, so that each option is declared once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, get_args, get_type_hints

from rest_framework import serializers

MAX_TEXT = 5000
MAX_ENTRIES = 100


def _finite(value: float) -> None:
    if not math.isfinite(value):
        raise serializers.ValidationError("A finite number is required.")


def _field(hint: Any) -> "serializers.Field[Any, Any, Any, Any]":
    nullable = type(None) in get_args(hint)
    kind = get_args(hint)[0] if nullable else hint
    common: dict[str, Any] = {"required": False, "allow_null": nullable}
    text: dict[str, Any] = {"allow_blank": True, "max_length": MAX_TEXT}
    if kind == Sequence[str]:
        child = serializers.CharField(**text)
        return serializers.ListField(child=child, max_length=MAX_ENTRIES, **common)
    if kind is float:
        return serializers.FloatField(validators=[_finite], **common)
    if kind is str:
        return serializers.CharField(**text, **common)
    if kind is bool:
        return serializers.BooleanField(**common)
    assert kind is int
    return serializers.IntegerField(**common)


class _Strict(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        """A misspelt option must not quietly give the default analysis."""
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(unknown, "There is no such option."))
        return super().to_internal_value(data)


def serializer_of(options: type, name: str) -> type[serializers.Serializer[Any]]:
    """Every field is optional, and what is left out takes the dataclass's default."""
    hints = get_type_hints(options)
    return type(name, (_Strict,), {one.name: _field(hints[one.name]) for one in fields(options)})
