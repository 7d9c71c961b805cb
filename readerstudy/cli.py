"""The `readerstudy` command."""

import os
import sys
from importlib import import_module

COMMANDS = {
    "demo": "build a synthetic site and serve it",
    "phantoms": "write a few simulated cases to practise on",
    "serve": "run the web server and a worker",
    "worker": "run a worker alone, on Redis",
    "setup": "create or upgrade the database; print the first administrator's link",
    "health": "check the database, storage, Redis, workers and disk",
    "import_cases": "import images and tables into a collection",
    "score": "list the scorers, or run one over a collection or a study",
    "train": "train the three-model ensemble on a collection",
    "analyze": "analyse a table of reads",
    "export": "write a study's archive",
    "verify": "check the site, or an archive",
    "backup": "write one copy of the database, stored files and keys",
    "restore": "restore a backup on a site that has no data",
}
USAGE = "usage: readerstudy COMMAND [--help]\n\n" + "\n".join(
    f"  {name:<14}{purpose}" for name, purpose in COMMANDS.items()
)

# These run before Django starts: they need no site, or choose their own data folder.
STANDALONE = {"analyze": "analysis.analyze", "demo": "demo.command", "phantoms": "demo.practice"}

# The rest of Django's own commands could set a password or change data behind the trail's back.
HARMLESS = {"check", "makemigrations", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "readerstudy.settings")
    command, *arguments = sys.argv[1:] or ["help"]
    if (command, arguments) == ("migrate", []):
        command = "setup"
    if command in {"help", "--help", "-h"}:
        print(USAGE)
    elif command == "--version":
        print(import_module("readerstudy.version").VERSION)
    elif command in STANDALONE:
        sys.exit(import_module(STANDALONE[command]).main(arguments))
    elif command in COMMANDS.keys() | HARMLESS:
        _run_in_django(command, arguments)
    else:
        sys.exit(f"{command} is disabled or unknown.\n{USAGE}")


def _run_in_django(command: str, arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    from readerstudy import home
    from readerstudy.outages import outage_of

    home.may_create = command != "verify"
    try:
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except (OSError, ValueError) as error:
        sys.exit(f"Check READERSTUDY_HOME and the other settings in the environment: {error}")
    try:
        execute_from_command_line(["readerstudy", command, *arguments])
    except KeyboardInterrupt:
        print("Stopped. What was finished is kept.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if outage := outage_of(error):
            # The system's own words tell a wrong password from a server that is down.
            sys.exit(f"{outage.words} What was finished is kept.\n{error}")
        raise
