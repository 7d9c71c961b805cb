"""Random weights whose scores depend on the image.

As initialized, a deep network gives nearly the same score to everything, and any two pipelines
would agree. So each batch norm gets the statistics of real input, as training would give it, and
the last layer is scaled until it tells inputs apart.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from benchmarks.scoring.exams import Exam
from benchmarks.scoring.plain import read_picture
from scoring.networks.ensemble.inference import files_of
from scoring.networks.ensemble.model import Ensemble, slot_of
from scoring.networks.ensemble.pictures import picture_of
from scoring.networks.ensemble.settings import Settings
from scoring.networks.mammoscreen import nets


def random_files(name: str, exams: Sequence[Exam]) -> dict[str, bytes]:
    return ensemble(exams) if name == "ensemble" else mammoscreen(exams)


@torch.no_grad()
def mammoscreen(exams: Sequence[Exam], rows: int = 288) -> dict[str, bytes]:
    torch.manual_seed(0)
    cropper, classifiers = nets.Cropper(), nets.classifiers()
    whole = [read_picture(source) for exam in exams for source in exam.sources]
    pictures = _stacked([cv2.resize(each, (256, 256)) for each in whole])
    _settle(cropper, pictures)
    # A box around most of the image, whose edges move by some pixels.
    with _aimed(cropper.linear, torch.tensor([0.04, 0.04, 0.9, 0.9]).logit(), 0.1):
        cropper(pictures)
    pictures = _stacked([cv2.resize(each, (rows * 2 // 3, rows)) for each in whole])
    for net in classifiers.values():
        _settle(net, pictures)
        with _aimed(net.get_submodule("linear"), -1.0, 0.5):
            net(pictures)
    return {"crop": save(cropper.state_dict()), "screen": save(classifiers.state_dict())}


@torch.no_grad()
def ensemble(exams: Sequence[Exam], settings: Settings | None = None) -> dict[str, bytes]:
    torch.manual_seed(0)
    settings = settings or Settings()
    model, images = Ensemble(settings.backbone), [i for exam in exams for i in exam.case.images]
    pictures = _stacked([picture_of(image, settings.shape)[0] for image in images])
    _settle(model.backbone, pictures[:2])
    features = model.backbone(pictures)
    model.centre, model.spread = features.mean((0, 1, 2)), features.std((0, 1, 2)) + 0.01
    summaries, _ = model.sum_up(features)
    with _aimed(model.breast.judge[-1], -2.0, 0.5), _aimed(model.case.judge[-1], -2.0, 0.5):
        for four in torch.split(summaries, 4):
            model.join(four, [slot_of(image) for image in images[:4]], None)
    return files_of(settings, save(model.state_dict()))


def _stacked(pictures: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(pictures))[:, None].float()


def _settle(module: nn.Module, pictures: Tensor) -> None:
    """Each block adds a little to its input, as in a trained network, so errors do not explode."""
    for block in module.modules():
        if getattr(block, "has_skip", False) or hasattr(block, "zero_init_last"):
            norms = [each for each in block.children() if isinstance(each, nn.BatchNorm2d)]
            norms[-1].weight.fill_(0.1)
        if isinstance(block, nn.BatchNorm2d):
            block.momentum = 1.0
    module.train()(pictures)
    module.eval()


@contextmanager
def _aimed(last: nn.Module, mean: Tensor | float, spread: float) -> Iterator[None]:
    """Give the layer's outputs this mean and standard deviation over what passes in the block."""
    assert isinstance(last, nn.Linear)
    seen: list[Tensor] = []
    with last.register_forward_hook(lambda _, __, output: seen.append(output)):
        yield
    outputs = torch.vstack(seen)
    gain = spread / outputs.std(0)
    last.weight.mul_(gain[:, None])
    last.bias.copy_((last.bias - outputs.mean(0)) * gain + mean)
