"""The timm network that turns a picture into a grid of features, one cell for 16 x 16 pixels."""

import re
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
        self.is_resnet = name.startswith("resnet")
        # The stages that shrink a picture 4, 8 and 16 times.
        stages = (1, 2, 3) if self.is_resnet else (0, 1, 2)
        self.net = timm.create_model(name, in_chans=1, features_only=True, out_indices=stages)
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
        features = torch.cat([layer.permute(0, 2, 3, 1) for layer in layers], dim=-1)
        # Features have long tails. A ResNet's are never negative, which saves two passes.
        return features.log1p() if self.is_resnet else features.sign() * features.abs().log1p()

    def start_from(self, imagenet: Path) -> None:
        """Load timm's colour weights. The last stage and the classifier are not used."""
        weights, keys = load_file(imagenet), list(self.net.state_dict())
        # timm's feature networks call a ConvNeXt's `stages.0` `stages_0`.
        own = {key: weights[re.sub(r"^(stem|stages)_", r"\1.", key)] for key in keys}
        # The first layer takes grey in place of three equal colours.
        own[keys[0]] = own[keys[0]].sum(dim=1, keepdim=True)
        self.net.load_state_dict(own)
