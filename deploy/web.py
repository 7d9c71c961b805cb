"""gunicorn's settings."""

import os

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
