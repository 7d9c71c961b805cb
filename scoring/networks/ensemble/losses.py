"""How wrong the members are about one exam. Whatever its labels leave open costs nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from scoring.networks.ensemble.backbone import CELL
from scoring.networks.ensemble.examples import Example, Film
from scoring.networks.ensemble.members import Verdict
from scoring.networks.ensemble.model import SIDES

# A lesion's core counts as lesion, what lies beyond its halo as healthy, and the rest as neither.
_CORE, _HALO = 0.7, 1.5
# The healthy cells of an image that look worst count as much as all the others.
_HARDEST = 12


def surprise(logit: Tensor, truth: bool) -> Tensor:
    return functional.softplus(-logit if truth else logit)


def verdict_loss(verdicts: Sequence[Verdict], example: Example) -> Tensor:
    """By breast where the cancer's side is known, and by case unless that breast has no image."""
    shown = {SIDES[side] for side in verdicts[0].sides}
    in_sight = not example.cancer_sides or not shown.isdisjoint(example.cancer_sides)
    losses = []
    for verdict in verdicts:
        known = [(logit, example.has_cancer_in(SIDES[s])) for s, logit in verdict.sides.items()]
        sides = sum(surprise(logit, truth) for logit, truth in known if truth is not None)
        losses.append(in_sight * surprise(verdict.case, example.cancer) + sides)
    return torch.stack(losses).mean()


def map_loss(maps: Sequence[Tensor], film: Film, places: Tensor, cancer: bool | None) -> Tensor:
    """Teaches one image's maps where its boxes are. `cancer` is about the image's breast."""
    logits = torch.stack([each[:2] for each in maps])
    # A blank image has no places.
    findings = film.findings[: len(places)]
    places = places.to(logits.device) / CELL
    distances = _distances(places, *logits.shape[2:])
    loss = logits.new_zeros(())
    for finding, place, distance in zip(findings, places, distances, strict=True):
        core = distance <= distance.min().clamp(min=_CORE)
        inside, share = logits[:, :, core], 1 / len(findings)
        loss = loss + share * 0.5 * surprise(inside[:, 1], True).mean()
        if finding.malignant is not None:
            weight = 2.0 if finding.malignant else 0.5
            loss = loss + share * weight * surprise(inside[:, 0], finding.malignant).mean()
        size = place[2:, None].clamp(min=0.5).log()
        loss = loss + share * (maps[0][2:, core] - size).abs().mean()
    # A cancer that nobody boxed could be anywhere in its breast.
    if cancer is False or any(finding.malignant for finding in findings):
        healthy = surprise(logits[:, :, (distances > _HALO).all(0)], False)
        if healthy.shape[2] >= _HARDEST:
            loss = loss + 0.5 * healthy.mean() + 0.25 * healthy.topk(_HARDEST).values.mean()
    return loss


def _distances(places: Tensor, rows: int, columns: int) -> Tensor:
    """Of every cell from each lesion's centre, in that lesion's radii."""
    x, y, width, height = places.T[:, :, None, None]
    across = torch.arange(columns, device=places.device) + 0.5 - x
    down = torch.arange(rows, device=places.device)[:, None] + 0.5 - y
    return torch.hypot(across / (width / 2).clamp(min=1), down / (height / 2).clamp(min=1))
