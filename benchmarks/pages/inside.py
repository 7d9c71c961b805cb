"""The parts that run within a site, each in a process that has the site's environment."""

import random
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.urls import get_resolver
from django.utils.module_loading import autodiscover_modules

from benchmarks.pages.addresses import Addresses
from benchmarks.pages.figures import Figures, Size
from benchmarks.pages.life import Life
from benchmarks.pages.visits import Visitor


def build(name: str, size: Size, folder: Path) -> None:
    # What a web server and a worker have loaded before their first request and job.
    get_resolver().check()
    autodiscover_modules("tasks")
    seeded = random.Random(name)
    secrets = SimpleNamespace(token_hex=lambda length: seeded.randbytes(length).hex())
    with (
        # The same codes, sample and queues in each run.
        patch("cases.models.library.secrets", secrets),
        patch("readerstudy.chance.secrets", secrets),
        # Many accounts are made, and none of that is timed.
        patch.object(PBKDF2PasswordHasher, "iterations", 1),
    ):
        Life(name, size, folder).live()


def visit(name: str, folder: Path, only: str, rounds: int) -> None:
    Visitor(Addresses(name), Figures(folder), only, rounds).visit_all()
