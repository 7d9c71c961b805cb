"""gunicorn's settings."""

import os
import socket
import time
from contextlib import suppress
from typing import Any

import psutil

# Each thread holds a connection to PostgreSQL, so these must stay below its max_connections.
MAX_PROCESSES = 16
threads = 8
# Python runs one thread of a process at a time, so each core gets a process.
_cores = len(psutil.Process().cpu_affinity())
workers = int(os.environ.get("WEB_CONCURRENCY") or min(max(_cores, 2), MAX_PROCESSES))

wsgi_app = "readerstudy.wsgi"
# Only the site's own user may connect, since the proxy's headers are believed.
umask = 0o077
control_socket_disable = True

LINGER_SECONDS = 5


def post_request(worker: object, request: object, environ: dict[str, Any], response: Any) -> None:
    """Let nginx hang up first. Closing on an upload that was refused unread would reset the
    connection, and nginx would answer 502 in place of the refusal's own words."""
    if int(environ.get("CONTENT_LENGTH") or 0) > 2**15 and response.should_close():
        connection, deadline = environ["gunicorn.socket"], time.monotonic() + LINGER_SECONDS
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
            connection.settimeout(LINGER_SECONDS)
            while connection.recv(2**20) and time.monotonic() < deadline:
                pass
