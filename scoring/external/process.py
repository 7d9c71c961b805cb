"""Runs a command with a time limit, keeps its log, and leaves nothing of it running."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from io import RawIOBase
from pathlib import Path

from readerstudy.jobs.processes import yield_to_readers
from scoring.contract import (
    ScorerError,
    ScoringCancelledError,
)

MAX_LOG_BYTES = 64 * 1024


def run_command(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    scratch: Path,
    limit: float,
    cancelled: Callable[[], bool],
    log: Callable[[str], None],
) -> None:
    """Run it in `folder`. `scratch` is deleted should this process be killed meanwhile."""
    try:
        process = subprocess.Popen(
            command,
            bufsize=0,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Not a session of its own, which Linux would give an equal share whatever its priority.
            process_group=0,
        )
    except OSError as error:
        raise ScorerError(
            f"{command[0]} could not be started: {error.strerror}. Correct the scorer's command."
        ) from None
    printed = bytearray()
    listener = threading.Thread(target=_keep_ends, args=(process.stdout, printed), daemon=True)
    listener.start()
    deadline = time.monotonic() + limit
    guard = None
    try:
        guard = _guard(process, scratch)
        yield_to_readers(process.pid)
        while process.poll() is None:
            if cancelled():
                raise ScoringCancelledError
            if time.monotonic() > deadline:
                raise ScorerError(
                    f"The command was stopped at its time limit of {limit:g} seconds. "
                    "Raise the limit in the scorer's settings."
                )
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
    finally:
        _stop(process)
        if guard:
            guard.kill()
            guard.communicate()
        # A daemon that left the process group could hold the pipe open for ever.
        listener.join(2)
        if printed:
            # PostgreSQL cannot store NUL.
            log(printed.decode(errors="replace").replace("\0", ""))
    if code := process.returncode:
        ending = f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
        raise ScorerError(f"The command {ending}. See the run's log.")


def _guard(process: "subprocess.Popen[bytes]", scratch: Path) -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    script = Path(__file__).with_name("guard.py")
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(script), str(process.pid), str(scratch)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _keep_ends(pipe: RawIOBase, kept: bytearray) -> None:
    """Read to the end. The start of a log says what ran, and its end says what went wrong."""
    half = MAX_LOG_BYTES // 2
    with pipe:
        while chunk := pipe.read(MAX_LOG_BYTES):
            kept += chunk
            if len(kept) > MAX_LOG_BYTES:
                kept[half:-half] = b"\n[the middle of the log is left out]\n"


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End the command and all that it started."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        # `docker run` passes SIGTERM on to its container, which SIGKILL would leave running.
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, ending)
                process.wait(2)
    process.wait()
