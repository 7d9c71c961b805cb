"""A real site in a scratch folder: the `readerstudy` command, with nothing changed."""

import os
import subprocess
import sys
import urllib.parse
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.cookiejar import CookieJar
from pathlib import Path

import django

from benchmarks.exams import Cohort
from benchmarks.processes import ROOT, BenchmarkError, free_port, local_url, server

COMMAND = (sys.executable, str(ROOT / "manage.py"))


def unconfigured() -> dict[str, str]:
    """This process's environment without a site's settings: a real site must meet no benchmark."""
    settings = ("DATABASE_URL", "DJANGO_", "READERSTUDY_", "REDIS_URL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    return kept | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}


class Site:
    def __init__(self, home: Path, database: str = "") -> None:
        self.home = home
        self.env = unconfigured() | {"READERSTUDY_HOME": str(home), "DATABASE_URL": database}

    def run(
        self, *arguments: str | Path, check: bool = True, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a `readerstudy` command."""
        ended = subprocess.run(
            [*COMMAND, *arguments], env=env or self.env, capture_output=True, text=True, check=False
        )
        if check and ended.returncode:
            raise BenchmarkError(f"{arguments[0]} failed:\n{ended.stdout}{ended.stderr}")
        return ended

    def import_cases(self, cohort: Cohort, collection: str) -> None:
        self.run("import_cases", cohort.folder, "--table", cohort.table, "--collection", collection)

    def attach(self) -> None:
        """Let this process call the site's actions."""
        os.environ.clear()
        os.environ.update(self.env)
        django.setup()

    @contextmanager
    def serving(self) -> Iterator[int]:
        """`readerstudy serve`, and its port."""
        port = free_port()
        command = [*COMMAND, "serve", "--port", str(port)]
        with server(command, port, self.home.with_suffix(".log"), self.env):
            yield port


def sign_in(port: int, username: str, password: str) -> dict[str, str]:
    """The cookies of a session, got through the sign-in form."""
    jar = CookieJar()
    client = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(jar)
    )
    url = f"{local_url(port)}/sign-in/"
    client.open(url).close()
    token = next(cookie.value for cookie in jar if cookie.name == "csrftoken")
    form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    client.open(url, urllib.parse.urlencode(form).encode()).close()
    return {cookie.name: cookie.value or "" for cookie in jar}
