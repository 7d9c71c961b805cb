"""`readerstudy demo`: choose a data folder, build the site in it once, and serve it."""

import json
import os
import secrets
import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path

import django
from psutil import pid_exists

OWN_HOME = "~/.readerstudy-demo"
# Says that a folder is the demo's, and keeps the password of its accounts.
MARKER = "demo.json"


def main(argv: list[str]) -> int:
    parser = ArgumentParser("readerstudy demo", description="Build a synthetic site and serve it.")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--no-serve", action="store_true", help="build it, and stop")
    parser.add_argument(
        "--cases", type=int, default=500, help="in the finished study (default: 500)"
    )
    options = parser.parse_args(argv)
    if not 20 <= options.cases <= 5000:
        parser.error("--cases is from 20 to 5000")
    own = not os.environ.get("READERSTUDY_HOME")
    if own:
        # The demo's own folder must never meet a real site's database, bucket or key.
        os.environ.update(READERSTUDY_HOME=OWN_HOME, DATABASE_URL="", REDIS_URL="")
        for name in list(os.environ):
            if name.startswith(("READERSTUDY_URL", "READERSTUDY_S3_", "READERSTUDY_SECRET_KEY")):
                del os.environ[name]
    home = Path(os.environ["READERSTUDY_HOME"]).expanduser()
    marker = home / MARKER
    password = json.loads(marker.read_text())["password"] if marker.exists() else None
    if password is None and own and _is_abandoned(marker):
        shutil.rmtree(home)
    if password is None and not _is_free(home):
        cause = "holds a demo that is not finished" if marker.exists() else "is in use"
        print(f"{home} {cause}. Set READERSTUDY_HOME to an empty folder.", file=sys.stderr)
        return 1

    django.setup()
    from demo import site
    from readerstudy.commands import prepare_database
    from readerstudy.errors import RefusedError
    from readerstudy.server import serve

    try:
        prepare_database()
        if password is None:
            password = f"demo-{secrets.token_hex(4)}"
            site.require_empty()
            marker.write_text(json.dumps({"password": None, "builder": os.getpid()}))
            site.build(cases=options.cases, password=password)
            marker.write_text(json.dumps({"password": password}))

        def announce(address: str) -> None:
            print(site.welcome(address, password, home))

        if options.no_serve:
            announce("")
            return 0
        serve(port=options.port, worker=True, on_ready=announce)
    except RefusedError as refusal:
        print(refusal, file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped before the demo was finished.", file=sys.stderr)
    return 1


def _is_abandoned(marker: Path) -> bool:
    """Whether the process that began to build here has gone."""
    return marker.exists() and not pid_exists(json.loads(marker.read_text())["builder"])


def _is_free(home: Path) -> bool:
    return not home.exists() or (
        home.is_dir() and {p.name for p in home.iterdir()} <= {"secret-key"}
    )
