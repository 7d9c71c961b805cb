from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings

from readerstudy import certificates, listening
from readerstudy.accounts.invitations import founding_notice
from readerstudy.address import is_loopback
from readerstudy.backup.database import has_data
from readerstudy.commands import SiteCommand
from readerstudy.errors import RefusedError
from readerstudy.jobs.agreement import settle
from readerstudy.server import Network, serve, serve_network

TRUST = """\
This site made the certificate itself, so browsers warn until they trust it. Give colleagues
the fingerprint and this file, which is no secret:
  {path}
  Windows   certutil -user -addstore Root {name}
  macOS     open it in Keychain Access, and set it to Always Trust
  Linux     certutil -d sql:$HOME/.pki/nssdb -A -t P,, -n readerstudy-{tag} -i {name}
Or, as in Firefox: view the certificate from the warning, and go on only if the fingerprint is
the same."""


class Command(SiteCommand):
    settles = True
    help = "Run the web server and a worker: on loopback, or with --listen on the network."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: {listening.DEFAULT_PORT}")
        parser.add_argument(
            "--listen",
            metavar="ADDRESS",
            help="serve the network over HTTPS, at this machine's name or IP address",
        )
        parser.add_argument(
            "--certificate",
            type=Path,
            metavar="FILE",
            help="for --listen: PEM, followed by any intermediates (default: make one)",
        )
        parser.add_argument(
            "--key", type=Path, metavar="FILE", help="its private key, if in a file of its own"
        )
        parser.add_argument(
            "--no-worker", action="store_true", help="leave jobs to workers on REDIS_URL"
        )

    def handle(
        self,
        *args: Any,
        port: int | None,
        listen: str | None,
        certificate: Path | None,
        key: Path | None,
        no_worker: bool,
        **options: Any,
    ) -> None:
        if no_worker and not settings.REDIS_URL:
            raise SystemExit("--no-worker needs REDIS_URL: without it no job would ever run.")
        if key and not certificate:
            raise RefusedError("--key needs --certificate.")
        settle(anew=not has_data())
        if listen is None:
            if certificate:
                raise RefusedError("--certificate needs --listen.")
            port = listening.DEFAULT_PORT if port is None else port
            serve(port=port, worker=not no_worker, on_ready=self.announce)

        listener = listening.plan(listen, port, settings.SITE_URL)
        if no_worker and not listener.fixed_url:
            raise RefusedError(
                "Workers write the site's address into mails: set READERSTUDY_URL to its "
                "https:// address, here and for them."
            )
        if is_loopback(listener.ip):
            self.stdout.write(
                f"{listen} is loopback here, so no other machine can connect. "
                "To let them, give --listen this machine's IP address."
            )
        source = (
            partial(certificates.supplied, listener.host, certificate, key or certificate)
            if certificate
            else partial(certificates.generated, listener.host, settings.HOME / "tls")
        )
        network = Network(listener, source, self.describe)
        serve_network(network, worker=not no_worker, on_ready=self.announce)

    def describe(self, certificate: certificates.Certificate) -> None:
        soon = ", so renew it now" if certificate.expires_soon else ""
        self.stdout.write(
            f"The certificate is valid until {certificate.expires:%Y-%m-%d}{soon}. "
            f"Its SHA-256 fingerprint:\n  {certificate.fingerprint}"
        )
        if path := certificate.to_trust:
            # certutil refuses a renewed certificate under the old one's nickname.
            tag = certificate.fingerprint.replace(":", "")[:8]
            self.stdout.write(TRUST.format(path=path, name=path.name, tag=tag))

    def announce(self, address: str) -> None:
        self.stdout.write(f"Serving {address} from {settings.HOME}. Ctrl+C stops it.")
        self.stdout.write(founding_notice(address), ending="")
