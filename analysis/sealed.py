"""A study as plain values: its trail, and the records that the trail seals.

The database and an archive both give one, so whatever is derived from it for an export can be
derived again, with no database, to check that export.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import dropwhile
from typing import Any, TypeVar

Values = Mapping[str, Any]
T = TypeVar("T")

# Any other record, of a kind added later too, is taken to bear on the results.
_INERT = (
    *("analysis.", "studies.sitting:", "studies.query:", "studies.reply:"),
    *("studies.site:", "studies.profile:", "studies.reminder:", "studies.reopening:"),
)
_RECURRING = frozenset({"chain", "actor", "role", "action", "software"})
# An export by command needs no signature, but shows just as much.
_REVEALING = ("study locked", "study unblinded", "export downloaded")
# Choices by which someone who has seen the results could steer them.
STEERING = (
    "AI chosen",
    "read amended",
    "reader added",
    "reader withdrawn",
    "flagged case left unread",
    "case excluded",
    "truth corrected",
    "analysis plan changed",
)
# These are told too, though they cannot steer the primary result.
_NOTED = ("read submitted", "AI compared", "AI no longer compared")


def changes_results(event: Values) -> bool:
    """Whether an analysis from before this event is out of date."""
    if event["action"] == "agreement signed":
        return False
    made = json.loads(event["records"])
    return reader_role(event) is not None or any(not key.startswith(_INERT) for key in made)


def reader_role(event: Values) -> bool | None:
    """True if the event gave its subject the reader's role, and False if it took that away."""
    if event["action"] not in ("role granted", "role revoked"):
        return None
    granted = event["action"] == "role granted"
    return granted if json.loads(event["new" if granted else "old"])["role"] == "reader" else None


def _deed(event: Values) -> str:
    """The event's action, told apart further where that matters to the results."""
    if (role := reader_role(event)) is not None:
        return "reader added" if role else "reader withdrawn"
    if (
        event["action"] == "protocol amended"
        and {"plan", "scorer"} & json.loads(event["new"]).keys()
    ):
        return "analysis plan changed"
    return str(event["action"])


def derived(function: Callable[["SealedStudy"], T]) -> Callable[["SealedStudy"], T]:
    """Computed once for a study, until it grows. Callers must not change the value."""

    @wraps(function)
    def once(study: "SealedStudy") -> T:
        if function not in study.memo:
            study.memo[function] = function(study)
        value: T = study.memo[function]
        return value

    return once


class SealedStudy:
    def __init__(self) -> None:
        self.events: list[Values] = []
        # By each record's key, the event that made it.
        self.event_of: dict[str, Values] = {}
        self._records: dict[str, dict[int, Values]] = defaultdict(dict)
        self.memo: dict[object, Any] = {}
        # One copy of each text that recurs, which halves the memory of a large study.
        self._texts: dict[str, str] = {}

    def add_event(self, event: Values) -> dict[str, str]:
        """Returns the key and hash of each record that the event made."""
        self.memo.clear()
        same = self._texts.setdefault
        event = {same(k, k): same(v, v) if k in _RECURRING else v for k, v in event.items()}
        self.events.append(event)
        made: dict[str, str] = json.loads(event["records"])
        self.event_of.update(dict.fromkeys(made.keys(), event))
        return made

    def add_record(self, line: bytes) -> str:
        """Takes canonical JSON, and returns the record's key."""
        self.memo.clear()
        same = self._texts.setdefault
        record = {same(name, name): value for name, value in json.loads(line.decode()).items()}
        if "displayed" in record:
            record["displayed"] = [same(image, image) for image in record["displayed"]]
        key: str = record["record"]
        kind, _, pk = key.partition(":")
        self._records[kind][int(pk)] = record
        return key

    def all(self, kind: str) -> dict[int, Values]:
        """The records of one kind, such as ``studies.revision``, by id and oldest first."""
        if kind not in self.memo:
            self.memo[kind] = self._records[kind] = dict(sorted(self._records[kind].items()))
        return self._records[kind]

    def records(self) -> Iterator[Values]:
        """Every record, kind by kind."""
        for kind in sorted(self._records):
            yield from self.all(kind).values()

    def made_at(self, record: Values) -> int:
        """The number of the event that made the record."""
        number: int = self.event_of[record["record"]]["number"]
        return number

    def latest(self, kind: str) -> Values | None:
        records = self._records[kind]
        return records[max(records)] if records else None

    @property
    def head(self) -> str:
        return str(self.events[-1]["hash"])

    @property
    def protocol(self) -> Values:
        versions = self.all("studies.protocol").values()
        content: Values = max(versions, key=lambda protocol: protocol["version"])["content"]
        return content

    @property
    def interim(self) -> bool:
        """Whether the data could still change: the study's last signature is not its lock."""
        last = self.latest("studies.signature")
        return last is None or last["kind"] != "lock"

    def username(self, enrolment: Values) -> str:
        return str(self.event_of[enrolment["record"]]["subject"]).partition(" ")[2]

    def withdrawn(self) -> set[int]:
        """The enrolments whose reader no longer has the role."""
        reading = {
            event["subject"]: held
            for event in self.events
            if (held := reader_role(event)) is not None
        }
        enrolments = self.all("studies.enrolment")
        return {pk for pk, one in enrolments.items() if not reading[self.username(one)]}

    def after_unblinding(self) -> Counter[str]:
        """How often each thing that bears on the results was done once accuracy could be seen."""
        later = dropwhile(lambda event: event["action"] not in _REVEALING, self.events)
        return Counter(deed for deed in map(_deed, later) if deed in (*STEERING, *_NOTED))

    def had_interim_look(self) -> bool:
        """Whether accuracy could be seen while it was still open whether reading would go on."""
        first = next((one["action"] for one in self.events if one["action"] in _REVEALING), None)
        return first not in (None, "study locked") or "read submitted" in self.after_unblinding()

    def signature_of(self) -> dict[str, Values]:
        """The signature over each signed revision and mark, by the record's key."""
        return _signature_of(self)

    def current_analysis(self) -> Values | None:
        """The latest analysis, unless the study has changed since."""
        analysis = self.latest("analysis.analysis")
        if analysis is None or any(map(changes_results, self.events[analysis["events"] :])):
            return None
        return analysis


@derived
def _signature_of(study: SealedStudy) -> dict[str, Values]:
    signatures = study.all("studies.signature").values()
    return {key: one for one in signatures if one["kind"] == "reads" for key in one["covers"]}
