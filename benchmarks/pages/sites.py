"""One simulated site: on SQLite, or on the production stack's PostgreSQL with its site role."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from benchmarks.pages.commands import Environment, time_commands
from benchmarks.pages.figures import Figures, Size
from benchmarks.processes import local_url
from benchmarks.readers import on_site
from benchmarks.site import Site
from benchmarks.stack import Stack

NAME = "simulated"
TINY = Size(exams=600, readers=3, cases=40)
# The same in each run, so that a kept database opens again. It listens on loopback alone.
_PASSWORDS = {"POSTGRES_PASSWORD": "simulated-owner", "SITE_PASSWORD": "simulated-site"}
# Requests pass through no proxy.
_DIRECT = {"READERSTUDY_URL": local_url(8000), "READERSTUDY_ADDRESS_HEADER": ""}


@dataclass(frozen=True)
class Run:
    postgres: bool = False
    # PostgreSQL keeps the statistics of a tiny earlier collection and study.
    stale: bool = False
    only: str = ""
    rounds: int = 5

    def measure(self, size: Size, folder: Path) -> Figures:
        """Builds the site, unless the folder has it. Then the figures of its life are reused."""
        if not (built := folder / "built").exists():
            shutil.rmtree(folder, ignore_errors=True)
        with self._opened(folder) as (env, owner):
            Site(folder / "home").run("setup", env=owner)
            if not built.exists():
                self._build(size, folder, env, owner)
                built.touch()
            on_site(env, "benchmarks.pages.inside.visit", NAME, folder, self.only, self.rounds)
            time_commands(NAME, folder, self.only, env, self._empty)
        return Figures(folder)

    def _build(self, size: Size, folder: Path, env: Environment, owner: Environment) -> None:
        build = "benchmarks.pages.inside.build"
        if self.stale:
            (folder / "earlier").mkdir()
            on_site(env, build, "earlier", TINY, folder / "earlier")
            freeze = "ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()"
            _execute(owner, "VACUUM ANALYZE", *freeze)
        on_site(env, build, NAME, size, folder)
        if self.postgres and not self.stale:
            _execute(owner, "VACUUM ANALYZE")  # as it soon would by itself

    @contextmanager
    def _opened(self, folder: Path) -> Iterator[tuple[Environment, Environment]]:
        """The site's environment, and that of its database's owner."""
        if not self.postgres:
            yield (env := Site(folder / "home").env), env
            return
        with Stack(folder, **_PASSWORDS) as stack:
            stack.start("database", "redis")
            yield stack.env | _DIRECT, stack.owner_env

    @contextmanager
    def _empty(self, folder: Path) -> Iterator[Environment]:
        with self._opened(folder) as (_, owner):
            yield owner


def _execute(env: Environment, *statements: str) -> None:
    with psycopg.connect(env["DATABASE_URL"], autocommit=True) as link:
        for statement in statements:
            link.execute(statement)
