from typing import Any, cast

from analysis.access import results_of
from studies.api.access import InStudy


class InResults(InStudy):
    """A study that is unblinded, with every overlap signed for."""

    to_change = None

    def find(self) -> None:
        self.study = results_of(cast(Any, self.request), self.kwargs["slug"], self.needed)
