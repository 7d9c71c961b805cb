"""Canonical JSON: the one spelling of a value that is hashed. It must never change."""

import hashlib
import json
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
)


def canonical(value: Any) -> str:
    return _ENCODER.encode(_plain(value))


def respelled(parsed: Any) -> str:
    """`canonical`, several times as fast, for a value that was parsed from canonical JSON."""
    return _ENCODER.encode(parsed)


def spelled_time(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    # PostgreSQL may give 1.0 back as 1, and 1e23 as an integer that no float equals.
    if isinstance(value, int):  # a bool too
        return value if abs(value) <= 2**53 else int(float(value))
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    if isinstance(value, dict):
        return {str(k): v if type(v) is str else _plain(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _plain(item) for item in value]
    if isinstance(value, datetime):
        return spelled_time(value)
    if isinstance(value, date | UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no canonical form")
