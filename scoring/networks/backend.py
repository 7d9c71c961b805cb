"""Where a model's tensors live, and how its networks are run there.

`Backend` is plain PyTorch on the CPU. Its two subclasses are faster, and check themselves
against it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scoring.contract import CaseScore, ScorerError

Shape = tuple[int, int, int]
Inputs = Sequence[Tensor] | Tensor


class Network:
    """A module at one input size. An input's result does not depend on the other inputs."""

    def __init__(self, module: nn.Module, shape: Shape) -> None:
        self.module, self.shape = module.eval(), shape

    def __call__(self, inputs: Inputs) -> Tensor:
        if any(each.shape != self.shape for each in inputs):
            raise ValueError(f"This network takes inputs of the shape {self.shape}.")
        try:
            with torch.inference_mode():
                return self.run(inputs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            # Every input is alike, so no case is to blame, and none may be recorded as failed.
            raise ScorerError(f"A network could not run on this worker: {error}") from error

    def run(self, inputs: Inputs) -> Tensor:
        return torch.cat([self.module(each[None].float()) for each in inputs])


class Backend:
    def __init__(self, log: Callable[[str], None] = lambda text: None) -> None:
        self.log = log
        self.device = torch.device("cpu")
        self.cases_at_once = 1
        # Decoding takes a hundredth of the time that a CPU needs for the networks.
        self.decoders = 1

    def upload(self, picture: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(picture))

    def resize(self, picture: Tensor, rows: int, columns: int) -> Tensor:
        resized = cv2.resize(picture.numpy(), (columns, rows), interpolation=cv2.INTER_LINEAR)
        return torch.from_numpy(resized)

    def network(self, module: nn.Module, shape: Shape, *, exact: bool = False) -> Network:
        """`exact` keeps to PyTorch in fp32, for outputs that are rounded, such as a crop."""
        return Network(module, shape)

    def tune(self, score_probes: Callable[[], Sequence[CaseScore]]) -> None:
        """Called once the model is built, to settle how its networks will run."""

    def runtime(self) -> dict[str, str]:
        return {"device": "CPU", "precision": "fp32", "engine": f"PyTorch {torch.__version__}"}
