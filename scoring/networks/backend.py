"""Where a model's tensors live, and how its networks are run there."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from scoring.networks.pixels import Picture


class Network:
    def __init__(self, module: nn.Module) -> None:
        self.module = module.eval()

    def __call__(self, inputs: Sequence[Tensor] | Tensor) -> Tensor:
        with torch.inference_mode():
            return torch.cat([self.module(each[None].float()) for each in inputs])


class Backend:
    def __init__(self) -> None:
        self.device = torch.device("cpu")

    def upload(self, picture: Picture) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(picture))

    def resize(self, picture: Tensor, rows: int, columns: int) -> Tensor:
        return torch.from_numpy(cv2.resize(picture.numpy(), (columns, rows)))

    def network(self, module: nn.Module, shape: tuple[int, int, int]) -> Network:
        return Network(module)
