"""The timm network that turns a picture into a grid of features, one cell for 16 x 16 pixels."""

from pathlib import Path

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

CELL = 16
# Of ImageNet's pixels.
_MEAN, _SPREAD = 0.449, 0.226


class Backbone(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.net = timm.create_model(name, in_chans=1, features_only=True, out_indices=(1, 2, 3))
        fine, middle, coarse = self.net.feature_info.channels()  # type: ignore[union-attr,operator]
        self.channels: int = 1 + fine + 2 * (middle + coarse)

    def forward(self, pictures: Tensor) -> Tensor:
        """From pictures on 0..255 to images x rows x columns x channels.

        Channel 0 is the cell's brightness. A second pass at half the size sees large masses
        whole. The finest layer gives its maximum, since a calcification would vanish in a mean.
        """
        pictures = pictures / 255
        scaled = (pictures - _MEAN) / _SPREAD
        fine, middle, coarse = self.net(scaled)
        _, wide, widest = self.net(functional.avg_pool2d(scaled, 2))
        layers = (
            functional.avg_pool2d(pictures, CELL),
            functional.max_pool2d(fine, 4),
            functional.avg_pool2d(middle, 2),
            coarse,
            wide,
            functional.interpolate(widest, scale_factor=2.0, mode="bilinear"),
        )
        return torch.cat([layer.permute(0, 2, 3, 1) for layer in layers], dim=-1).log1p()

    def start_from(self, imagenet: Path) -> None:
        """Load timm's colour weights. The last stage and the classifier are not used."""
        weights = load_file(imagenet)
        weights["conv1.weight"] = weights["conv1.weight"].sum(dim=1, keepdim=True)
        self.net.load_state_dict({key: weights[key] for key in self.net.state_dict()})
