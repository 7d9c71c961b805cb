"""What a built-in model gives the pipeline. Importing this imports no PyTorch."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from scoring.contract import CaseInput, CaseScore

Prepared = TypeVar("Prepared")


class UnscorableError(Exception):
    """This case cannot be scored. The message is its cause, for a coordinator."""


class Model(Protocol[Prepared]):
    """Made by a function `build(files: Mapping[str, bytes], backend: Backend) -> Model`."""

    def prepare(self, case: CaseInput) -> Prepared:
        """Decode one case. It runs in several threads at once, and touches no network."""

    def score(self, cases: Sequence[Prepared]) -> Sequence[CaseScore]:
        """One score for each case, in order. Each network is called once for all the cases."""
