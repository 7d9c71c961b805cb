"""From an exam to its scores. docs/mammoscreen.md gives the steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from cases.imaging.facts import Side
from cases.imaging.hanging import hang
from cases.imaging.stored import load_stored
from cases.imaging.views import read_modifiers, role_of
from scoring.contract import CaseInput, CaseScore
from scoring.networks.backend import Backend
from scoring.networks.mammoscreen import nets
from scoring.networks.model import UnscorableError
from scoring.networks.pixels import eight_bits


@dataclass(frozen=True)
class Exam:
    id: str
    # Each breast's views, in 8 bits and as they hang.
    breasts: Mapping[Side, Sequence[Tensor]]


class Mammoscreen:
    def __init__(
        self,
        files: Mapping[str, bytes],
        backend: Backend,
        sizes: Mapping[str, tuple[int, int]] = nets.SIZES,
    ) -> None:
        self.backend = backend
        cropper = nets.loaded(nets.Cropper(), files["crop"])
        classifiers = nets.loaded(nets.classifiers(), files["screen"])
        # Exact, because a box that is rounded to another pixel changes the score.
        self.cropper = backend.network(cropper, (1, *nets.CROPPER_SIZE), exact=True)
        self.nets = {
            name: backend.network(classifiers[name], (1, *size)) for name, size in sizes.items()
        }

    def prepare(self, case: CaseInput) -> Exam:
        if not case.images:
            raise UnscorableError("The exam has no image.")
        breasts = {}
        for side in sorted({image.side for image in case.images}):
            views = [(each, load_stored(each.load())) for each in case.images if each.side == side]
            standard = [
                (image, stored)
                for image, stored in views
                if role_of(image.view, read_modifiers(stored.dataset)) == "standard"  # type: ignore[arg-type]
            ]
            # It learned from CC and MLO views, but a breast with neither must not go unseen.
            breasts[side] = [
                self.backend.upload(hang(eight_bits(stored), image.hanging))
                for image, stored in standard or views
            ]
        return Exam(case.id, breasts)

    def score(self, cases: Sequence[Exam]) -> list[CaseScore]:
        crops = self.crop([v for case in cases for views in case.breasts.values() for v in views])
        logits = [
            net([self.fit(crop, *net.shape[1:])[None] for crop in crops])[:, 0]
            for net in self.nets.values()
        ]
        # For each view in turn, its probability by each net.
        chances = iter(torch.stack(logits, 1).cpu().double().sigmoid().tolist())
        scores = []
        for case in cases:
            by_net = {
                side: [fmean(net) for net in zip(*islice(chances, len(views)), strict=True)]
                for side, views in case.breasts.items()
            }
            breasts = {side: fmean(each) for side, each in by_net.items()}
            members = dict(
                zip(self.nets, map(max, zip(*by_net.values(), strict=True)), strict=True)
            )
            scores.append(CaseScore(case.id, max(breasts.values()), breasts, members=members))
        return scores

    def crop(self, views: Sequence[Tensor]) -> list[Tensor]:
        small = [self.backend.resize(view, *nets.CROPPER_SIZE)[None] for view in views]
        crops = []
        for view, fractions in zip(views, self.cropper(small).cpu(), strict=True):
            rows, columns = view.shape
            box = fractions * torch.tensor([columns, rows, columns, rows])
            x, y, width, height = box.int().tolist()
            crops.append(view[y : y + height, x : x + width])
            if not crops[-1].numel():
                raise UnscorableError("The model found no breast in one of the images.")
        return crops

    def fit(self, crop: Tensor, rows: int, columns: int) -> Tensor:
        """A tall net stretches the crop to its size; the square one keeps its proportions."""
        height, width = crop.shape
        if rows != columns:
            missing = max(round(height / (rows / columns)) - width, 0)
            padded = torch.nn.functional.pad(crop, (missing // 2, missing - missing // 2))
            return self.backend.resize(padded, rows, columns)
        scale = rows / max(height, width)
        height, width = (max(round(length * scale), 1) for length in (height, width))
        down, across = (self.backend.upload(_reflected(length, rows)) for length in (height, width))
        return self.backend.resize(crop, height, width)[down][:, across]


def _reflected(length: int, padded: int) -> np.ndarray:
    """The places that centre a line by reflect-101, which may have to reflect more than once."""
    missing = padded - length
    return np.pad(np.arange(length), (missing // 2, missing - missing // 2), "reflect")


def build(files: Mapping[str, bytes], backend: Backend) -> Mammoscreen:
    return Mammoscreen(files, backend)
