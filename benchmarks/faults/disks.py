"""Disks of the benchmark's own, in memory, which no other process can see."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.processes import program

# Only what is written takes memory. Uploads need a gigabyte to spare.
ROOMY_BYTES = 4 * 2**30
_MARK = "BENCHMARK_HAS_OWN_MOUNTS"


def isolate_mounts() -> None:
    """Start this command again in a mount namespace. Its mounts end with it."""
    if _MARK not in os.environ:
        unshare = program("unshare", "util-linux")
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        command = [unshare, "--mount", *as_root, sys.executable, *sys.orig_argv[1:]]
        os.execve(unshare, command, os.environ | {_MARK: "1"})


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder, self._filler = folder, folder / "filler"

    def fill(self) -> None:
        """Shrink it to little more than it holds, and write a file that takes the rest."""
        self._resize(shutil.disk_usage(self.folder).used + 32 * 2**20)
        self.keep_full()

    def keep_full(self) -> None:
        """Take what was freed meanwhile."""
        with suppress(OSError), self._filler.open("ab", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass

    def free(self) -> None:
        self._filler.unlink()
        self._resize(ROOMY_BYTES)

    def _resize(self, size: int) -> None:
        _mount("-o", f"remount,size={size}", self.folder)


@contextmanager
def own_disk(folder: Path) -> Iterator[Disk]:
    folder.mkdir(parents=True)
    _mount("-t", "tmpfs", "-o", f"size={ROOMY_BYTES},mode=700", "tmpfs", folder)
    try:
        yield Disk(folder)
    finally:
        subprocess.run([program("umount", "mount"), "--lazy", folder], check=True)


def _mount(*arguments: str | Path) -> None:
    subprocess.run([program("mount", "mount"), "--no-mtab", *arguments], check=True)
