"""Files of the data folder that a process on another host needs as real files: uploads, say.

With a bucket, such a file is kept there under its path below the data folder, and each host holds
only copies. Without one, all share the data folder, and there is nothing to send or to fetch.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.files import File

from readerstudy.storage import DurableStorage

if TYPE_CHECKING:
    from readerstudy.s3 import BucketStorage


def _bucket() -> "BucketStorage | None":
    if not settings.S3:
        return None
    from readerstudy.s3 import BucketStorage  # it needs the extra

    return BucketStorage(settings.S3)


def _name(path: Path) -> str:
    return path.relative_to(settings.HOME).as_posix()


def send(file: Path, *, to: Path | None = None) -> None:
    """Let every host fetch it, under its own path or the one that it is about to get."""
    if bucket := _bucket():
        with file.open("rb") as content:
            bucket.save(_name(to or file), File(content))


def forget_copy(path: Path) -> None:
    """Free this host's disk of a file that was sent."""
    if settings.S3:
        path.unlink(missing_ok=True)


def exists(path: Path) -> bool:
    """Where every host finds it."""
    bucket = _bucket()
    return bucket.exists(_name(path)) if bucket else path.exists()


def fetch(path: Path) -> bool:
    """Whether the file is now on this host. What is under its name must never change."""
    if not path.exists() and (bucket := _bucket()):
        home = DurableStorage(location=settings.HOME)
        with suppress(FileNotFoundError), bucket.streaming(_name(path)) as stream:
            home.save(_name(path), stream)
    return path.exists()


def listed(folder: Path, start: str = "") -> set[Path]:
    """What is in a folder here or can be fetched into it, if its name begins with `start`."""
    prefix = f"{_name(folder)}/{start}"
    names = DurableStorage(location=settings.HOME).traces(prefix)
    if bucket := _bucket():
        names += bucket.traces(prefix)
    return {settings.HOME / name for name in names}


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    if bucket := _bucket():
        bucket.delete(_name(path))


def remove_folder(folder: Path) -> None:
    """Here and in the bucket. Other hosts remove their own copies."""
    shutil.rmtree(folder, ignore_errors=True)
    if bucket := _bucket():
        bucket.delete_folder(_name(folder))
