"""File storage that never leaves half a file."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from django.core.files import File
from django.core.files.storage import FileSystemStorage

Item = TypeVar("Item")
Result = TypeVar("Result")

AT_ONCE = 8


class DurableStorage(FileSystemStorage):
    """Saves to a temporary file, syncs and renames. Saving under a used name replaces the file."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: "File[bytes]") -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(
            dir=path.parent, prefix=f"{path.name[:100]}.", suffix=".part"
        )
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(content.chunks(1 << 20))
                file.flush()
                os.fsync(file.fileno())
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        sync_folder(path.parent)
        return name

    def traces(self, prefix: str) -> list[str]:
        """The names that begin so, on one level. A folder's ends in a slash."""
        folder, slash, start = prefix.rpartition("/")
        try:
            folders, files = self.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return []
        names = [*(f"{name}/" for name in folders), *files]
        return sorted(folder + slash + name for name in names if name.startswith(start))


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """`map`, a few items ahead on threads, for work that waits for a disk or a bucket."""
    with ThreadPoolExecutor(AT_ONCE) as threads:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(threads.submit(work, item))
            if len(waiting) > AT_ONCE:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def sync_folder(folder: Path) -> None:
    """Make the rename itself survive a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
