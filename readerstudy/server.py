"""The embedded web server."""

import errno
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from cheroot import wsgi
from django.conf import settings

from readerstudy import address, tls
from readerstudy.application import load_application
from readerstudy.audit.actions import restore_protection
from readerstudy.certificates import Certificate
from readerstudy.errors import RefusedError
from readerstudy.jobs.worker import start_embedded_worker
from readerstudy.listening import Listener

CERTIFICATE_CHECK_SECONDS = 3600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Network:
    """How to serve other machines."""

    listener: Listener
    # Asked at the start and then hourly, so that a renewal needs no restart.
    certificate: Callable[[], Certificate]
    on_certificate: Callable[[Certificate], None]


def serve(*, port: int, worker: bool, on_ready: Callable[[str], None]) -> NoReturn:
    """Serve on loopback until interrupted. `on_ready` gets the address; port 0 picks a free one."""
    restore_protection()
    server = _bind("127.0.0.1", port)
    url = address.join("http", "127.0.0.1", server.bind_addr[1])
    if settings.SITE_URL == address.DEFAULT_URL:
        _move_site(url, own_tls=False)
    behind_proxy = settings.SITE_URL.startswith("https:")
    _run(server, worker, lambda: on_ready(settings.SITE_URL if behind_proxy else url))


def serve_network(network: Network, *, worker: bool, on_ready: Callable[[str], None]) -> NoReturn:
    """Serve over HTTPS alone until interrupted."""
    restore_protection()
    # Bind first: a start that fails must not replace the certificate that colleagues trust.
    server = _bind(network.listener.ip, network.listener.port)
    try:
        certificate = network.certificate()
    except BaseException:
        server.stop()
        raise
    tls.encrypt(server, certificate.context)
    _move_site(network.listener.url(server.bind_addr[1]), own_tls=True)

    def announce() -> None:
        network.on_certificate(certificate)
        on_ready(settings.SITE_URL)

    threading.Thread(target=_renew, args=(server, network, certificate), daemon=True).start()
    _run(server, worker, announce)


class _Server(wsgi.Server):
    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """cheroot's own writes an error's text straight to the standard error."""
        logging.getLogger("cheroot").log(level, msg, exc_info=traceback)

    @staticmethod
    def bind_socket(socket_: socket.socket, bind_addr: Any) -> socket.socket:
        """Refuse here, because cheroot keeps only the text of an OSError."""
        ip, port = bind_addr[:2]
        try:
            socket_.bind(bind_addr)
        except (OSError, OverflowError) as error:
            socket_.close()
            number = getattr(error, "errno", None)
            if number == errno.EADDRNOTAVAIL:
                raise RefusedError(f"{ip} is not an address of this machine.") from None
            cause = "in use" if number == errno.EADDRINUSE else "not allowed"
            raise RefusedError(f"Port {port} is {cause}. Choose another with --port.") from None
        return socket_


def _bind(ip: str, port: int) -> wsgi.Server:
    # The application comes later: its settings depend on the port that was bound.
    server = _Server((ip, port), None, numthreads=24, request_queue_size=256)
    server.keep_alive_conn_limit = 256  # a browser holds six connections
    try:
        server.prepare()
    except OSError as error:
        raise RefusedError(f"Cannot listen on {ip}, port {port}: {error}") from None
    return server


def _move_site(url: str, *, own_tls: bool) -> None:
    os.environ["READERSTUDY_URL"] = url  # for the processes that jobs start
    for name, value in address.settings_for(url, own_tls=own_tls).items():
        setattr(settings, name, value)


def _renew(server: wsgi.Server, network: Network, current: Certificate) -> NoReturn:
    while True:
        time.sleep(CERTIFICATE_CHECK_SECONDS)
        try:
            latest = network.certificate()
        except RefusedError as refusal:
            log.error("%s The certificate that was loaded before stays in use.", refusal)
            continue
        if latest.fingerprint != current.fingerprint:
            current = latest
            tls.encrypt(server, current.context)
            network.on_certificate(current)
            sys.stdout.flush()


def _run(server: wsgi.Server, worker: bool, announce: Callable[[], None]) -> NoReturn:
    try:
        server.wsgi_app = load_application()
        if worker:
            start_embedded_worker()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        announce()
        sys.stdout.flush()
        server.serve()
    except KeyboardInterrupt:
        pass
    finally:
        server.stop()
    # A normal exit would wait for running jobs. They resume at the next start.
    os._exit(0)
