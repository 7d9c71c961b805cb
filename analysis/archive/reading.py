"""Opens an archive that may be damaged, or may be no archive at all."""

import hashlib
import json
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from analysis.archive.contents import FORMAT, MANIFEST
from analysis.sealed import Values
from readerstudy import zips

# Over half a million reads.
MAX_BYTES = 4 * 2**30
MAX_FILES = 1000


class ArchiveError(ValueError):
    """The file cannot be checked at all. The message is one line, fit to show to a user."""


class Archive(NamedTuple):
    manifest: Values
    # The SHA-256 of each other file, as it is.
    hashes: dict[str, str]
    path: Path

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(self.path) as zipped, zipped.open(name) as file:
            yield file

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()


def read_archive(path: Path) -> Archive:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        file = path.open("rb")
    except OSError as error:
        raise ArchiveError(f"{path} cannot be opened: {error.strerror}.") from None
    try:
        with file, zipfile.ZipFile(file) as zipped:
            hashes = _hashes(path, zipped)
            stated = zipped.read(MANIFEST)
    except ArchiveError:
        raise
    except (OSError, *zips.DAMAGE):
        raise ArchiveError(
            f"{path} is not a study archive: it is no zip file, is damaged or has a password."
        ) from None
    try:
        manifest = json.loads(stated)
        version, _ = manifest["format"], manifest["files"].keys()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ArchiveError(f"{path} is not a study archive: its {MANIFEST} is not one's.") from None
    if version != FORMAT or type(version) is not int:
        raise ArchiveError(
            f"{path} is in a format that this version does not know. Upgrade readerstudy."
        )
    return Archive(manifest, hashes, path)


def _hashes(path: Path, zipped: zipfile.ZipFile) -> dict[str, str]:
    members = [one for one in zipped.infolist() if one.file_size or not one.filename.endswith("/")]
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise _too_large(path)
    names = Counter(member.filename for member in members)
    if MANIFEST not in names:
        raise ArchiveError(f"{path} is not a study archive: it has no {MANIFEST} at its top.")
    if len(names) < len(members):
        # Programs disagree on which of the two they unpack.
        raise ArchiveError(f"{path} was altered: it holds {names.most_common(1)[0][0]} twice.")
    hashes = {}
    for member in members:
        if member.compress_type not in zips.BOUNDED_METHODS:
            raise ArchiveError(f"{path} was packed again by another method. Use the original.")
        digest = hashlib.sha256()
        with zipped.open(member) as file:
            while piece := file.read(2**20):
                digest.update(piece)
        hashes[member.filename] = digest.hexdigest()
    del hashes[MANIFEST]
    return hashes


def _too_large(path: Path) -> ArchiveError:
    return ArchiveError(
        f"{path} is past the limit of {MAX_BYTES // 2**20:,} MB unpacked, or {MAX_FILES:,} files."
    )
