"""What a run on one site saw."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

KILL_COLUMNS = (
    "rounds",
    "one process only",
    "reads in flight",
    "import running",
    "scoring running",
)


@dataclass
class Findings:
    # By victim, then by column.
    kills: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The outage, who met it, and what they were told.
    told: list[tuple[str, str, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
