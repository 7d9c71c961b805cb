"""The programs that a benchmark starts, and the closed network that they run in."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
START_SECONDS = 300
STOP_SECONDS = 10


class BenchmarkError(Exception):
    """Nothing can be measured, for a reason that the message gives."""


def search_path() -> str:
    """PATH, with this Python's programs first, and those that Debian keeps off it last."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    hidden = [*postgres, "/usr/sbin", "/sbin", "/usr/libexec/docker/cli-plugins"]
    folders = [Path(sys.executable).parent, *os.get_exec_path(), *hidden]
    return os.pathsep.join(map(str, folders))


def program(name: str, package: str) -> str:
    """The path of a program that comes in this Debian package."""
    path = shutil.which(name, path=search_path())
    if path is None:
        raise BenchmarkError(f"{name} is missing. On Debian or Ubuntu: apt-get install {package}")
    return path


def is_isolated() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def isolate() -> None:
    """Start this command again in a network namespace that has only loopback.

    Orthanc cannot listen on one address alone, and a peer's page must reach no other host.
    """
    if not is_isolated():
        unshare = program("unshare", "util-linux")
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execv(unshare, [unshare, "--net", *as_root, sys.executable, *sys.orig_argv[1:]])
    if os.geteuid() == 0:
        subprocess.run([program("ip", "iproute2"), "link", "set", "lo", "up"], check=False)
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def free_port() -> int:
    return free_ports(1)[0]


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        taken = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in taken]


def local_url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


class Service:
    """A program that runs in the background, with all the processes that it starts."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        stop_signal: int = signal.SIGTERM,
    ) -> None:
        self.log, self._stop_signal = log, stop_signal
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def processes(self) -> list[psutil.Process]:
        if not self.is_running:
            return []
        first = psutil.Process(self.process.pid)
        return [first, *first.children(recursive=True)]

    def tail(self) -> str:
        return self.log.read_text(errors="replace")[-2000:]

    def wait(self) -> int:
        try:
            return self.process.wait(START_SECONDS)
        finally:
            self.kill()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if not self.is_running or time.monotonic() > deadline:
                raise BenchmarkError(f"{self.log.stem} did not start:\n{self.tail()}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Ask it to stop, and kill what is left after a while."""
        family = self.processes()
        self.process.send_signal(self._stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        self.kill(family)

    def kill(self, also: Sequence[psutil.Process] = ()) -> None:
        # Halted first, so that it starts no more. PostgreSQL's processes leave its group.
        self.process.send_signal(signal.SIGSTOP)
        family = [*self.processes(), *also]
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        while any(map(is_alive, family)):
            time.sleep(0.01)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def server(
    command: Sequence[str | Path], port: int, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server, from when it listens on the port until the block ends."""
    service = Service(command, log, env)
    try:
        service.wait_until(lambda: listens(port))
        yield service.process
    finally:
        service.stop()


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOP_SECONDS)
    process.kill()
    process.wait()


def listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
