"""Whole sites on loopback, whose services can be started, stopped and killed one by one."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Self

from benchmarks import compose
from benchmarks.processes import (
    ROOT,
    BenchmarkError,
    Service,
    free_ports,
    listens,
    local_url,
    program,
    search_path,
)
from benchmarks.site import COMMAND, Site, unconfigured

# What the images hold, with the Debian package of each.
PROGRAMS = {"curl": "curl", "nginx": "nginx", "postgres": "postgresql", "redis-server": "redis"}


class Deployment(Site):
    """What the two ways to run share. Leaving the `with` block kills all that still runs."""

    url: str
    certificate: Path | None = None
    services: tuple[str, ...]

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        super().__init__(self.folder / "home")
        self._running: dict[str, Service] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for service in reversed(self.services):
            # PostgreSQL gives its shared memory back only if it is asked to stop.
            (self.stop if service == "database" else self.kill)(service)

    def start(self, *services: str) -> Self:
        """Start these, or all, unless they run. Returns once they are healthy."""
        wanted = [name for name in self.services if name in services or not services]
        for name in wanted:
            self.launch(name)
        for name in wanted:
            self._running[name].wait_until(partial(self.is_healthy, name))
        return self

    def launch(self, service: str) -> None:
        """Start it unless it runs, without waiting."""
        if not (service in self._running and self._running[service].is_running):
            self.kill(service)
            self._running[service] = self._spawn(service)

    def kill(self, service: str) -> None:
        if running := self._running.pop(service, None):
            running.kill()

    def stop(self, service: str) -> None:
        if running := self._running.pop(service, None):
            running.stop()

    def pids(self, service: str) -> list[int]:
        """Its first process, then the others."""
        running = self._running.get(service)
        return [process.pid for process in running.processes()] if running else []

    def log(self, service: str) -> str:
        path = self._log(service)
        return path.read_text(errors="replace") if path.exists() else ""

    def is_healthy(self, service: str) -> bool:
        raise NotImplementedError

    def _spawn(self, service: str) -> Service:
        raise NotImplementedError

    def _log(self, service: str) -> Path:
        return self.folder / f"{service}.log"


class Embedded(Deployment):
    """`readerstudy serve` on SQLite."""

    services = ("serve",)

    def __init__(self, folder: Path, **environment: str) -> None:
        super().__init__(folder)
        (self._port,) = free_ports(1)
        self.url = local_url(self._port)
        self.env |= {"READERSTUDY_URL": self.url} | environment

    def is_healthy(self, service: str) -> bool:
        return listens(self._port) and _succeeds(
            [program("curl", "curl"), "--fail", f"{self.url}/health/ready"], self.env
        )

    def _spawn(self, service: str) -> Service:
        return Service([*COMMAND, "serve", "--port", str(self._port)], self._log(service), self.env)


class Stack(Deployment):
    """docker-compose.yml without Docker: each service's own command, settings and health check.

    Only the places differ. A volume is a folder, a port is a free one on loopback, and a program
    is this machine's. `environment` stands for .env; what the file does not know of it goes to
    every service as it is. `env` has the restricted role, and `owner_env` the owner.
    """

    def __init__(self, folder: Path, **environment: str) -> None:
        super().__init__(folder)
        for name, package in PROGRAMS.items():
            program(name, package)
        self.ports = dict(zip((5432, 6379, 8443), free_ports(3), strict=True))
        self.url = f"https://127.0.0.1:{self.ports[8443]}"
        self.variables = {
            "READERSTUDY_URL": self.url,
            "POSTGRES_PASSWORD": secrets.token_hex(16),
            "SITE_PASSWORD": secrets.token_hex(16),
        } | environment
        self._definitions = compose.configuration(self.variables)["services"]
        # Apart, because a socket's path may have about 100 characters.
        self._scratch = Path(tempfile.mkdtemp(prefix="stack-"))
        self._volumes = {"files": self.home, "sockets": self._scratch}
        known = compose.FILE.read_text()
        self._inherited = (
            unconfigured()
            | {"PATH": search_path()}
            | {name: value for name, value in environment.items() if name not in known}
        )
        needs = {name: one.get("depends_on", ()) for name, one in self._definitions.items()}
        order = TopologicalSorter(needs).static_order()
        self.services = tuple(name for name in order if name != "setup")
        self.env, self.owner_env = self.environment_of("worker"), self.environment_of("setup")
        self.certificate = self.place("proxy", "/certificates/readerstudy.crt")

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        shutil.rmtree(self._scratch)

    def start(self, *services: str) -> Self:
        """With none named it is `docker compose up`, which runs `setup` each time."""
        if not services:
            super().start("database", "redis")
            self.setup()
        return super().start(*services)

    def setup(self) -> None:
        if (setup := self._spawn("setup")).wait():
            raise BenchmarkError(f"setup failed:\n{setup.tail()}")

    def is_healthy(self, service: str) -> bool:
        _, *command = self._definitions[service]["healthcheck"]["test"]
        native = [self._native(service, word) for word in command]
        return _succeeds(native, self.environment_of(service))

    def environment_of(self, service: str) -> dict[str, str]:
        given = self._definitions[service].get("environment", {})
        return self._inherited | {
            name: self._native(service, value) for name, value in given.items() if value is not None
        }

    def place(self, service: str, path: str) -> Path:
        """Where a path in one of the service's volumes is on this machine."""
        return Path(self._native(service, path))

    def _spawn(self, service: str) -> Service:
        command = [self._native(service, word) for word in self._definitions[service]["command"]]
        env = self.environment_of(service)
        if service == "database":
            env |= {"PGDATA": self._native(service, "/var/lib/postgresql/data")}
            if not Path(env["PGDATA"], "PG_VERSION").exists():
                self._create_database(env)
            command += ["-h", "127.0.0.1", "-p", str(self.ports[5432]), "-k", ""]
        elif service == "redis":
            command += ["--bind", "127.0.0.1", "--port", str(self.ports[6379])]
        elif service == "proxy":
            env |= {"TMPDIR": str(self._scratch)}  # a killed one leaves its folder behind
        stop_signal = signal.Signals[self._definitions[service].get("stop_signal", "SIGTERM")]
        return Service(_unprivileged(command), self._log(service), env, stop_signal)

    def _create_database(self, env: dict[str, str]) -> None:
        """What the postgres image's entry point does with an empty volume."""
        user = env["POSTGRES_USER"]
        options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        password = self._scratch / "password"
        password.write_text(env["POSTGRES_PASSWORD"])
        for command, text in (
            (["initdb", f"--username={user}", f"--pwfile={password}", *options], ""),
            (["postgres", "--single", "postgres"], f"CREATE DATABASE {user}\n"),
        ):
            ended = subprocess.run(
                _unprivileged(command), input=text, env=env, capture_output=True, text=True
            )
            if ended.returncode:
                raise BenchmarkError(f"{command[0]} failed:\n{ended.stderr}")

    def _native(self, service: str, text: str) -> str:
        """The text, with this machine's folders and ports in place of the container's."""
        for mount in self._definitions[service].get("volumes", ()):
            before, target, after = text.partition(mount["target"])
            if target and before in {"", "unix:"} and after[:1] in {"", "/"}:
                return f"{before}{self._folder_of(mount)}{after}"
        return re.sub(
            r"\b(?:database|redis|0\.0\.0\.0|127\.0\.0\.1):(5432|6379|8443)\b",
            lambda found: f"127.0.0.1:{self.ports[int(found[1])]}",
            text,
        )

    def _folder_of(self, mount: dict[str, Any]) -> Path:
        # A bind mount's source is an absolute path, which the join leaves alone.
        folder: Path = self._volumes.get(mount["source"], self.folder / mount["source"])
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder


def _unprivileged(command: list[str]) -> list[str]:
    """No container runs as root, and PostgreSQL would refuse to."""
    if os.geteuid():
        return command
    # In a user namespace, root's own files stay within reach.
    return [program("unshare", "util-linux"), "--map-user=nobody", "--map-group=nogroup", *command]


def _succeeds(command: list[str], env: dict[str, str]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        env = env | {"no_proxy": "*"}
        ended = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, timeout=60)
        return ended.returncode == 0
    return False
