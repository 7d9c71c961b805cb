"""A small model for the pipeline's tests. A case's id can make it misbehave."""

import os
import tempfile
import threading
from pathlib import Path

import torch
from torch import nn

from cases.imaging.stored import load_stored
from scoring.contract import CaseInput, CaseScore
from scoring.networks.model import UnscorableError
from scoring.networks.pixels import eight_bits
from tests import dicoms
from tests.scoring.inputs import image_input

SHAPE = (1, 48, 32)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv = nn.Conv2d(1, 4, 3)

    def forward(self, pictures):
        return self.conv(pictures / 64).relu().float()[:, :, 10:14, 4:8].mean((1, 2, 3))[:, None]


class Tiny:
    def __init__(self, backend, net=None):
        self.backend = backend
        self.net = backend.network(net or Net(), SHAPE)

    def prepare(self, case):
        if case.id == "refused":
            raise UnscorableError("It has no CC.")
        picture = eight_bits(load_stored(case.images[0].load()))
        return case.id, self.backend.resize(self.backend.upload(picture), *SHAPE[1:])[None]

    def score(self, cases):
        names = [name for name, _ in cases]
        if "faulty" in names:
            raise KeyError("a bug")
        if "fatal" in names:
            os._exit(3)
        if "endless" in names:
            self.backend.log("stuck")
            threading.Event().wait()
        chances = self.net([picture for _, picture in cases])[:, 0].sigmoid().tolist()
        return [
            CaseScore(name, float("nan") if name == "nan" else chance)
            for name, chance in zip(names, chances, strict=True)
        ]


def build(files, backend):
    return Tiny(backend)


def image(side="L", view="CC", seed=1, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = dicoms.write_dicom(Path(folder, "a.dcm"), side=side, view=view, seed=seed, **options)
        return image_input(path, side, view)


def case(name, seed=0):
    return CaseInput(name, 60, (image(seed=seed, WindowCenter=1500 + 50 * seed),))


def cases(count):
    return [case(str(number), number) for number in range(count)]
