"""A small site with a library and a locked study, made alike in every run."""

import datetime as dt
import itertools
import os
import random
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.fuzz.harness import RefusalError, WrongError
from readerstudy.backup.making import make_backup
from readerstudy.commands import prepare_database
from readerstudy.jobs import pool
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job

# The tests' makers have no types.
cast: Any = import_module("tests.cast")
importing: Any = import_module("tests.cases.importing")
library: Any = import_module("tests.scoring.imported.conftest")
studies: Any = import_module("tests.analysis.studies")

_START = dt.datetime(2025, 1, 1, tzinfo=dt.UTC).timestamp()


@dataclass(frozen=True)
class Site:
    folder: Path
    # Has the women of `library`.
    collection: Any
    archive: dict[str, bytes]
    backup: bytes

    def reset(self, stage: str = "filled") -> None:
        """Put the data folder back as it was when "empty" or "filled"."""
        connection.close()
        shutil.rmtree(settings.HOME)
        shutil.copytree(self.folder / stage, settings.HOME)


@contextmanager
def _without_chance() -> Iterator[None]:
    """Keys and times go into archives and backups, and a mutant is replayed from its number."""
    ticks, chance = itertools.count(), random.Random(0)

    class Clock(dt.datetime):
        @classmethod
        def now(cls, tz: dt.tzinfo | None = None) -> Any:
            return dt.datetime.fromtimestamp(_START + next(ticks), tz)

    with (
        patch.object(os, "urandom", chance.randbytes),
        patch.object(random, "_urandom", chance.randbytes),
        patch.object(timezone, "datetime", Clock),
        patch("time.time", lambda: _START),
        # These would look at the clock as often as the machine's speed has it.
        patch("readerstudy.jobs.runner.HEARTBEAT_SECONDS", 10**6),
        patch("readerstudy.jobs.claim.Claim.progress"),
    ):
        yield


@cache
def site(folder: Path) -> Site:
    # Files are read where the harness watches, and not by the importer's own children.
    patch.object(pool, "Children", importing.Threads).start()
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.SECRET_KEY = "simulated"
    (settings.HOME / "secret-key").write_text(settings.SECRET_KEY)
    with _without_chance(), run_by_caller():
        prepare_database()
        connection.close()
        shutil.copytree(settings.HOME, folder / "empty")
        cora, rita, ravi = cast.person("cora", "coordinator"), *map(cast.person, ("rita", "ravi"))
        trial = cast.create_collection(name="Trial", by=cora)
        for outcome in ("normal", "cancer") * 2:
            cast.add_exam(cast.add_woman(trial), outcome, views=cast.FOUR_VIEWS[:1], files=True)
        study = cast.opened_study(trial, cora, [rita, ravi], design="sequential", threshold=0.5)
        for reader in (rita, ravi):
            studies.read_well(study, reader)
        cast.lock(study, cora)
        backup = make_backup(out=folder / "seed.backup", by=cast.CONSOLE).path.read_bytes()
        archive = studies.exported(study)
        collection = cast.create_collection(name="Screening", by=cora)
        importing.imported(collection, library.write_archive(folder))
    connection.close()
    shutil.copytree(settings.HOME, folder / "filled")
    return Site(folder, collection, archive, backup)


@contextmanager
def undone() -> Iterator[None]:
    with run_by_caller(), transaction.atomic():
        yield
        transaction.set_rollback(True)


def work(job: Job) -> None:
    """Run a job, which may refuse but must not fail in any other way."""
    raised: list[BaseException | None] = []
    with patch("readerstudy.jobs.runner.logger") as logger:
        logger.error.side_effect = lambda *_, **__: raised.append(sys.exception())
        run_job(job.pk)
    if raised:
        raise raised[0] or WrongError("The job logged an error.")
    job.refresh_from_db()
    if job.state != Job.State.DONE:
        raise RefusalError(job.error)
