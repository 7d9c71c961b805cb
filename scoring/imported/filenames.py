"""Which stored images a vendor's file name or folder means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from cases.importing.files import SUFFIXES
from scoring.imported.statements import AmbiguousError, Picture

_SUFFIX = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})$")


def plain_path(path: str) -> str:
    """What the spellings of one path share: vendors unpack zips and drop suffixes."""
    folded = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    folded = "/".join(part for part in folded.split("/") if part not in ("", "."))
    return _SUFFIX.sub("", folded.replace(".zip/", "/"))


class FileNames:
    """Unlike an import's `Finder`, it gives all that fit: other columns may tell them apart."""

    def __init__(self, names: Iterable[tuple[str, Picture]]) -> None:
        self._paths = [(plain_path(name), picture) for name, picture in names]
        self._files: dict[int, dict[str, list[Picture]]] = {}
        self._folders: dict[int, dict[str, list[Picture]]] = {}
        self._below_source: dict[str, list[Picture]] = defaultdict(list)
        self._claims: dict[int, str] = {}

    def __bool__(self) -> bool:
        return bool(self._paths)

    def files(self, path: str) -> list[Picture]:
        """Those whose path ends with this one."""
        parts = path.count("/") + 1
        if parts not in self._files:
            self._files[parts] = _by_ending(self._paths, parts)
        return self._files[parts].get(path, [])

    def folders(self, path: str) -> list[Picture]:
        parts = path.count("/") + 1
        if parts not in self._folders:
            folders = ((name.rpartition("/")[0], picture) for name, picture in self._paths)
            self._folders[parts] = _by_ending(folders, parts)
        return self._folders[parts].get(path, [])

    def moved(self, path: str) -> list[Picture]:
        """The one file whose whole path, below the imported folder, this one ends with."""
        if not self._below_source:
            for name, picture in self._paths:
                for ending in {name, name.partition("/")[2] or name}:
                    self._below_source[ending].append(picture)
        ending = path
        while ending := ending.partition("/")[2]:
            if found := self._below_source.get(ending):
                if len(set(found)) > 1:
                    break
                if self._claims.setdefault(found[0].id, path) != path:
                    raise AmbiguousError(
                        "Its path and another row's end alike, and the library knows too little "
                        "of that image's path to tell which is meant. Join by another column."
                    )
                return found[:1]
        return []


def _by_ending(paths: Iterable[tuple[str, Picture]], parts: int) -> dict[str, list[Picture]]:
    index = defaultdict(list)
    for path, picture in paths:
        pieces = path.rsplit("/", parts)
        if len(pieces) >= parts:
            index["/".join(pieces[-parts:])].append(picture)
    return index
