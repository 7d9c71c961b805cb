"""The files in an import's sources. No name inside a zip ever becomes a path on the server."""

import errno
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path, PurePosixPath

from cases.imaging.errors import ImageError
from cases.imaging.limits import MAX_FILE_BYTES
from cases.imaging.source import Stream, open_stream
from readerstudy import zips

MAX_FILES = 500_000
# Mammograms are mostly air, but their tissue is noisy and hardly shrinks.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 2**28
_DAMAGED_MEMBER = "The zip is damaged at this file. Copy or make it again."

# A table may leave these off a file's name. The first two also stand for each other.
SUFFIXES = (".dcm", ".dicom", ".png", ".tif", ".tiff", ".pgm", ".jpg", ".jpeg")
_IMAGE_SUFFIXES = {*SUFFIXES, ".dic", ".ima"}


@dataclass(frozen=True)
class Source:
    key: str
    path: Path
    # An upload's path on the sender's computer; its own is neutral.
    uploaded_as: str = ""
    # Whether a link that leads out of the folder is refused.
    confined: bool = False


@dataclass(frozen=True, slots=True)
class SourceFile:
    source: str
    path: str
    # Its path as its owner knows it, through any zip. The first `depth` parts lead to the source.
    parts: tuple[str, ...]
    depth: int
    size: int = 0
    # Its place in the zip at `path`.
    member: int | None = None
    given_directly: bool = False
    problem: str = ""

    @property
    def name(self) -> str:
        """From the source's own name down."""
        start = self.depth if self.given_directly else max(self.depth - 1, 0)
        return "/".join(self.parts[start:])

    @property
    def is_named_like_an_image(self) -> bool:
        """Such as a.dcm, a.png, IM0001 or a UID; but not the ._a.dcm that macOS leaves."""
        name = PurePosixPath(self.parts[-1].lower())
        numbered = name.suffix[1:].isdigit() if name.suffix else name.name[-1:].isdigit()
        return not name.name.startswith(".") and (numbered or name.suffix in _IMAGE_SUFFIXES)


def printable(text: str) -> str:
    """Text that a database can hold, whatever bytes a file system or header gave."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "")


def split_path(path: str) -> tuple[str, ...]:
    return tuple(part for part in printable(path).replace("\\", "/").split("/") if part)


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def list_files(source: Source) -> Iterator[SourceFile]:
    parts = split_path(source.uploaded_as or str(source.path))
    if source.path.is_dir():
        yield from _walk(source, source.path, parts, len(parts))
    elif is_zip(parts[-1]):
        yield from _entry(source, source.path, parts, len(parts))
    elif source.uploaded_as:
        yield from _entry(source, source.path, parts, min(len(parts) - 1, 1))
    else:
        for file in _entry(source, source.path, parts, len(parts) - 1):
            yield replace(file, given_directly=True)


def _walk(source: Source, folder: Path, parts: tuple[str, ...], depth: int) -> Iterator[SourceFile]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield SourceFile(source.key, str(folder), parts, depth, problem=_unreadable(error))
        return
    for entry in entries:
        path, below = Path(entry.path), (*parts, printable(entry.name))
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(source, path, below, depth)
        else:
            yield from _entry(source, path, below, depth)


def _entry(source: Source, path: Path, parts: tuple[str, ...], depth: int) -> Iterator[SourceFile]:
    file = SourceFile(source.key, str(path), parts, depth)
    try:
        size = path.stat().st_size
    except OSError as error:
        yield replace(file, problem=_unreadable(error))
        return
    if source.confined and not path.resolve().is_relative_to(source.path):
        yield replace(file, problem="It is a link that leads out of the folder. Copy the file in.")
    elif not path.is_file():
        problem = "It is a link to a folder, or not an ordinary file. Import what it leads to."
        yield replace(file, problem=problem)
    elif is_zip(parts[-1]) and not parts[-1].startswith("._"):
        yield from _members(file, size)
    else:
        yield replace(file, size=size)


def _members(archive: SourceFile, size: int) -> Iterator[SourceFile]:
    try:
        with zipfile.ZipFile(archive.path) as opened:
            members = opened.infolist()
    except (OSError, *zips.DAMAGE):
        yield replace(archive, problem="The zip is damaged or cut short. Copy or make it again.")
        return
    if sum(member.file_size for member in members) > FREE_EXPANSION_BYTES + MAX_EXPANSION * size:
        problem = f"The zip unpacks to over {MAX_EXPANSION} times its size. Import it as a folder."
        yield replace(archive, problem=problem)
        return
    if not members:
        yield replace(archive, problem="The zip is empty or damaged. Copy or make it again.")
    for index, member in enumerate(members):
        if member.filename.endswith(("/", "\\")) and not member.file_size:
            continue
        parts = (*archive.parts, *split_path(member.filename))
        file = replace(archive, parts=parts, member=index)
        if member.flag_bits & 1:
            yield replace(file, problem="The zip has a password. Unpack it, and import the folder.")
        elif member.compress_type not in zips.BOUNDED_METHODS:
            yield replace(
                file, problem="The zip uses a method other than deflate. Unpack it first."
            )
        elif is_zip(member.filename) and not parts[-1].startswith("._"):
            yield replace(file, problem="It is a zip within a zip. Unpack the outer one first.")
        elif member.file_size > MAX_FILE_BYTES:
            problem = f"It unpacks to over {MAX_FILE_BYTES // 10**6} MB, the limit for one image."
            yield replace(file, problem=problem)
        else:
            yield replace(file, size=member.file_size)


def _unreadable(error: OSError) -> str:
    return f"It cannot be read: {error.strerror or 'the system gave no cause'}."


@lru_cache(maxsize=2)
def _archive(path: str, version: int) -> zipfile.ZipFile:
    """Kept open, since reading a large zip's directory takes longer than reading an image."""
    return zipfile.ZipFile(path)


@contextmanager
def opened(file: SourceFile, *, whole: bool) -> Iterator[Stream]:
    """A zip's member is never unpacked to disk, where a killed import would leave it. It is read
    `whole` into memory, which checks its checksum, or else only as far as the caller reads."""
    if file.member is None:
        with open_stream(file.path) as stream:
            yield stream
        return
    try:
        archive = _archive(file.path, Path(file.path).stat().st_mtime_ns)
        with archive.open(archive.infolist()[file.member]) as member:
            yield Stream(BytesIO(member.read(file.size)) if whole else member, file.size)
    except OSError as error:
        # That is a place before the zip's start.
        cause = _DAMAGED_MEMBER if error.errno == errno.EINVAL else _unreadable(error)
        raise ImageError(cause) from None
    except zips.DAMAGE:
        raise ImageError(_DAMAGED_MEMBER) from None
