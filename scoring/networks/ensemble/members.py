"""The three models. Each first sums up every image alone, and then joins a case's summaries.

Every step is continuous, so rounding cannot make a score jump when two regions nearly tie.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from scoring.networks.ensemble.backbone import CELL

WIDTH = 32
REGIONS = 10
# A region's row: its place (4), its logit, its weight, and 1 if no neighbour outdoes it.
REGION_FIELDS = 7
# The side in cells of the crop around a region, and of the square in which regions compete.
CROP = 5
# Sides as 0 and 1, and the two kinds of view likewise.
Slot = tuple[int, int]


class Verdict(NamedTuple):
    """Logits of cancer, for the case and for each side that has images."""

    case: Tensor
    sides: dict[int, Tensor]


class Finder(nn.Module):
    """Gives each cell a description, and logits of a cancer and of any lesion being there."""

    def __init__(self, channels: int, reach: int) -> None:
        super().__init__()
        self.cells = nn.Linear(channels, WIDTH)
        self.around = nn.Conv2d(WIDTH, WIDTH, 3, padding=reach, dilation=reach)
        self.logits = nn.Conv2d(WIDTH, 2, 1)

    def forward(self, features: Tensor, tissue: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.cells(features).permute(0, 3, 1, 2)
        # A lesion is what differs from the rest of its breast, however dense that is.
        usual = (cells * tissue).sum((2, 3), keepdim=True) / (tissue.sum((2, 3), keepdim=True) + 1)
        cells = (cells - 0.5 * usual) * tissue
        cells = cells + self.around(functional.gelu(cells))
        return cells, self.logits(cells) - 12 * (1 - tissue)


class LesionModel(nn.Module):
    """Proposes regions, classifies the crop of features at each, and takes their noisy-OR."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.finder = Finder(channels, reach=1)
        self.sizes = nn.Conv2d(WIDTH, 2, 1)
        # Sliding it over the grid and picking the regions' answers is classifying their crops.
        self.classifier = nn.Sequential(
            nn.Conv2d(WIDTH, 8, CROP, padding=CROP // 2), nn.GELU(), nn.Conv2d(8, 1, 1)
        )

    def forward(self, features: Tensor, tissue: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's regions; and its maps of cancer, any lesion, log width and log height."""
        cells, maps = self.finder(features, tissue)
        found, sizes = maps[:, :1], self.sizes(cells.detach()) + 1
        rows, columns = found.shape[2:]
        # Neighbours share one lesion by a softmax, where suppression would pick one of them.
        odds = found.detach().clamp(-30, 30).exp()
        y = torch.arange(rows, device=odds.device).view(rows, 1) + 0.5
        x = torch.arange(columns, device=odds.device) + 0.5
        near = functional.avg_pool2d(torch.cat([odds, odds * x, odds * y], 1), CROP, 1, CROP // 2)
        share = odds / (near[:, :1] * CROP**2)
        peak = odds >= functional.max_pool2d(odds, CROP, 1, CROP // 2)
        places = CELL * torch.cat([near[:, 1:] / near[:, :1], sizes.clamp(-1, 5).exp()], 1)
        fields = torch.cat([places, found + self.classifier(cells) - 3, share, peak.float()], 1)

        strength, chosen = (odds * share).log().flatten(1).topk(REGIONS + 1)
        picks = chosen[:, :REGIONS, None].expand(-1, -1, REGION_FIELDS)
        regions = fields.flatten(2).transpose(1, 2).gather(1, picks)
        # A region fades out as the best of those left out catches up with it.
        lead = (strength[:, :REGIONS, None] - strength[:, REGIONS:, None]).clamp(max=1)
        regions = torch.cat([regions[..., :5], regions[..., 5:6] * lead, regions[..., 6:]], 2)
        return regions, torch.cat([maps, sizes], 1)

    def join(self, regions: Tensor, slots: Sequence[Slot]) -> Verdict:
        # Minus the log of the chance that no region of an image is a cancer.
        hazards = (regions[..., 5] * functional.softplus(regions[..., 4])).sum(1)
        sides = {side: hazards[images].sum() for side, images in _by_side(slots).items()}
        return Verdict(_noisy_or(hazards.sum()), {s: _noisy_or(h) for s, h in sides.items()})


def _noisy_or(hazard: Tensor) -> Tensor:
    return hazard + torch.log(1e-7 - torch.expm1(-hazard))


class Attention(nn.Module):
    """Sums up an image: how much is suspicious in it, then what that looks like."""

    def __init__(self, channels: int, reach: int) -> None:
        super().__init__()
        self.finder = Finder(channels, reach)

    def forward(self, features: Tensor, tissue: Tensor) -> tuple[Tensor, Tensor]:
        cells, maps = self.finder(features, tissue)
        found = maps[:, :1].flatten(2)
        looks = (cells.flatten(2) * found.softmax(2)).sum(2)
        return torch.cat([found.logsumexp(2) - 5, torch.tanh(looks / 2)], 1), maps


class BreastModel(Attention):
    """Joins a breast's CC and MLO. The case's score is that of the worse breast."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, reach=1)
        self.judge = _judge(2 * (WIDTH + 1))

    def join(self, summaries: Tensor, slots: Sequence[Slot]) -> Verdict:
        sides = {
            side: views[:, 0].mean() + self.judge(views.flatten())[0]
            for side, views in _breasts(summaries, slots).items()
        }
        return Verdict(torch.stack(list(sides.values())).max(), sides)


class CaseModel(Attention):
    """Sees all four views and the age, and so can hold each breast against the other."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, reach=2)
        self.judge = _judge(4 * (WIDTH + 1) + 1)

    def join(self, summaries: Tensor, slots: Sequence[Slot], age: int | None) -> Verdict:
        breasts = _breasts(summaries, slots)
        # An unknown age counts as a usual one, so that its absence can tell nothing.
        years = summaries.new_tensor([0 if age is None else (age - 60) / 10])
        sides = {}
        for side, own in breasts.items():
            unlike = own - breasts.get(1 - side, own)
            seen = torch.cat([own.flatten(), unlike.flatten(), years])
            sides[side] = own[:, 0].mean() + self.judge(seen)[0]
        return Verdict(torch.stack(list(sides.values())).logsumexp(0), sides)


def _judge(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 16), nn.GELU(), nn.Linear(16, 1))


def _by_side(slots: Sequence[Slot]) -> dict[int, list[int]]:
    sides = sorted({side for side, _ in slots})
    return {side: [i for i, slot in enumerate(slots) if slot[0] == side] for side in sides}


def _breasts(summaries: Tensor, slots: Sequence[Slot]) -> dict[int, Tensor]:
    """Two rows for each side, CC and MLO. The one view stands in for a missing other.

    Several images of one kind are blended, the more suspicious counting for more.
    """
    breasts = {}
    for side, images in _by_side(slots).items():
        kinds = ([i for i in images if slots[i][1] == kind] or images for kind in (0, 1))
        groups = (summaries[kind] for kind in kinds)
        breasts[side] = torch.stack([group[:, 0].softmax(0) @ group for group in groups])
    return breasts
