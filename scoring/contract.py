"""What every scorer is given and must give back, as plain values that need no Django.

Images and age go in. There is no field for an outcome, a report, a split or a source name, so
no scorer can be handed one.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cases.imaging.facts import Box, Hanging, Side, Spacing


@dataclass(frozen=True)
class ImageInput:
    """One image of the exam to be scored."""

    id: str
    side: Side
    view: str
    hanging: Hanging
    spacing: Spacing | None
    # Gives the stored, de-identified DICOM file. Called only when needed, so that memory does
    # not grow with the batch. It may run in another thread and must not touch the database.
    # An `ImageError` from it fails the case; any other error stops the batch.
    load: Callable[[], bytes] = field(repr=False, compare=False)


@dataclass(frozen=True)
class CaseInput:
    """One exam. Ids only name results: no scorer may let them, or their order, reach a model."""

    id: str
    age: int | None
    images: tuple[ImageInput, ...]


@dataclass(frozen=True)
class Mark:
    """A suspicious region, in the stored pixels of one image."""

    image_id: str
    box: Box
    score: float


@dataclass(frozen=True)
class CaseScore:
    """Finite scores on the scorer's own scale; higher is more suspicious."""

    case_id: str
    score: float
    breasts: Mapping[Side, float] = field(default_factory=dict)
    marks: tuple[Mark, ...] = ()
    # An ensemble's case score from each of its members, by name.
    members: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class CaseFailure:
    """A case that could not be scored. It has a cause and, on purpose, no score."""

    case_id: str
    cause: str


Result = CaseScore | CaseFailure


@dataclass(frozen=True)
class Identity:
    """What a run records, so that it can be told from a run of any other model."""

    name: str
    version: str
    # SHA-256 over all that decides the scores: weights, or a command and its declared files.
    sha256: str
    # Whatever else belongs in a methods section, such as preprocessing, device or precision.
    details: Mapping[str, str] = field(default_factory=dict)


class ScorerError(Exception):
    """The batch as a whole failed, and nothing that it produced may be kept."""


class ScoringCancelledError(Exception):
    """The scorer stopped because `cancelled()` said so."""


class Scorer(Protocol):
    """Scores batches of cases. A case's result must not depend on the rest of its batch."""

    @property
    def identity(self) -> Identity: ...

    def score(
        self,
        cases: Sequence[CaseInput],
        *,
        cancelled: Callable[[], bool],
        log: Callable[[str], None],
    ) -> Iterable[Result]:
        """Give exactly one result for each case, or raise one of the two errors above.

        `cancelled` is asked about once a second or more often, from the calling thread, so it
        can double as a job's heartbeat. `log` receives text to keep with the run, also when
        the batch fails.
        """
