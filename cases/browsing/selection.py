"""The exams that a page's filters pick, one page of them at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from cases.browsing.index import Counts, attribute_value, index, matching
from cases.browsing.traits import FIXED
from cases.models import Collection, Exam

FACETS = (*FIXED, "machine", "attribute")


class Option(NamedTuple):
    value: str
    label: str
    # Exams in the whole collection, by outcome.
    outcomes: dict[str, int]

    @property
    def exams(self) -> int:
        return sum(self.outcomes.values())


def options(counts: Counts, facet: str) -> list[Option]:
    """The values of a facet that some exam has."""
    found = counts["exams"].get(facet, {})
    if facet == "attribute":
        named = counts["attributes"].items()
        labels = {
            text: text for name, vs in named for v in vs if (text := attribute_value(name, v))
        }
    else:
        labels = FIXED.get(facet) or {value: value for value in found}
    return [Option(value, label, found[value]) for value, label in labels.items() if value in found]


@dataclass(frozen=True)
class Page:
    """Pages go by exam id and not by number, so none is skipped as exams leave the filter."""

    ids: list[int]
    # How many matches come before the page, and how many there are.
    skipped: int
    total: int
    # For the neighbouring pages, the value of `after`.
    previous: int | None
    next: int | None

    def of(self, exams: QuerySet[Exam]) -> QuerySet[Exam]:
        return exams.filter(pk__in=self.ids).order_by("pk")


class Selection:
    def __init__(self, collection: Collection, query: Mapping[str, object]) -> None:
        self.collection = collection
        self.counts: Counts = index(collection)
        self.chosen = {facet: str(value) for facet in FACETS if (value := query.get(facet))}
        after = str(query.get("after", ""))
        self._after = int(after) if after.isdecimal() and len(after) < 19 else 0

    def ids(self) -> NDArray[np.intp]:
        """Of all the matches, ascending."""
        known = all(v in self.counts["exams"].get(facet, ()) for facet, v in self.chosen.items())
        return matching(self.collection, self.chosen.items()) if known else np.zeros(0, np.intp)

    def page(self, size: int) -> Page:
        ids = self.ids()
        start = int(ids.searchsorted(self._after, "right"))
        if start == len(ids):
            start = 0
        return Page(
            ids=ids[start : start + size].tolist(),
            skipped=start,
            total=len(ids),
            previous=None if not start else int(ids[start - size - 1]) if start > size else 0,
            next=int(ids[start + size - 1]) if start + size < len(ids) else None,
        )

    def menu(self, facet: str) -> list[Option]:
        """What to offer. A chosen value stays on offer when its last exam has gone."""
        offered, value = options(self.counts, facet), self.chosen.get(facet)
        if value and all(option.value != value for option in offered):
            offered.append(Option(value, FIXED.get(facet, {}).get(value, value), {}))
        return offered
