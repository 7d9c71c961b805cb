"""A real site in processes of its own.

With DATABASE_URL and REDIS_URL set it has a database on that server, gunicorn and a separate
Celery worker. Without them it is `readerstudy serve` on SQLite. For the whole stack, with nginx and
servers of its own, see `benchmarks.stack`.
"""

import os
import re
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psycopg
import pytest

from benchmarks.processes import ROOT, free_port, stop
from benchmarks.site import COMMAND


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


class Site:
    def __init__(self, home, **environment):
        self.home, self.port = home, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = home.with_suffix(".log")
        self.processes = {}
        self._cleanup = ExitStack()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("DJANGO_")}
        self.env = inherited | {"READERSTUDY_HOME": str(home), "READERSTUDY_URL": self.url}
        self.env |= environment
        if server := os.environ.get("DATABASE_URL"):
            self.env["DATABASE_URL"] = self._own_database(server)

    def _own_database(self, server):
        name = f"test_site_{uuid.uuid4().hex}"

        def execute(statement):
            with psycopg.connect(server, autocommit=True) as connection:
                connection.execute(statement)

        execute(f"CREATE DATABASE {name}")
        self._cleanup.callback(execute, f"DROP DATABASE {name} WITH (FORCE)")
        return urlsplit(server)._replace(path=f"/{name}").geturl()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.stop(name)
        self._cleanup.close()

    def run(self, *arguments):
        """Run a `readerstudy` command against this site."""
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=600)

    def spawn(self, name, *command):
        with self.log.open("a") as log:
            self.processes[name] = subprocess.Popen(
                command, env=self.env, cwd=ROOT, stdout=log, stderr=log
            )

    def stop(self, name, *, kill=False):
        process = self.processes.pop(name)
        if kill:
            process.kill()  # it alone: its children must end by themselves
        stop(process)

    def start(self):
        if self.env.get("REDIS_URL"):
            with self.log.open("a") as log:
                log.write(self.run("setup").stdout)
            self.start_worker()
            options = ["--bind", f"127.0.0.1:{self.port}", "--workers", "2"]
            self.spawn("web", sys.executable, "-m", "gunicorn", "-c", "deploy/web.py", *options)
        else:
            self.spawn("web", *COMMAND, "serve", "--port", str(self.port))
        wait_for(self._answers)
        return self

    def start_worker(self):
        self.spawn("worker", *COMMAND, "worker")

    def _answers(self):
        assert self.processes["web"].poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(self.url + "/sign-in/", timeout=20):
            return True

    @property
    def founding_link(self):
        return re.findall(r"http://\S+/invitation/\S+", self.log.read_text())[-1]


@pytest.fixture
def site(tmp_path):
    """An empty site, not yet started: `run` commands on it, or `start` it."""
    with Site(tmp_path / "site") as empty:
        yield empty
