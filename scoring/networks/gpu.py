"""Networks on a GPU: resized there, in batches, and in half precision if that proves safe.

The device is an argument, so that tests run this very code on the CPU.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from readerstudy.jobs.processes import cores
from scoring.contract import CaseScore
from scoring.networks.backend import Backend, Inputs, Network, Shape
from scoring.networks.resizing import interpolate, taps

# Sixteen images of 2048 x 1024 to 1920 x 1280, which is four cases.
BATCH_PIXELS = 40_000_000
LARGEST_BATCH = 64
# Half of what the scores may differ by, since real cases will stray further than the probes.
TOLERANCE = 1e-3
# Thresholds lie as low as 0.007, where the same absolute error would be a large one.
RELATIVE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Mode:
    half: bool = False
    compiled: bool = False

    def __str__(self) -> str:
        return ("fp16" if self.half else "fp32") + (", compiled" if self.compiled else "")


class BatchedNetwork(Network):
    """A short batch is filled up: kernels, and so their rounding, are chosen by the size."""

    def __init__(
        self, module: nn.Module, shape: Shape, backend: "GpuBackend", *, exact: bool
    ) -> None:
        placed = module.to(backend.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        super().__init__(placed, shape)
        self.backend, self.exact = backend, exact
        self.compiled: Callable[[Tensor], Tensor] | None = None
        fitting = min(max(BATCH_PIXELS // math.prod(shape), 1), LARGEST_BATCH)
        self.size = 1 << fitting.bit_length() - 1

    def run(self, inputs: Inputs) -> Tensor:
        mode = Mode() if self.exact else self.backend.mode
        outputs = self._in_batches(inputs, mode)
        if mode.half:
            finite = outputs.reshape(len(outputs), -1).isfinite().all(1).tolist()
            if overflowed := [place for place, fine in enumerate(finite) if not fine]:
                self.backend.log(f"{len(overflowed)} inputs overflowed fp16, and ran in fp32.\n")
                outputs[overflowed] = self._in_batches([inputs[n] for n in overflowed], Mode())
        return outputs

    def _in_batches(self, inputs: Inputs, mode: Mode) -> Tensor:
        outputs, done = [], 0
        while done < len(inputs):
            batch = list(inputs[done : done + self.size])
            try:
                outputs.append(self._forward(batch, mode))
                done += len(batch)
            except torch.OutOfMemoryError:
                if self.size == 1:
                    raise
                self.size //= 2
                self.backend.log(f"Out of memory: the batch is now {self.size}.\n")
        return torch.cat(outputs)

    def _forward(self, batch: list[Tensor], mode: Mode) -> Tensor:
        full = torch.stack(batch + batch[-1:] * (self.size - len(batch)))
        full = full.to(self.backend.device, torch.float32, memory_format=torch.channels_last)
        forward: Callable[[Tensor], Tensor] = self.module
        if mode.compiled:
            if self.compiled is None:
                self.compiled = torch.compile(self.module, dynamic=False)
            forward = self.compiled
        with torch.autocast(self.backend.device.type, torch.float16, enabled=mode.half):
            return forward(full)[: len(batch)].float()


class GpuBackend(Backend):
    def __init__(self, log: Callable[[str], None], device: torch.device, wanted: Mode) -> None:
        super().__init__(log)
        self.device, self.wanted, self.mode = device, wanted, Mode()
        self.cases_at_once = 4
        self.decoders = min(cores(), 16)
        # TF32, the default for convolutions, is no more exact than fp16.
        torch.backends.cudnn.allow_tf32 = False

    def upload(self, picture: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(picture))
        # From pinned memory, a copy does not wait for the networks that are running.
        pinned = tensor.pin_memory() if self.device.type == "cuda" else tensor
        return pinned.to(self.device, non_blocking=True)

    def resize(self, picture: Tensor, rows: int, columns: int) -> Tensor:
        down = self.upload(taps(picture.shape[0], rows, vertical=True))
        across = self.upload(taps(picture.shape[1], columns, vertical=False))
        return interpolate(picture, down, across)

    def network(self, module: nn.Module, shape: Shape, *, exact: bool = False) -> Network:
        return BatchedNetwork(module, shape, self, exact=exact)

    def tune(self, score_probes: Callable[[], Sequence[CaseScore]]) -> None:
        """Take the fastest mode that scores the probes as plain fp32 does."""
        modes = dict.fromkeys((self.wanted, Mode(half=self.wanted.half)))
        expected: Sequence[CaseScore] = ()
        for mode in (each for each in modes if each != Mode()):
            try:
                expected = expected or score_probes()
                self.mode = mode
                _require_close(score_probes(), expected)
                return
            except Exception as error:
                self.mode = Mode()
                self.log(f"Not running in {mode}: {error}\n")

    def runtime(self) -> dict[str, str]:
        on_cuda = self.device.type == "cuda"
        return {
            "device": f"CUDA ({torch.cuda.get_device_name(self.device)})" if on_cuda else "CPU",
            "precision": "fp16" if self.mode.half else "fp32",
            "engine": super().runtime()["engine"] + (", compiled" if self.mode.compiled else ""),
        }


def _require_close(found: Sequence[CaseScore], expected: Sequence[CaseScore]) -> None:
    for one, other in zip(found, expected, strict=True):
        pairs = [(one.score, other.score)]
        pairs += [(one.breasts[side], score) for side, score in other.breasts.items()]
        pairs += [(one.members[name], score) for name, score in other.members.items()]
        for score, reference in pairs:
            if not abs(score - reference) <= min(TOLERANCE, RELATIVE_TOLERANCE * abs(reference)):
                raise ArithmeticError(f"a probe scored {score:.5f}, and {reference:.5f} in fp32.")
