"""Logs that hold no patient data and no secret link.

An error's text or a library's message may quote any value that it met, and an address may hold a
token. So each record is cut down as it is made, whichever handler then writes it.
"""

import logging
import logging.config
import threading
import traceback
from typing import Any

from django.db import OperationalError
from django.urls import Resolver404, resolve

from readerstudy.outages import causes

# Whose messages are about the site's own parts. Ours name jobs by number, and nothing else.
_WHOLE = (
    *("analysis", "cases", "demo", "readerstudy", "scoring", "studies", "viewer"),
    *("celery.worker", "kombu", "django.security.DisallowedHost"),
)


def configure(config: dict[str, Any]) -> None:
    logging.config.dictConfig(config)
    logging.setLogRecordFactory(_record)
    # Both would otherwise go straight to the standard error.
    logging.captureWarnings(True)
    threading.excepthook = _thread_ended


def _record(*args: Any, **kwargs: Any) -> logging.LogRecord:
    record = logging.LogRecord(*args, **kwargs)
    if record.name:
        record.msg, record.args = _message(record), ()
    if record.exc_info and (error := record.exc_info[1]):
        record.exc_info, record.exc_text = None, _place_of(error)
    return record


def _message(record: logging.LogRecord) -> str:
    match record.name, record.args:
        case "django.request", (str(status), str(path)):
            return f"{status}: {_route(path)}"
        case "gunicorn.error", _ if "request" not in str(record.msg):
            return record.getMessage()
        case "py.warnings", _:
            # "file:line: Category: text"
            return ": ".join(record.getMessage().split(": ", 2)[:2])
    if f"{record.name}.".startswith(tuple(f"{name}." for name in _WHOLE)):
        return record.getMessage()
    # A template is the library's own words. A message without arguments may have been filled in.
    return f"{record.msg if record.args else 'A message'} ({record.pathname}:{record.lineno})"


def _route(path: str) -> str:
    try:
        return f"/{resolve(path).route}"
    except Resolver404:
        return "a health check" if path.startswith("/health/") else "an unknown address"


def _place_of(error: BaseException) -> str:
    """The traceback of an error and of those behind it, without their texts."""
    return "\n".join(
        f"Traceback:\n{''.join(traceback.format_tb(each.__traceback__))}{_name_of(each)}"
        for each in reversed(list(causes(error)))
    )


def _name_of(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        return f"{name}: {error.strerror}"
    if isinstance(error, OperationalError):
        # It tells of a connection, a lock or a disk. Later lines may quote the statement.
        first_line, *_ = str(error).split("\n")
        return f"{name}: {first_line}"
    return name


def _thread_ended(ended: threading.ExceptHookArgs) -> None:
    if not isinstance(ended.exc_value, SystemExit):
        logging.getLogger(__name__).error("A thread ended on an error.", exc_info=ended.exc_value)
