"""Work done a bounded distance ahead of its use."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")


def ahead(
    function: Callable[[Item], Made], items: Iterable[Item], *, threads: int, depth: int
) -> Generator[tuple[Item, Future[Made]], None, None]:
    """Each item with its outcome, in order, while no more than `depth` later ones are begun."""
    pool = ThreadPoolExecutor(threads)
    begun: deque[tuple[Item, Future[Made]]] = deque()
    try:
        for item in items:
            begun.append((item, pool.submit(function, item)))
            if len(begun) > depth:
                yield begun.popleft()
        while begun:
            yield begun.popleft()
    finally:
        # Only those that nobody was given: a caller may gather several before it waits for any.
        for _, unwanted in begun:
            unwanted.cancel()
        pool.shutdown(wait=False)
