"""mammoscreen's own networks on small pictures, with random weights."""

import tempfile
from functools import cache
from pathlib import Path

from benchmarks.scoring import weights
from benchmarks.scoring.exams import write_exam
from demo.phantoms.anatomy import SMALL
from demo.phantoms.plan import plan_cohort
from scoring.networks.backend import Backend
from scoring.networks.mammoscreen.model import Mammoscreen

SIZES = {"net0": (128, 64), "net1": (120, 80), "net2": (96, 96)}


def exams(folder):
    return [write_exam(folder, SMALL, woman) for woman in plan_cohort(1, {"cancer": 2})]


@cache
def files():
    with tempfile.TemporaryDirectory() as folder:
        return weights.mammoscreen(exams(Path(folder)), rows=120)


def build(files, backend):
    """In plain PyTorch, since exporting three networks takes long."""
    return Mammoscreen(files, Backend(), SIZES)
