"""The part of `readerstudy score` that registers the published weights."""

from argparse import _ActionsContainer
from pathlib import Path
from typing import Any

from readerstudy.accounts.actors import Actor
from readerstudy.jobs.terminal import run_in_terminal
from scoring.networks.mammoscreen.published import NAME
from scoring.pretrained import actions


def add_arguments(group: _ActionsContainer) -> None:
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help=f"register {NAME} from the published files in this folder",
    )
    source.add_argument(
        "--download", action="store_true", help=f"register {NAME} from the Hugging Face hub"
    )


def register(*, options: dict[str, Any], by: Actor) -> str:
    """Gives the scorer's name."""
    if options["download"]:
        run_in_terminal(actions.start_download(by=by), NAME)
    else:
        actions.register_from_folder(folder=options["weights"], by=by)
    return NAME
