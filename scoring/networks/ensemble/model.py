"""The ensemble: one backbone, three members, and their mean."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cases.imaging.facts import Side
from scoring.contract import ImageInput
from scoring.networks.ensemble.backbone import Backbone
from scoring.networks.ensemble.members import (
    REGION_FIELDS,
    REGIONS,
    BreastModel,
    CaseModel,
    LesionModel,
    Slot,
    Verdict,
)

SIDES: tuple[Side, ...] = ("L", "R")
# Seen from above or below, like a CC. Every other view is taken for a kind of MLO.
_LIKE_CC = ("CC", "XCCL", "XCCM", "FB")
# A cell darker than this is partly air.
_FAINT = 0.05


def slot_of(image: ImageInput) -> Slot:
    return SIDES.index(image.side), int(image.view not in _LIKE_CC)


def regions_of(summaries: Tensor) -> Tensor:
    return summaries[:, : REGIONS * REGION_FIELDS].reshape(-1, REGIONS, REGION_FIELDS)


class Ensemble(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone = Backbone(backbone)
        channels = self.backbone.channels
        # Of each feature, in the tissue of the training images.
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.lesion = LesionModel(channels)
        self.breast = BreastModel(channels)
        self.case = CaseModel(channels)
        # For good: a few images at a time are too few for batch statistics.
        self.eval()

    def sum_up(self, features: Tensor, gains: Tensor | float = 1.0) -> tuple[Tensor, list[Tensor]]:
        """One row for each image, which is all that `join` needs of it; and the members' maps.

        Training drops features by `gains`.
        """
        tissue = tissue_of(features)
        scale = gains / self.spread
        features = torch.addcmul(-self.centre * scale, features, scale)
        parts = [member(features, tissue) for member in (self.lesion, self.breast, self.case)]
        return torch.cat([part[0].flatten(1) for part in parts], 1), [part[1] for part in parts]

    def join(self, summaries: Tensor, slots: Sequence[Slot], age: int | None) -> list[Verdict]:
        """The members' verdicts on one case, in the order of `settings.MEMBERS`."""
        breast, case = summaries[:, REGIONS * REGION_FIELDS :].chunk(2, 1)
        return [
            self.lesion.join(regions_of(summaries), slots),
            self.breast.join(breast, slots),
            self.case.join(case, slots, age),
        ]


def tissue_of(features: Tensor) -> Tensor:
    """Images x 1 x rows x columns, from 0 in air to 1 in the breast."""
    return (features[..., 0].detach().float() / _FAINT).clamp(0, 1).unsqueeze(1)
