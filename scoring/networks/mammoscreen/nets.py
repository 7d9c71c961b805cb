"""The four networks, under the names that the published weights use. Each takes 0..255."""

from typing import TypeVar

import safetensors.torch
import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from scoring.contract import ScorerError

Module = TypeVar("Module", bound=nn.Module)

# Rows and columns.
CROPPER_SIZE = (256, 256)
SIZES = {"net0": (2048, 1024), "net1": (1920, 1280), "net2": (1536, 1536)}


def _backbone(name: str) -> nn.Module:
    return timm.create_model(name, in_chans=1, num_classes=0, global_pool="")


class GeneralizedMean(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.p = nn.Parameter(torch.full((1,), 3.0))

    def forward(self, maps: Tensor) -> Tensor:
        return maps.clamp(min=1e-6).pow(self.p).mean((2, 3)).pow(1 / self.p)


class Cropper(nn.Module):
    """Gives the breast's x, y, width and height, as fractions of the image."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = _backbone("mobilenetv3_small_100")
        self.pooling = GeneralizedMean()
        self.linear = nn.Linear(1024, 4)

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.sigmoid(self.linear(self.pooling(self.backbone(pictures / 127.5 - 1))))


class Classifier(nn.Module):
    """Gives five logits: cancer, then the four classes of density."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = _backbone("tf_efficientnetv2_s")
        self.linear = nn.Linear(1280, 5)

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.backbone(pictures / 127.5 - 1)
        # In half precision, a logit near -5 would be rounded to steps of 0.004.
        with torch.autocast(pictures.device.type, enabled=False):
            logits: Tensor = self.linear(maps.float().mean((2, 3)))
        return logits


def classifiers() -> nn.ModuleDict:
    return nn.ModuleDict({name: Classifier() for name in SIZES})


def loaded(module: Module, data: bytes) -> Module:
    """Strictly: every tensor is there, in its shape, and no other. Nothing is unpickled."""
    try:
        tensors = safetensors.torch.load(data)
    except SafetensorError:
        raise ScorerError("The weights are not a whole safetensors file.") from None
    wanted = {key: (value.shape, value.dtype) for key, value in module.state_dict().items()}
    found = {key: (value.shape, value.dtype) for key, value in tensors.items()}
    if odd := sorted({key for key, _ in wanted.items() ^ found.items()}):
        raise ScorerError(
            f"The weights do not fit the model in {len(odd)} tensors, first {odd[0]}."
        )
    module.load_state_dict(tensors, strict=True)
    return module.eval()
