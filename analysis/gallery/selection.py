"""Which of a stored analysis's cases a view of the gallery lists."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from analysis.reads import AI
from readerstudy.errors import RefusedError
from readerstudy.stats.selection import counted
from studies.scheduling import UNAIDED

Stored = Mapping[str, Any]

NO_AI = "No AI has scored this study, so there is nothing to set against the readers."
NO_THRESHOLD = (
    "The AI has no threshold, so it recalls nobody and catches nothing. Give it one, and run the "
    "analysis again. A threshold chosen after unblinding makes the results exploratory."
)


class NothingToShowError(RefusedError):
    code = "no_gallery"


class Kind(NamedTuple):
    label: str
    cancer: bool
    # Whether it is the model that recalls.
    by_model: bool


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


def choose(stored: Stored, **wanted: Any) -> Choice:
    """The choice, checked. What is not given is the first that this analysis has."""
    models = [one["name"] for one in stored["models"] if one["threshold"] is not None]
    if not models:
        raise NothingToShowError(NO_THRESHOLD if stored["models"] else NO_AI)
    if not stored["arms"]:
        raise NothingToShowError("There are no reads to compare the AI with.")
    arms = [one["name"] for one in stored["arms"]]
    given = {name: value for name, value in wanted.items() if value}
    choice = replace(Choice(model=models[0], arm=arms[0]), **given)
    if choice.model not in models and any(one["name"] == choice.model for one in stored["models"]):
        raise NothingToShowError(NO_THRESHOLD)
    for name, offered in {"kind": list(KINDS), "model": models, "arm": arms}.items():
        if getattr(choice, name) not in offered:
            raise RefusedError(f"The {name} is one of: {', '.join(offered)}.")
    if choice.readers not in SHARES and not re.fullmatch("[1-9][0-9]{0,2}", choice.readers):
        raise RefusedError("The readers who disagree are most, all, or a number from 1 to 999.")
    return choice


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


def sentence(stored: Stored, choice: Choice) -> str:
    """Both sides' lone catches, or both sides' lone false alarms."""
    found, model = counts(stored, choice), "the AI" if choice.model == AI else choice.model
    share = {"most": "more than half", "all": "all"}.get(choice.readers)
    arm = f"{choice.arm} " * (len(stored["arms"]) > 1 or choice.arm != UNAIDED)
    readers = f"{share or f'at least {choice.readers}'} of the {arm}readers"
    if not KINDS[choice.kind].cancer:
        return (
            f"Among cases without cancer, {model} recalled {found['ai_alarm']:,} that {readers} "
            f"cleared, and cleared {found['readers_alarm']:,} that {readers} recalled."
        )
    boxed = " with a known place" if choice.marked else ""
    return (
        f"Of {counted(found['cancers'], 'cancer')}{boxed}, {model} caught {found['ai_caught']:,} "
        f"that {readers} missed, and missed {found['readers_caught']:,} that {readers} caught."
    )


def knows_places(stored: Stored, choice: Choice) -> bool:
    """Whether some cancer has a box against which both sides' marks were judged."""
    return any(one.cancer for one in contests(stored, replace(choice, marked=True)))
