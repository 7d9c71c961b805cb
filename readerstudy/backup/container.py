"""The backup file: a tar whose last member lists the hashes of all the others.

Nothing is kept in memory for each member: a site may have a million images.
"""

import hashlib
import io
import json
import os
import re
import sqlite3
import tarfile
import tempfile
import time
from collections.abc import Iterator
from typing import IO, Any

from readerstudy.backup.contents import SECRET_KEY
from readerstudy.errors import MALFORMED, RefusedError

FORMAT = 1
LABEL, CONTENTS, SUMS = "backup.json", "contents.json", "SHA256SUMS"
# No part starts with a dot, so no name can lead out of a folder.
_PART = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_NAME = re.compile(rf"(keys|tables|files)(/{_PART})+|{LABEL}|{CONTENTS}")
_MAX_LABEL_BYTES = 10_000
_CHUNK = 1 << 20


class DamagedBackupError(RefusedError):
    code = "damaged_backup"

    def __init__(self, cause: str) -> None:
        super().__init__(f"The backup is damaged: {cause}. Nothing was restored. Use another copy.")


def scratch_database(schema: str) -> sqlite3.Connection:
    """For lists that grow with the site: SQLite spills it to a file with no name."""
    database = sqlite3.connect("")
    database.execute(schema)
    return database


class _Members:
    """Each member's place and hash, in the order of the file."""

    def __init__(self) -> None:
        self._rows = scratch_database("CREATE TABLE members (name UNIQUE, start, size, sha256)")

    def note(self, name: str, start: int, size: int, sha256: str) -> None:
        self._rows.execute("INSERT INTO members VALUES (?, ?, ?, ?)", (name, start, size, sha256))

    def rehash(self, name: str, sha256: str) -> None:
        self._rows.execute("UPDATE members SET sha256 = ? WHERE name = ?", (sha256, name))

    def place(self, name: str) -> tuple[int, int] | None:
        found = self._rows.execute("SELECT start, size FROM members WHERE name = ?", (name,))
        return next(found, None)

    def below(self, folder: str) -> Iterator[str]:
        query = "SELECT name FROM members WHERE name GLOB ? ORDER BY name"
        return (name for (name,) in self._rows.execute(query, (f"{folder}/*",)))

    def sums(self) -> Iterator[tuple[str, bytes]]:
        """Each name with its line, as `sha256sum` writes it."""
        for name, sha256 in self._rows.execute("SELECT name, sha256 FROM members ORDER BY rowid"):
            yield name, f"{sha256}  {name}\n".encode()

    def close(self) -> None:
        self._rows.close()


class Writer:
    def __init__(self, file: IO[bytes], label: dict[str, Any]) -> None:
        self._file, self._members, self._time = file, _Members(), int(time.time())
        self.add_json(LABEL, {"format": FORMAT, **label})

    def add(self, name: str, source: IO[bytes], size: int) -> str:
        """Returns the hash of what was written."""
        assert _NAME.fullmatch(name), f"a restore would refuse the name {name}"
        start, sha256 = self._write(name, source, size)
        self._members.note(name, start, size, sha256)
        return sha256

    def add_bytes(self, name: str, content: bytes) -> str:
        return self.add(name, io.BytesIO(content), len(content))

    def add_json(self, name: str, value: Any) -> None:
        self.add_bytes(name, json.dumps(value, indent=1).encode())

    def blank(self, name: str) -> None:
        """Overwrite a member with zeros."""
        start, size = self._members.place(name) or (0, 0)
        digest = hashlib.sha256()
        self._file.seek(start)
        for done in range(0, size, _CHUNK):
            zeros = bytes(min(_CHUNK, size - done))
            self._file.write(zeros)
            digest.update(zeros)
        self._file.seek(0, os.SEEK_END)
        self._members.rehash(name, digest.hexdigest())

    def finish(self) -> str:
        """Returns the backup's fingerprint, which is the hash of its list of hashes."""
        with tempfile.TemporaryFile() as sums:
            sums.writelines(line for _, line in self._members.sums())
            size = sums.tell()
            sums.seek(0)
            _, fingerprint = self._write(SUMS, sums, size)
        self._file.write(bytes(2 * tarfile.BLOCKSIZE))  # the end of a tar
        return fingerprint

    def close(self) -> None:
        self._members.close()

    def _write(self, name: str, source: IO[bytes], size: int) -> tuple[int, str]:
        header = tarfile.TarInfo(name)
        header.size, header.mode, header.mtime = size, 0o600, self._time
        self._file.write(header.tobuf())
        start, digest = self._file.tell(), hashlib.sha256()
        while chunk := source.read(_CHUNK):
            self._file.write(chunk)
            digest.update(chunk)
        if self._file.tell() != start + size:
            raise RefusedError(f"{name} changed while it was copied. No backup was made.")
        self._file.write(bytes(-size % tarfile.BLOCKSIZE))
        return start, digest.hexdigest()


def label_of(file: IO[bytes]) -> dict[str, Any] | None:
    """The first member of a backup, unchecked; None for any other file."""
    try:
        first = tarfile.TarInfo.frombuf(file.read(tarfile.BLOCKSIZE), "utf-8", "replace")
        if first.name != LABEL or not 0 < first.size <= _MAX_LABEL_BYTES:
            return None
        label = json.loads(file.read(first.size))
    except (tarfile.TarError, ValueError, RecursionError):
        return None
    return label if isinstance(label, dict) and "format" in label else None


class _Header(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It would read an extended header of any stated size."""
        is_extended = self.type == tarfile.XHDTYPE and self.size <= _MAX_LABEL_BYTES
        if self.size < 0 or not (self.type == tarfile.REGTYPE or is_extended):
            raise DamagedBackupError(f"{self.name!a} is not a plain file")
        return super()._proc_member(tar)  # type: ignore[misc]


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        if (label := label_of(file)) is None:
            raise RefusedError("That file is not a backup, or its start is damaged.")
        if label["format"] != FORMAT:
            raise RefusedError("The backup has the format of a later version. Upgrade readerstudy.")
        self.label, self._file, self._members = label, file, _Members()

    def check(self) -> str:
        """Hold every member against its hash, before any is opened. Returns the fingerprint."""
        length = self._file.seek(0, os.SEEK_END)
        self._file.seek(0)
        try:
            self._tar = tarfile.TarFile(fileobj=self._file, tarinfo=_Header)
            while member := self._tar.next():
                self._tar.members.clear()  # type: ignore[attr-defined]
                if member.issparse():
                    raise DamagedBackupError(f"{member.name!a} is not a plain file")
                if not 0 <= member.size <= length - member.offset_data:
                    break
                if member.name == SUMS:
                    if length < self._tar.offset + 2 * tarfile.BLOCKSIZE:
                        break
                    self._compare(member)
                    return self._hash(member)
                if not _NAME.fullmatch(member.name) or member.name in self:
                    raise DamagedBackupError(f"{member.name!a} has no place in it")
                self._members.note(member.name, member.offset_data, member.size, self._hash(member))
        except (tarfile.TarError, ValueError, RecursionError):
            pass
        raise DamagedBackupError("it is cut short, or its list of members is broken")

    def contents(self) -> dict[str, Any]:
        """What `making` says of the tables and files, once all that a restore uses has its type."""
        try:
            contents: dict[str, Any] = json.load(self.open(CONTENTS))
            migrations = [part for app, name in contents["migrations"] for part in (app, name)]
            texts = (contents["time"], self.label["software"], *contents["withdrawn"], *migrations)
            key = self.open(f"keys/{SECRET_KEY}").read().decode()
            if key and all(text.isprintable() for text in (*texts, *contents["tables"].keys())):
                return contents
        except MALFORMED:
            pass
        raise DamagedBackupError(f"{LABEL}, {CONTENTS} or the key cannot be read")

    def __contains__(self, name: str) -> bool:
        return self._members.place(name) is not None

    def below(self, folder: str) -> Iterator[str]:
        return self._members.below(folder)

    def open(self, name: str) -> IO[bytes]:
        if (place := self._members.place(name)) is None:
            raise DamagedBackupError(f"it lacks {name}")
        member = tarfile.TarInfo(name)
        member.offset_data, member.size = place
        return self._content(member)

    def close(self) -> None:
        self._members.close()

    def _content(self, member: tarfile.TarInfo) -> IO[bytes]:
        content = self._tar.extractfile(member)
        assert content
        return content

    def _hash(self, member: tarfile.TarInfo) -> str:
        content, digest = self._content(member), hashlib.sha256()
        while chunk := content.read(_CHUNK):
            digest.update(chunk)
        return digest.hexdigest()

    def _compare(self, sums: tarfile.TarInfo) -> None:
        stated = self._content(sums)
        for name, line in self._members.sums():
            if stated.read(len(line)) != line:
                raise DamagedBackupError(f"{name} does not match its hash")
        if stated.read(1):
            raise DamagedBackupError("a member was removed")
