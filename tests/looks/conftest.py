import pytest
from django.db import connection

from tests.conftest import missing
from tests.looks.inspector import Inspector
from tests.sites import ROOT


@pytest.fixture(scope="session")
def axe():
    if connection.vendor != "sqlite":
        pytest.skip("pages look the same on both databases")
    script = ROOT / "node_modules" / "axe-core" / "axe.min.js"
    return script.read_text() + ";0" if script.exists() else missing("axe-core (run npm ci)")


@pytest.fixture
def inspector(axe, browser, live_server, monkeypatch):
    monkeypatch.setattr("readerstudy.jobs.delivery.send", lambda job: None)
    inspector = Inspector(browser, live_server.url, axe)
    yield inspector
    inspector.page.close()
    # For a test that fails before it comes to these.
    print(inspector.report())
