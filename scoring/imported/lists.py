"""An import's lists, kept in stretches: a wrong column can leave a million rows unmatched."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

from readerstudy.batching import batched
from scoring.imported.statements import Line
from scoring.models import ResultImport, ResultList

STRETCH = 1000
Kind = ResultList.Kind


def stretches(batch: ResultImport, kind: str, lines: Sequence[Line]) -> Iterator[ResultList]:
    for number, some in enumerate(batched(lines, STRETCH)):
        yield ResultList(batch=batch, kind=kind, number=number, lines=some)


class Lines(Sequence[Line]):
    """One list, as a paginator wants it."""

    def __init__(self, batch: ResultImport, kind: str) -> None:
        self._stretches = batch.lists.filter(kind=kind).order_by("number")
        self._count: int = batch.summary[kind] if batch.summary else 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Line]:
        return _lines(self._stretches) if self._count else iter(())

    @overload
    def __getitem__(self, index: int) -> Line: ...
    @overload
    def __getitem__(self, index: slice) -> list[Line]: ...
    def __getitem__(self, index: int | slice) -> Line | list[Line]:
        if isinstance(index, int):
            return self[index : index + 1 or None][0]
        start, stop, _ = index.indices(self._count)
        first, skipped = divmod(start, STRETCH)
        found = self._stretches.filter(number__range=(first, stop // STRETCH))
        return list(_lines(found))[skipped : skipped + stop - start]


def _lines(found: Any) -> Iterator[Line]:
    for lines in found.values_list("lines", flat=True).iterator(10):
        yield from map(Line._make, lines)


def erase_names(batch: ResultImport) -> None:
    for stretch in batch.lists.exclude(kind=Kind.UNSCORED).iterator(10):
        stretch.lines = [Line(*v)._replace(source="", identifiers="") for v in stretch.lines]
        stretch.save(update_fields=["lines"])
