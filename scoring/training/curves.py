"""Learning curves, laid out for the page's SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from scoring.models import TrainingEpoch
from scoring.networks.ensemble.settings import MEMBERS

# The plot's edges within a drawing of 480 x 240.
LEFT, RIGHT, TOP, BOTTOM = 40, 468, 10, 204


def curves_of(epochs: Sequence[TrainingEpoch], kept: int | None) -> list[dict[str, Any]]:
    if not epochs:
        return []
    losses = {
        "validation": [epoch.validation_loss for epoch in epochs],
        "training": [epoch.training_loss for epoch in epochs],
    }
    aucs = {name: [epoch.aucs[name] for epoch in epochs] for name in ("ensemble", *MEMBERS)}
    highest, lowest = max(map(max, losses.values())), min(map(min, aucs.values()))
    return [
        _chart("Loss", losses, 0, math.ceil(highest * 2 + 1e-9) / 2, kept),
        _chart("Validation AUC", aucs, 0.5 if lowest >= 0.5 else 0, 1, kept),
    ]


def _chart(
    title: str, series: Mapping[str, Sequence[float]], low: float, high: float, kept: int | None
) -> dict[str, Any]:
    count = max(map(len, series.values()))

    def x(epoch: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * (epoch - 0.5) / count)

    def y(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low))

    step = next(step for step in (1, 2, 5, 10, 20, 50) if count / step <= 12)
    levels = (low + (high - low) * fifth / 5 for fifth in range(6))
    return {
        "title": title,
        "levels": [(y(level), f"{level:.1f}") for level in levels],
        "ticks": [(x(epoch), epoch) for epoch in range(step, count + 1, step)],
        "kept": kept and x(kept),
        "lines": [
            (name, [(x(epoch), y(value)) for epoch, value in enumerate(values, start=1)])
            for name, values in series.items()
        ],
    }
