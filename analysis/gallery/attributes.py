"""The two sides' lone catches or false alarms, by cancer type, grade, size and so on."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from statistics import quantiles
from typing import NamedTuple

from analysis.gallery.selection import KINDS, Choice, Contest, Stored, contests
from analysis.rounding import label_of

FIRST = ("cancer_type", "subtype", "grade", "size", "finding", "density")
MAX_LEVELS = 12
# In millimetres: where the TNM stages T1b, T1c and T2 end.
SIZE_LIMITS = (10.0, 20.0, 50.0)
OTHER, UNKNOWN = "Other", "Not recorded"
_NUMBER = re.compile(r"-?\d{1,12}(\.\d+)?")


class Level(NamedTuple):
    value: str
    # All cancers of this level. None among false alarms, whose concordant cases are not stored.
    cancers: int | None
    # Cases recalled by the model and not by the readers, and the reverse.
    model_alone: int
    readers_alone: int


class Breakdown(NamedTuple):
    attribute: str
    label: str
    levels: list[Level]


def in_order(attributes: set[str]) -> list[str]:
    return [*(name for name in FIRST if name in attributes), *sorted(attributes - set(FIRST))]


def by_attribute(stored: Stored, choice: Choice) -> list[Breakdown]:
    """Of cancers, or of other cases if the choice is a kind of false alarm."""
    cancer = KINDS[choice.kind].cancer
    ours = {one.by_model: kind for kind, one in KINDS.items() if one.cancer == cancer}
    judged = [one for one in contests(stored, choice) if one.cancer == cancer]
    model, readers = ([c for c in judged if c.is_of(ours[side], choice)] for side in (True, False))
    cases = judged if cancer else model + readers

    def breakdown(name: str) -> Breakdown:
        order, level = _levels(name, [c.attributes[name] for c in cases if name in c.attributes])

        def tally(some: Sequence[Contest]) -> Counter[str]:
            values = (one.attributes.get(name) for one in some)
            return Counter(UNKNOWN if value is None else level(value) for value in values)

        total, first, second = tally(cases), tally(model), tally(readers)
        levels = [
            Level(value, total[value] if cancer else None, first[value], second[value])
            for value in dict.fromkeys([*order, OTHER, UNKNOWN])
            if total[value]
        ]
        return Breakdown(name, label_of(name), levels)

    return [breakdown(name) for name in in_order({n for one in cases for n in one.attributes})]


def _levels(name: str, values: list[str]) -> tuple[list[str], Callable[[str], str]]:
    """The levels in order, and which of them a value is in."""
    seen = Counter(values)
    numbers = [float(value) for value in values if _NUMBER.fullmatch(value)]
    many = len(set(numbers)) > MAX_LEVELS
    # Sizes that all stay under 10 are not in millimetres, or need no bands.
    if name == "size" and max(numbers, default=0) > SIZE_LIMITS[0]:
        limits, unit = list(SIZE_LIMITS), " mm"
    elif many:
        limits, unit = sorted({float(f"{one:.3g}") for one in quantiles(numbers)}), ""
    else:
        common = {value for value, _ in seen.most_common(MAX_LEVELS)}
        return sorted(common, key=_naturally), lambda value: value if value in common else OTHER
    inner = (f"Over {low:g}, up to {high:g}{unit}" for low, high in pairwise(limits))
    bands = [f"Up to {limits[0]:g}{unit}", *inner, f"Over {limits[-1]:g}{unit}"]

    def band(value: str) -> str:
        return bands[bisect_left(limits, float(value))] if _NUMBER.fullmatch(value) else OTHER

    return bands, band


def _naturally(value: str) -> tuple[float, str]:
    return float(value) if _NUMBER.fullmatch(value) else inf, value.casefold()
