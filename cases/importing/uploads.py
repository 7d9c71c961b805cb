"""Files from a browser, which arrive in pieces and wait in staging under neutral names."""

import errno
import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.http import UnreadablePostError

from cases.imaging.limits import MAX_FILE_BYTES
from cases.importing.actions import require_editable, save_link
from cases.importing.files import is_zip, split_path
from cases.models import Import, Link
from readerstudy import handover
from readerstudy.accounts.actors import Actor
from readerstudy.errors import RefusedError

MAX_ZIP_BYTES = 20 * 10**9
MAX_NAME = 1000
# Left free for the database: a full disk would stop the readers.
RESERVE_BYTES = 10**9
DISK_FULL = "The server's disk is nearly full. Ask an administrator to free space."


@dataclass(frozen=True)
class Upload:
    name: str
    size: int
    # The sender's own mark of the content: uncompressed images often share name and size.
    stamp: str


def checked_name(name: str) -> str:
    name = "/".join(split_path(name))
    if not 0 < len(name) <= MAX_NAME:
        raise RefusedError(f"A file needs a name of {MAX_NAME:,} characters at most.")
    return name


def add_piece(
    *, run: Import, upload: Upload, offset: int, read: Callable[[int], bytes], by: Actor
) -> int:
    """Keep the bytes that `read` gives, and say how many of the file's have now arrived.

    An empty piece only asks. The import's start is what the trail records.
    """
    require_editable(run, by)
    name = checked_name(upload.name)
    limit = MAX_ZIP_BYTES if is_zip(name) else MAX_FILE_BYTES
    if upload.size > limit:
        raise RefusedError(f"It is over the limit of {limit // 10**6:,} MB.")
    key = run.collection.pseudonym("upload", name, str(upload.size), upload.stamp)[:32]
    whole = run.links.filter(kind=Link.Kind.UPLOAD, key=key)
    if whole.exists():
        return upload.size
    run.staging.mkdir(mode=0o700, parents=True, exist_ok=True)
    part = run.staging / f"{key}.part"
    try:
        received = _write(part, upload.size, offset, read)
        if received == upload.size:
            _finish(run, part, Link(kind=Link.Kind.UPLOAD, key=key, name=name, size=received), by)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise RefusedError(DISK_FULL) from None
        # Two requests can hold the last piece, if the answer to one was lost.
        if not whole.exists():
            raise
        return upload.size
    return received


def _write(part: Path, size: int, offset: int, read: Callable[[int], bytes]) -> int:
    """A request that its sender gave up on may still be writing. It writes the same bytes to the
    same places, so it does no harm as long as nothing is truncated or appended."""
    part.touch(0o600)
    with part.open("r+b") as file:
        received = file.seek(0, os.SEEK_END)
        if shutil.disk_usage(part.parent).free < size - received + RESERVE_BYTES:
            raise RefusedError(DISK_FULL)
        if offset > received:
            return received
        file.seek(offset)
        # What arrived before a connection broke is kept.
        with suppress(UnreadablePostError):
            while piece := read(2**20):
                if file.tell() + len(piece) > size:
                    raise RefusedError("It is longer than it was said to be. Choose it again.")
                file.write(piece)
        if file.tell() > received:
            file.flush()
            os.fsync(file.fileno())
        return max(received, file.tell())


def _finish(run: Import, part: Path, link: Link, by: Actor) -> None:
    with part.open("rb") as file:
        # All of an image; of a larger zip, the directory with each member's checksum.
        file.seek(max(0, link.size - MAX_FILE_BYTES))
        path = run.staging / hashlib.file_digest(file, "sha256").hexdigest()
    link.path = str(path)
    if not (is_known := handover.exists(path)):
        handover.send(part, to=path)
    with transaction.atomic():
        require_editable(run, by)
        if is_known or path.exists():
            # A copy of a file has another stamp, but under the same name it is the same upload.
            run.links.filter(kind=link.kind, name=link.name, path=link.path).delete()
        part.replace(path)
        save_link(run, link)
    handover.forget_copy(path)
