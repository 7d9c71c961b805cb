"""Fixtures for real parts: a browser, a running site, and the public data beside the checkout."""

import os
import random
import shutil
import uuid
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Playwright keeps an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

pytest_plugins = ["tests.cast", "tests.sites", "tests.mail"]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Each test gets the same keys and seeds in every run, and so the same samples and queues.

    Set TEST_SEED to try others.
    """
    from cases.models import library
    from readerstudy import chance
    from tests import cast

    seeded = random.Random(item.nodeid + os.environ.get("TEST_SEED", ""))
    chance.secrets = library.secrets = SimpleNamespace(
        token_hex=lambda n: seeded.randbytes(n).hex()
    )
    cast.restart_serial(seeded.randrange(2**30))


def missing(what):
    """Skip for want of a browser or service, except in CI, which must provide them all."""
    if os.environ.get("READERSTUDY_TEST_STRICT"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing", allow_module_level=True)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public test data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def chromium_path():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or missing(
        "Chromium (put it on PATH, or set CHROMIUM)"
    )


@pytest.fixture(scope="module")
def browser(chromium_path):
    from playwright.sync_api import expect, sync_playwright

    # A slow machine must not fail a test; a wait ends as soon as its condition holds.
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture(scope="session", autouse=True)
def _flush_past_the_triggers():
    """Tests that commit empty the database afterwards, which the triggers would refuse."""
    from django.db import connection

    from tests.tampering import drop_triggers

    flush = type(connection.ops).execute_sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            type(connection.ops),
            "execute_sql_flush",
            lambda ops, statements: (drop_triggers(), flush(ops, statements)),
        )
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_generator_closes_itself():
    """Django's test client has a streamed response close the generator that is closing it.

    Python 3.11 can crash on that when the call is not inlined. A chain has no `close`.
    """
    from django.test import client

    wrap = client.closing_iterator_wrapper
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "closing_iterator_wrapper", lambda *given: chain(wrap(*given)))
        yield


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path_factory):
    """Each test stores images in a folder of its own."""
    location = tmp_path_factory.getbasetemp() / "files" / uuid.uuid4().hex
    default = {**settings.STORAGES["default"], "OPTIONS": {"location": location}}
    settings.STORAGES = {**settings.STORAGES, "default": default}
