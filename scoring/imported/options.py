"""What a person says about a vendor's results."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from readerstudy.errors import RefusedError

RULES = {
    "max": "The maximum",
    "mean": "The mean",
    "median": "The median",
    "breast_mean": "The mean of each breast, then the higher breast",
}
MEASURES = {
    "": "Probability of cancer if the findings have it, else their certainty",
    "probability": "The findings’ probability of cancer",
    "certainty": "The findings’ certainty",
    "impression": "The certainty of the overall impression",
    "count": "The number of findings",
}
DATE_ORDERS = {
    "": "What the column’s other dates show",
    "day": "1 February (day first)",
    "month": "2 January (month first)",
}
MAX_TEXT = 100
MAX_SETS = 30


@dataclass(frozen=True)
class Reading:
    """How the files are read."""

    combine: str = "max"
    # The ends of the cases' scale, where they are known.
    lowest: float | None = None
    highest: float | None = None
    lower_is_suspicious: bool = False
    dates: Literal["day", "month", ""] = ""
    # Of reports: which number is the score, and whether "Presentation Optional" marks are kept.
    measure: str = ""
    optional_marks: bool = False

    def __post_init__(self) -> None:
        for value, known in (
            (self.combine, RULES),
            (self.measure, MEASURES),
            (self.dates, DATE_ORDERS),
        ):
            if value not in known:
                raise RefusedError(f"{value} is not one of {', '.join(filter(None, known))}.")
        low, high = self.lowest, self.highest
        if (low, high) != (None, None) and (
            low is None or high is None or not -math.inf < low < high < math.inf
        ):
            raise RefusedError("Give both ends of the scale, the smaller one first, or neither.")

    @property
    def sign(self) -> int:
        """Negating is exact, so it neither makes nor breaks a tie."""
        return -1 if self.lower_is_suspicious else 1


@dataclass(frozen=True)
class Label:
    """What the results are called from now on. It goes into records that cannot be erased."""

    name: str
    vendor: str
    version: str
    trained_on: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, *, name: str, vendor: str, version: str, trained_on: Iterable[str]) -> "Label":
        """From what a person typed."""
        name = name.strip() or f"{vendor.strip()} {version.strip()}"[:MAX_TEXT]
        sets = list(dict.fromkeys(filter(None, map(str.strip, trained_on))))
        return cls(name, vendor.strip(), version.strip(), sets)

    def __post_init__(self) -> None:
        if len(self.trained_on) > MAX_SETS:
            raise RefusedError(f"Name {MAX_SETS} training sets at most.")
        for what in ("vendor", "version", "name"):
            if not getattr(self, what).strip():
                raise RefusedError(f"Give the {what}: a methods section needs it.")
        for text in (self.name, self.vendor, self.version, *self.trained_on):
            if len(text) > MAX_TEXT or not text.isprintable():
                raise RefusedError(f"A name is one line of {MAX_TEXT} characters at most.")
