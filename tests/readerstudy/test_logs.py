import errno
import logging
import subprocess
import sys

import pytest
from django.db import OperationalError
from django.test import Client

from readerstudy.accounts import invitations
from tests.sites import ROOT

# Not written out where it is used, since a traceback shows the lines of the source.
NAME = "Zebra_Jane"


def test_a_failed_page_logs_its_route_and_place_but_not_its_link_or_values(db, caplog, monkeypatch):
    def fail(*args, **kwargs):
        try:
            raise KeyError(NAME)
        except KeyError as error:
            raise ValueError(NAME) from error

    monkeypatch.setattr(invitations, "find_invitation", fail)
    answer = Client(raise_request_exception=False).get(f"/invitation/{NAME}/?patient={NAME}")
    assert answer.status_code == 500
    assert "Internal Server Error: /invitation/<slug:token>/" in caplog.text
    assert caplog.text.index("\nKeyError\n") < caplog.text.index("\nValueError")
    assert "in accept" in caplog.text
    assert NAME not in caplog.text


@pytest.mark.parametrize(
    ("error", "kept"),
    [
        (
            OSError(errno.ENOSPC, "No space left on device", NAME),
            "OSError: No space left on device",
        ),
        (OperationalError(f"database is locked\nDETAIL: {NAME}"), "database is locked"),
        (OSError(NAME), "OSError"),
        (ExceptionGroup(NAME, [ValueError(NAME)]), "ExceptionGroup"),
    ],
)
def test_an_error_keeps_only_words_that_cannot_quote_data(caplog, error, kept):
    logging.getLogger("readerstudy.jobs").error("Job %s failed.", 7, exc_info=error)
    assert "Job 7 failed." in caplog.text
    assert kept in caplog.text
    assert NAME not in caplog.text


@pytest.mark.parametrize(
    ("logger", "message", "arguments", "kept"),
    [
        ("celery.app.trace", "Task raised %(exc)s", ({"exc": NAME},), "Task raised %(exc)s"),
        ("gunicorn.error", "Error handling request %s", (NAME,), "Error handling request"),
        ("gunicorn.error", "Worker %s was killed", (12,), "Worker 12 was killed"),
        ("PIL.Image", f"Cannot read {NAME}", (), "test_logs.py:"),
        ("casesque", f"Cannot read {NAME}", (), "test_logs.py:"),
    ],
)
def test_a_library_cannot_quote_what_it_met(caplog, logger, message, arguments, kept, monkeypatch):
    monkeypatch.setattr(logging.getLogger(logger), "propagate", True)
    logging.getLogger(logger).error(message, *arguments)
    assert kept in caplog.text
    assert NAME not in caplog.text


def test_warnings_and_dying_threads_are_cut_down_too(site):
    program = (
        "import django, sys, threading, warnings; django.setup();"
        "warnings.warn(sys.argv[1], RuntimeWarning);"
        "threading.Thread(target=int, args=sys.argv[1:]).start()"
    )
    env = site.env | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}
    command = [sys.executable, "-c", program, NAME]
    said = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True).stderr
    assert "RuntimeWarning" in said
    assert "ValueError" in said
    assert NAME not in said
