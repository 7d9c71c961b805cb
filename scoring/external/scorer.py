"""A scorer that is any program: a folder of images goes in, and tables of scores come out.

The folders' layout is a promise to users, and docs/external-scorers.md describes it.
"""

import errno
import hashlib
import json
import os
import shutil
import site
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from readerstudy.scratch import scratch_folder
from readerstudy.tables import TableError
from scoring.contract import (
    CaseInput,
    Identity,
    Result,
    ScorerError,
)
from scoring.external.answers import read_results
from scoring.external.handover import write_batch
from scoring.external.process import run_command

# All that a command inherits. The server's own environment holds its database and keys.
_INHERITED = ("PATH", "LANG", "LC_ALL", "SYSTEMROOT", "CUDA_VISIBLE_DEVICES")
_LARGE_BYTES = 32 * 1024 * 1024
_SPARE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class ExternalScorer:
    """A command as the server's settings declare it."""

    name: str
    version: str
    # The program and its arguments, in which {input} and {output} stand for the two folders.
    command: Sequence[str]
    image_format: Literal["dicom", "png"] = "dicom"
    # For one batch.
    time_limit_seconds: float = 3600
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Files that decide the scores and that the command does not name, such as weights.
    files: Sequence[Path | str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.command, str) or not all(isinstance(p, str) for p in self.command):
            raise ValueError(f"{self.name}: give the command as a list of strings; no shell runs.")
        for folder in ("{input}", "{output}"):
            if not any(folder in part for part in self.command):
                raise ValueError(f"{self.name}: the command must contain {folder}.")
        if self.image_format not in ("dicom", "png"):
            raise ValueError(f'{self.name}: the image format must be "dicom" or "png".')
        if not all(isinstance(text, str) for text in (self.version, *self.environment.values())):
            raise ValueError(f"{self.name}: put the version and each variable in quotation marks.")
        if isinstance(self.files, str):
            raise ValueError(f"{self.name}: give the files as a list of paths.")
        if not self.time_limit_seconds > 0:
            raise ValueError(f"{self.name}: the time limit must be above 0 seconds.")

    @property
    def identity(self) -> Identity:
        """Files count by their content and not their place, so an edited script is a new model."""
        try:
            parts = [
                _hash_file(part) if Path(part).is_absolute() and Path(part).is_file() else part
                for part in self.command
            ]
            files = [_hash_file(path) for path in self.files]
        except OSError as error:
            raise ScorerError(f"{error.filename} cannot be read: {error.strerror}.") from None
        declared = json.dumps([parts, files, self.image_format, sorted(self.environment.items())])
        sha256 = hashlib.sha256(declared.encode()).hexdigest()
        return Identity(self.name, self.version, sha256, {"image format": self.image_format})

    def score(
        self,
        cases: Sequence[CaseInput],
        *,
        cancelled: Callable[[], bool] = lambda: False,
        log: Callable[[str], None] = lambda text: None,
    ) -> list[Result]:
        """Run the command once on all these cases; results come in the cases' order."""
        with scratch_folder("scoring") as scratch:
            source, output, home = (scratch / name for name in ("input", "output", "home"))
            try:
                for folder in (source, output, home):
                    folder.mkdir()
                batch = write_batch(cases, source, self.image_format, cancelled)
            except OSError as error:
                raise ScorerError(
                    f"The images could not be handed over: {error.strerror}. "
                    "Check the image store, and the free space in the temporary folder."
                ) from error
            results: list[Result] = [*batch.failures]
            if batch.cases:
                command = [
                    part.replace("{input}", str(source)).replace("{output}", str(output))
                    for part in self.command
                ]
                environment = {
                    **{name: os.environ[name] for name in _INHERITED if name in os.environ},
                    **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home)),
                    **self.environment,
                }
                limit = self.time_limit_seconds
                run_command(command, environment, home, scratch, limit, cancelled, log)
                _require_room(scratch)
                try:
                    results += read_results(output, batch)
                except TableError as error:
                    raise ScorerError(f"The command's output was refused. {error}") from None
        by_id = {result.case_id: result for result in results}
        return [by_id[case.id] for case in cases]


def _require_room(scratch: Path) -> None:
    """A command may not notice a full disk, and a table that was cut short can read as whole."""
    if shutil.disk_usage(scratch).free < _SPARE_BYTES:
        raise ScorerError(
            "The temporary folder is full, so the command's output may be incomplete."
        ) from OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def example_scorer() -> ExternalScorer:
    """The classical detector that ships as the worked example."""
    script = Path(__file__).resolve().parents[1] / "example_detector.py"
    return ExternalScorer(
        name="Example detector",
        version="1",
        # -P keeps this package's modules off the script's import path.
        command=(sys.executable, "-P", str(script), "{input}", "{output}"),
        image_format="png",
        # HOME moves, and NumPy may have been installed below the real one.
        environment={"PYTHONUSERBASE": site.getuserbase()},
    )


def _hash_file(path: Path | str) -> str:
    """Weights are hashed once, since the identity is asked for at every batch and on pages."""
    facts = Path(path).stat()
    if facts.st_size < _LARGE_BYTES:
        return _hash(path)
    return _remembered_hash(path, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@lru_cache(maxsize=256)
def _remembered_hash(path: Path | str, *_facts: int) -> str:
    return _hash(path)


def _hash(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
