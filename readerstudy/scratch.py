"""Temporary folders that a killed process does not leave for good. They hold images or truth."""

import os
import shutil
import socket
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextmanager
def scratch_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """A new folder. Those that dead processes left for the same purpose are deleted first."""
    parent = parent or Path(tempfile.gettempdir())
    # On a shared disk, one host may not see another's locks.
    prefix = f"{purpose}-{zlib.crc32(socket.gethostname().encode()):08x}-"
    for other in parent.glob(f"{prefix}*"):
        # An empty one may be so new that its owner has yet to lock it.
        with suppress(OSError):
            if any(other.iterdir()):
                with _locked(other):
                    shutil.rmtree(other)
    made = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    with ExitStack() as lock, made as name:
        with suppress(OSError):
            lock.enter_context(_locked(Path(name)))
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A lock ends with its process. OSError if it is taken, and always on Windows."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        if sys.platform != "win32":
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
