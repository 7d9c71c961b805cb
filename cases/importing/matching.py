"""Which files a table's `file` cell means."""

import posixpath
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cases.importing.files import SUFFIXES, SourceFile, is_zip, split_path
from cases.importing.table import Row
from readerstudy.tables import TableError

Parts = tuple[str, ...]


@dataclass(eq=False, slots=True)
class Target:
    """A file or a folder, with the places of its files in the import's list."""

    parts: Parts
    depth: int
    is_folder: bool
    files: list[int] = field(default_factory=list)


def _folded(parts: Parts) -> Parts:
    # macOS keeps accents decomposed.
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)


class Finder:
    def __init__(self, files: Sequence[SourceFile]) -> None:
        self._targets: list[Target] = []
        folders: dict[Parts, Target] = {}
        for index, file in enumerate(files):
            self._targets.append(Target(file.parts, file.depth, False, [index]))
            for end in range(max(file.depth, 1), len(file.parts)):
                parts = file.parts[:end]
                if parts not in folders:
                    folders[parts] = Target(parts, file.depth, True)
                folders[parts].files.append(index)
        self._targets += folders.values()
        self._by_ending: dict[int, dict[str, list[Target]]] = {}
        self._in_order: dict[int, list[str]] = {}
        present = {posixpath.splitext(file.parts[-1])[1].lower() for file in files}
        self._suffixes = [suffix for suffix in SUFFIXES if suffix in present]

    def find_all(self, rows: Iterable[Row]) -> dict[Row, Target]:
        """The target of each row that has one."""
        targets = {row: self._find(row) for row in rows if row.file}
        taken, claims = set(targets.values()), dict[Target, str]()
        for row, target in targets.items():
            if not target and (upload := self._find_upload(row)) and upload not in taken:
                targets[row] = upload
                if claims.setdefault(upload, row.file) != row.file:
                    raise _uncertain_upload(row)
        return {row: target for row, target in targets.items() if target}

    def _find(self, row: Row) -> Target | None:
        """The one file or folder whose path ends as the cell does."""
        cell = posixpath.normpath(row.file.replace("\\", "/"))
        parts = _beside(row, cell) if cell.startswith("..") else split_path(cell)
        if not parts:
            return None
        found = self._named(parts)
        if len(found) > 1:
            beside = _beside(row, cell)
            # A whole path, from the source or from the table, says more than an ending.
            whole = [t for t in found if _is_whole(t, parts) or _folded(t.parts) == _folded(beside)]
            found = whole or found
        if len(found) > 1 and len({_folded(target.parts) for target in found}) == 1:
            found = [target for target in found if target.parts[-len(parts) :] == parts] or found
        if len(found) > 1:
            one, other = ("/".join(t.parts[max(t.depth - 1, 0) :]) for t in found[:2])
            raise row.error(
                "file",
                f"{row.file} could mean {one} or {other}"
                f"{f', or {len(found) - 2} more' if found[2:] else ''}. Give more of its path.",
            )
        return found[0] if found else None

    def _find_upload(self, row: Row) -> Target | None:
        """The uploaded file whose whole name the cell ends in.

        A browser does not tell where a file lay, so the table may know more of its path.
        """
        parts = split_path(row.file.replace("\\", "/"))
        for start in range(1, len(parts)):
            whole = [t for t in self._named(parts[start:]) if len(t.parts) == len(parts) - start]
            if found := [target for target in whole if not target.is_folder]:
                if len(found) > 1:
                    raise _uncertain_upload(row)
                return found[0]
        return None

    def _named(self, parts: Parts) -> list[Target]:
        index, (*folders, name) = self._index(len(parts)), _folded(parts)
        if name.endswith("*"):
            return self._beginning("/".join((*folders, name[:-1])), len(parts))
        stem, suffix = posixpath.splitext(name)
        others = [stem + s for s in SUFFIXES[:2]] if suffix in SUFFIXES[:2] else []
        for spelling in (name, *others, *(name + suffix for suffix in self._suffixes)):
            if found := index.get("/".join((*folders, spelling))):
                return found
        return []

    def _beginning(self, start: str, length: int) -> list[Target]:
        index = self._index(length)
        if length not in self._in_order:
            self._in_order[length] = sorted(index)
        endings = self._in_order[length]
        first, last = (bisect_left(endings, edge) for edge in (start, start + "\U0010ffff"))
        return list(dict.fromkeys(t for ending in endings[first:last] for t in index[ending]))

    def _index(self, length: int) -> dict[str, list[Target]]:
        if length not in self._by_ending:
            index = self._by_ending[length] = defaultdict(list)
            for target in self._targets:
                for ending in {target.parts[-length:], _without_zip(target.parts)[-length:]}:
                    index["/".join(_folded(ending))].append(target)
        return self._by_ending[length]


def _beside(row: Row, cell: str) -> Parts:
    """The path that the cell gives from the table's own folder."""
    return split_path(posixpath.normpath(posixpath.join("/", *row.table.folder, cell)))


def _uncertain_upload(row: Row) -> TableError:
    return row.error(
        "file", f"it is not certain which upload is {row.file}. Upload the whole folder, or a zip."
    )


def _is_whole(target: Target, parts: Parts) -> bool:
    return len(target.parts) - target.depth == len(parts)


def _without_zip(parts: Parts) -> Parts:
    """The path as it was before its folder was zipped."""
    return tuple(part[:-4] if is_zip(part) else part for part in parts)
