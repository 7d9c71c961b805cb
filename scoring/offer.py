"""A scorer as the site offers it."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from scoring.contract import CaseInput, Scorer


@dataclass(frozen=True)
class Offer:
    """Cheap to make: listing offers loads no weights and no scores, and imports no PyTorch."""

    scorer: Scorer
    # Cases for each call. A stopped run loses at most the batches in hand.
    batch_size: int = 50
    # Calls at once. One by default, as a model may fill a GPU by itself.
    parallel: int = 1
    kind: Literal["command", "pretrained", "trained", "imported"] = "command"
    # The public sets that it learned from, as `Collection.sources` names them.
    trained_on: tuple[str, ...] = ()
    # The ids of this site's women whom it learned from, in training or in validation.
    learned_from: Callable[[], Set[int]] = field(default=frozenset, compare=False)
    # Those of them who served only to stop the training, and never gave a gradient.
    validated_on: Callable[[], Set[int]] = field(default=frozenset, compare=False)
    # Asked on the worker, whose hardware the web server cannot know: "device", "precision" and
    # whatever else the scores depend on there.
    runtime: Callable[[], Mapping[str, str]] = field(default=dict, compare=False)
    # The one collection whose exams it can score, if it is bound to one.
    collection_id: int | None = None
    # Gives the scorer for one batch, in a thread that may read the database. `scorer` then only
    # gives the identity.
    for_batch: Callable[[Sequence[CaseInput]], Scorer] | None = field(default=None, compare=False)
    # Why it cannot run here, and the way out.
    unavailable: str = ""
    # Its own page, such as a model card.
    url: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(n, int) and n > 0 for n in (self.batch_size, self.parallel)):
            raise ValueError("batch_size and parallel are whole numbers above 0.")
