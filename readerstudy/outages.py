"""Faults that pass, and are no fault of the work at hand: a full disk, a server that is away.

A request that meets one gets a 503 with its cause, and a job waits.
"""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from django.conf import settings

# Jobs leave this much of the data folder's disk to the readers: weeks of reads.
ROOM_BYTES = 100 * 10**6


@dataclass(frozen=True)
class Outage:
    code: str
    # The cause and the way out.
    words: str


DISK_FULL = Outage("disk_full", "The server's disk is full. An administrator must free some space.")
DATABASE_FULL = Outage(
    "disk_full", "The database's disk is full. An administrator must free some space."
)
DATABASE_AWAY = Outage(
    "database_away",
    "The database does not answer. If that lasts, an administrator must check its server and its "
    "disk.",
)
DATABASE_BUSY = Outage("database_busy", "The database is busy with other work.")
STORAGE_AWAY = Outage(
    "storage_away",
    "The store of images does not answer, or is full. If that lasts, an administrator must "
    "check it.",
)

# By the start of PostgreSQL's SQLSTATE. The first that fits counts.
_POSTGRESQL = {
    "53100": DATABASE_FULL,
    **dict.fromkeys(("40", "53", "55P03"), DATABASE_BUSY),
    **dict.fromkeys(("08", "57P", "58"), DATABASE_AWAY),
}


class OutageError(OSError):
    def __init__(self, outage: Outage) -> None:
        super().__init__(errno.EIO, outage.words)
        self.outage = outage


def outage_of(error: BaseException | None) -> Outage | None:
    """It may lie behind another error: a rollback fails too, or a library raises its own."""
    return next(filter(None, map(_recognise, causes(error))), None)


def has_room() -> bool:
    """In the data folder, whose stored files may have a disk of their own."""
    for folder in (settings.HOME, settings.HOME / "files"):
        with suppress(FileNotFoundError):
            if shutil.disk_usage(folder).free < ROOM_BYTES:
                return False
    return True


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those behind it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _recognise(error: BaseException) -> Outage | None:
    match error:
        case OutageError():
            return error.outage
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return DISK_FULL
        # The server gave no code: it could not be reached, or went in mid-sentence.
        case psycopg.OperationalError(sqlstate=None):
            return DATABASE_AWAY
        case psycopg.OperationalError(sqlstate=str(state)):
            return next((it for start, it in _POSTGRESQL.items() if state.startswith(start)), None)
        case sqlite3.OperationalError(sqlite_errorcode=extended):
            code = extended & 0xFF
            # With no room for its index of the log, SQLite names only the call that failed.
            vague = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
            if code == sqlite3.SQLITE_FULL or (vague and not has_room()):
                return DISK_FULL
            return DATABASE_BUSY if code == sqlite3.SQLITE_BUSY else None
    return None
