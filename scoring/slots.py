"""Keeps one process within a scorer's `Offer.parallel`, however many runs want it."""

import threading
from collections import Counter, defaultdict

_lock = threading.Lock()
_busy: Counter[str] = Counter()
_lines: defaultdict[str, list["Slots"]] = defaultdict(list)


class Slots:
    """One run's way to a scorer. Runs take turns, so a short one need not outwait a long one."""

    def __init__(self, scorer: str, limit: int) -> None:
        self.scorer, self.limit = scorer, limit

    def take(self) -> bool:
        """If not now, it keeps its place in the line until it asks again or leaves."""
        with _lock:
            line = _lines[self.scorer]
            if self not in line:
                line.append(self)
            if line[0] is not self or _busy[self.scorer] >= self.limit:
                return False
            line.pop(0)
            _busy[self.scorer] += 1
            return True

    def give_back(self) -> None:
        with _lock:
            _busy[self.scorer] -= 1

    def leave_line(self) -> None:
        with _lock:
            if self in _lines[self.scorer]:
                _lines[self.scorer].remove(self)
