"""What the ensemble learns from, and what it reports of an epoch."""

from dataclasses import dataclass

from cases.imaging.facts import Box, Side
from scoring.contract import ImageInput


@dataclass(frozen=True)
class Finding:
    box: Box
    # None if nobody knows.
    malignant: bool | None


@dataclass(frozen=True)
class Film:
    """One image, with the lesions that someone has boxed in its stored pixels."""

    # Its id is fit for a file's name, and the same only for the same pixels.
    image: ImageInput
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Example:
    """One exam and its outcome."""

    films: tuple[Film, ...]
    age: int | None
    cancer: bool
    # Empty if there is no cancer, or if nobody recorded its side.
    cancer_sides: frozenset[Side] = frozenset()

    def has_cancer_in(self, side: Side) -> bool | None:
        return None if self.cancer and not self.cancer_sides else side in self.cancer_sides


@dataclass(frozen=True)
class Epoch:
    number: int
    # Both are the members' mean cross-entropy by case, with cancers and others weighted alike.
    training_loss: float
    validation_loss: float
    # For each validation exam, each member's score.
    scores: list[list[float]]
