"""Runs nginx: sees to its certificate, and keeps what people sent out of its log."""

import argparse
import ipaddress
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from readerstudy import address, certificates
from readerstudy.certificates import Certificate
from readerstudy.errors import RefusedError

TEMPLATE = Path(__file__).with_name("nginx.conf")
CERTIFICATE_CHECK_SECONDS = 3600


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listen", required=True, help="address and port")
    parser.add_argument("--socket", required=True, type=Path, help="gunicorn's")
    parser.add_argument("--files", required=True, type=Path, help="the site's stored files")
    parser.add_argument("--certificates", required=True, type=Path, help="a folder")
    parser.add_argument("--supplied", action="store_true", help="it has chain.pem and key.pem")
    options = parser.parse_args()

    url = address.site_url(os.environ.get("READERSTUDY_URL", ""))
    scheme, host, _ = address.split(url)
    if scheme != "https":
        raise RefusedError("READERSTUDY_URL must begin with https://.")
    if options.supplied:
        chain, key = options.certificates / "chain.pem", options.certificates / "key.pem"
        certificate = partial(certificates.supplied, host, chain, key)
    else:
        chain = key = options.certificates / "private.pem"
        certificate = partial(certificates.generated, host, options.certificates)

    values = vars(options) | {"url": url, "chain": chain, "key": key, "trusted_proxy": _trusted()}
    with tempfile.TemporaryDirectory(prefix="nginx-") as scratch:
        configuration = Path(scratch, "nginx.conf")
        configuration.write_text(
            re.sub(r"{{(\w+)}}", lambda name: str(values[name[1]]), TEMPLATE.read_text())
        )
        return _run(["nginx", "-e", "stderr", "-p", scratch, "-c", str(configuration)], certificate)


def _trusted() -> str:
    """The directive that believes a proxy in front of this one, if there is one."""
    given = os.environ.get("READERSTUDY_TRUSTED_PROXY")
    return f"set_real_ip_from {ipaddress.ip_network(given)};" if given else ""


def _run(command: list[str], certificate: Callable[[], Certificate]) -> int:
    current = certificate()
    _describe(current)
    nginx = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )

    def renew(*_: object) -> None:
        nonlocal current
        try:
            latest = certificate()
        except RefusedError as refusal:
            _log(f"{refusal} The certificate that was loaded before stays in use.")
            return
        if latest.fingerprint != current.fingerprint:
            current = latest
            nginx.send_signal(signal.SIGHUP)
            _describe(current)

    signal.signal(signal.SIGHUP, renew)
    signal.signal(signal.SIGALRM, renew)
    signal.setitimer(signal.ITIMER_REAL, CERTIFICATE_CHECK_SECONDS, CERTIFICATE_CHECK_SECONDS)
    for stop in (signal.SIGINT, signal.SIGTERM):
        # On SIGQUIT, nginx finishes the requests that it has.
        signal.signal(stop, lambda *_: nginx.send_signal(signal.SIGQUIT))
    for line in nginx.stdout or ():
        # An error's line goes on with the request's address and referrer, and has no format.
        _log(line.partition(", client: ")[0].rstrip())
    return nginx.wait()


def _describe(certificate: Certificate) -> None:
    _log(
        f"The certificate is valid until {certificate.expires:%Y-%m-%d}. "
        f"Its SHA-256 fingerprint: {certificate.fingerprint}"
    )
    if certificate.to_trust:
        _log(f"No authority vouches for it. Each browser must trust {certificate.to_trust}.")


def _log(line: str) -> None:
    # Unbuffered, because a signal's handler may write in the middle of another write.
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RefusedError, ValueError) as refusal:
        sys.exit(str(refusal))
