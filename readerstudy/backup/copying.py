"""Copies the stored files of a site that is in use."""

from collections.abc import Iterator

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage

from readerstudy.backup.container import Writer, scratch_database
from readerstudy.backup.contents import cited_files
from readerstudy.storage import side_by_side

# A file's row, name, hash, and content if the rows give it.
Listed = tuple[int, str, str, bytes | None]


class Copier:
    """A file's fate is NULL until it is tried, then 'copied', 'altered' or 'missing'."""

    def __init__(self, backup: Writer) -> None:
        self._backup, self._listing = backup, 0
        self._files = scratch_database(
            "CREATE TABLE files (name UNIQUE, sha256, content, listing, fate)"
        )

    def list_cited(self) -> None:
        """Note the files that the database cites now."""
        self._listing += 1
        self._files.executemany(
            "INSERT INTO files VALUES (?, ?, ?, ?, NULL) "
            "ON CONFLICT (name) DO UPDATE SET listing = excluded.listing",
            ((file.name, file.sha256, file.content, self._listing) for file in cited_files()),
        )

    def copy_new(self) -> bool:
        """Copy the listed files that were not tried before. Says whether all of them were there."""
        all_there = True
        untried = "SELECT rowid, name, sha256, content FROM files WHERE fate IS NULL"
        for (row, name, sha256, _), file in side_by_side(_open, self._files.execute(untried)):
            found = None if file is None else self._copy(name, file)
            fate = "missing" if not found else "copied" if found == sha256 else "altered"
            self._files.execute("UPDATE files SET fate = ? WHERE rowid = ?", (fate, row))
            all_there &= bool(found)
        return all_there

    def withdraw_uncited(self) -> list[str]:
        """Blank what was copied but has been purged since, such as an image that was masked."""
        query = "SELECT name FROM files WHERE listing < ? AND fate != 'missing'"
        names = [name for (name,) in self._files.execute(query, (self._listing,))]
        for name in names:
            self._backup.blank(f"files/{name}")
        return names

    def with_fate(self, fate: str) -> Iterator[str]:
        query = "SELECT name FROM files WHERE listing = ? AND fate = ?"
        return (name for (name,) in self._files.execute(query, (self._listing, fate)))

    def close(self) -> None:
        self._files.close()

    def _copy(self, name: str, file: "File[bytes]") -> str:
        with file:
            return self._backup.add(f"files/{name}", file, file.size)


def _open(listed: Listed) -> "tuple[Listed, File[bytes] | None]":
    _, name, _, content = listed
    try:
        return listed, default_storage.open(name) if content is None else ContentFile(content)
    except FileNotFoundError:
        return listed, None
