"""Outages, at a test's word."""

import errno
from contextlib import contextmanager

import psycopg
import pytest
from django.db import OperationalError, connection
from django.db.backends.utils import CursorWrapper

from readerstudy import outages


def no_space():
    return OSError(errno.ENOSPC, "No space left on device", "Jane_Doe.dcm")


def database_error(cause):
    """As Django passes a driver's error on."""
    error = OperationalError(*cause.args)
    error.__cause__ = cause
    return error


def gone():
    return database_error(psycopg.OperationalError("server closed the connection unexpectedly"))


@contextmanager
def no_room():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outages, "ROOM_BYTES", 10**20)
        yield


@contextmanager
def database_away():
    """For every thread, and so for a live server too."""

    def fail(*_):
        raise gone()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CursorWrapper, "_execute", fail)
        yield


@contextmanager
def database_full(table=""):
    """Writes fail, to this table or to any."""

    def refuse(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE")) and table in sql:
            raise database_error(psycopg.errors.DiskFull("could not extend file"))
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse):
        yield
