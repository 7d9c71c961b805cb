"""Which of a stored analysis's cases a view of the gallery lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from analysis.reads import AI
from studies.scheduling import UNAIDED

Stored = Mapping[str, Any]


class Kind(NamedTuple):
    label: str
    cancer: bool
    # Whether it is the model that recalls.
    by_model: bool

    @property
    def readers_err(self) -> bool:
        return self.cancer == self.by_model


KINDS = {
    "ai_caught": Kind("Cancers that the AI caught and readers missed", True, True),
    "readers_caught": Kind("Cancers that readers caught and the AI missed", True, False),
    "ai_alarm": Kind("False alarms of the AI", False, True),
    "readers_alarm": Kind("False alarms of readers", False, False),
}
# Of a case's own readers, since in a split-plot or unfinished study their number varies.
SHARES = {"most": "More than half", "all": "All"}


@dataclass(frozen=True)
class Choice:
    kind: str = "ai_caught"
    model: str = AI
    arm: str = UNAIDED
    # How many readers disagree with the model: one of `SHARES`, or the least number.
    readers: str = "most"
    # A cancer is caught only by a recall with a mark on it.
    marked: bool = False

    def least(self, reads: int) -> int:
        return {"most": reads // 2 + 1, "all": reads}.get(self.readers) or int(self.readers)


class Contest(NamedTuple):
    """One case, as the chosen model and the readers of the chosen arm decided it."""

    case: str
    cancer: bool
    attributes: Mapping[str, str]
    score: float
    model_recalls: bool
    # Whether the model's recall has a mark on the cancer; None where that is unknown.
    model_marked: bool | None
    reads: int
    recalls: int

    @property
    def against(self) -> int:
        """How many readers decided otherwise than the model."""
        return self.reads - self.recalls if self.model_recalls else self.recalls

    def is_of(self, kind: str, choice: Choice) -> bool:
        _, cancer, by_model = KINDS[kind]
        fits = (self.cancer, self.model_recalls) == (cancer, by_model)
        return fits and self.against >= choice.least(self.reads)


def contests(stored: Stored, choice: Choice) -> Iterator[Contest]:
    """The stored cases on which both sides can be judged."""
    for entry in stored["cases"]:
        if choice.arm not in entry["arms"] or choice.model not in entry["models"]:
            continue
        reads, recalls, hits = entry["arms"][choice.arm]
        score, recalled, hit = entry["models"][choice.model]
        marked = bool(hit) if recalled and hit is not None else None
        if choice.marked and entry["cancer"]:
            if hits is None or hit is None:
                continue
            recalls, recalled = hits, hit
        facts = entry["case"], entry["cancer"], entry["attributes"]
        yield Contest(*facts, score, bool(recalled), marked, reads, recalls)


def listed(stored: Stored, choice: Choice) -> list[Contest]:
    """The starkest disagreement first: by the share of readers, then by the model's score."""
    found = (one for one in contests(stored, choice) if one.is_of(choice.kind, choice))
    sign = -1 if KINDS[choice.kind].by_model else 1
    return sorted(found, key=lambda one: (-one.against / one.reads, sign * one.score, one.case))


def counts(stored: Stored, choice: Choice) -> dict[str, int]:
    """How many cases there are of each kind, and how many `cancers` both sides were judged on."""
    judged = list(contests(stored, choice))
    found = {kind: sum(one.is_of(kind, choice) for one in judged) for kind in KINDS}
    return {**found, "cancers": sum(one.cancer for one in judged)}
