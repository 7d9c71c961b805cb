"""The plain loops: pydicom on the source files, one image at a time, eager PyTorch in fp32.

They share the networks with the product, but not the steps before them, so they check those too.
The files are taken to be stored as they hang.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import pydicom
import torch
from pydicom.pixels.processing import apply_voi_lut
from safetensors.torch import load
from torch import Tensor

from benchmarks.scoring.exams import Exam
from cases.imaging.greyscale import read_greyscale
from cases.imaging.hanging import breast_box
from readerstudy.jobs.processes import cores
from scoring.contract import CaseScore
from scoring.networks.ensemble.model import SIDES, Ensemble, slot_of
from scoring.networks.ensemble.settings import MEMBERS, Settings
from scoring.networks.mammoscreen import nets
from scoring.networks.pixels import Picture

Loop = Callable[[Exam], CaseScore]


def read_picture(path: Path) -> Picture:
    dataset = pydicom.dcmread(path)
    return eight_bits(dataset.pixel_array, dataset)


def eight_bits(pixels: np.ndarray, dataset: pydicom.Dataset) -> Picture:
    values = apply_voi_lut(pixels, dataset).astype(float, copy=False)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        values = -values
    values -= values.min()
    # Without the last term, chance decides whether a whole number is truncated to the one below.
    return np.asarray(values / values.max() * 255 + 1e-9).astype(np.uint8)


def fit(crop: Picture, rows: int, columns: int) -> Picture:
    height, width = crop.shape
    if rows == columns:
        height, width = (round(each * rows / max(crop.shape)) for each in crop.shape)
        top, left = (rows - height) // 2, (columns - width) // 2
        border = top, rows - height - top, left, columns - width - left
        small = cv2.resize(crop, (width, height))
        return np.asarray(cv2.copyMakeBorder(small, *border, cv2.BORDER_REFLECT_101))
    if height / width > rows / columns:
        extra = round(height / (rows / columns)) - width
        crop = np.pad(crop, [(0, 0), (extra // 2, extra - extra // 2)])
    return np.asarray(cv2.resize(crop, (columns, rows)))


def _tensor(picture: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(picture).to(device).float()[None, None]


def mammoscreen(
    files: Mapping[str, bytes], device: str, sizes: Mapping[str, tuple[int, int]] = nets.SIZES
) -> Loop:
    cropper = nets.loaded(nets.Cropper(), files["crop"]).to(device)
    classifiers = nets.loaded(nets.classifiers(), files["screen"]).to(device)

    def score(exam: Exam) -> CaseScore:
        chances = defaultdict(list)
        for image, source in zip(exam.case.images, exam.sources, strict=True):
            picture = read_picture(source)
            fractions = cropper(_tensor(cv2.resize(picture, (256, 256)), device))[0].cpu()
            x, y, width, height = (fractions * torch.tensor(picture.shape[::-1] * 2)).int().tolist()
            crop = picture[y : y + height, x : x + width]
            for name, size in sizes.items():
                logits = classifiers[name](_tensor(fit(crop, *size), device))
                chances[image.side].append(float(logits[0, 0].sigmoid()))
        breasts = {side: fmean(each) for side, each in chances.items()}
        return CaseScore(exam.case.id, max(breasts.values()), breasts)

    return score


def ensemble(files: Mapping[str, bytes], device: str) -> Loop:
    settings = Settings(**json.loads(files["settings"]))
    model = Ensemble(settings.backbone)
    model.load_state_dict(load(files["weights"]))
    model.to(device)

    def score(exam: Exam) -> CaseScore:
        case, rows = exam.case, []
        for image, source in zip(case.images, exam.sources, strict=True):
            dataset = pydicom.dcmread(source)
            pixels = dataset.pixel_array[:, :: -1 if image.side == "R" else 1]
            box = breast_box(pixels, read_greyscale(dataset, pixels))
            crop = eight_bits(pixels[box.y :, box.x :][: box.height, : box.width], dataset)
            scale = min(settings.shape[0] / box.height, settings.shape[1] / box.width)
            width, height = round(scale * box.width), round(scale * box.height)
            how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            picture = np.zeros(settings.shape, np.uint8)
            picture[:height, :width] = cv2.resize(crop, (width, height), interpolation=how)
            rows.append(model.sum_up(model.backbone(_tensor(picture, device)))[0])
        verdicts = model.join(torch.cat(rows), [slot_of(image) for image in case.images], case.age)
        chances = [float(verdict.case.sigmoid()) for verdict in verdicts]
        breasts = {
            SIDES[side]: fmean(float(verdict.sides[side].sigmoid()) for verdict in verdicts)
            for side in verdicts[0].sides
        }
        members = dict(zip(MEMBERS, chances, strict=True))
        return CaseScore(case.id, fmean(chances), breasts, members=members)

    return score


def timed(
    name: str, files: Mapping[str, bytes], exams: Sequence[Exam]
) -> tuple[float, list[CaseScore]]:
    """Seconds for each case, after one image to warm up, and the scores."""
    torch.set_num_threads(cores())
    # Or a GPU's convolutions would not be in fp32.
    torch.backends.cudnn.allow_tf32 = False
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loop = ensemble(files, device) if name == "ensemble" else mammoscreen(files, device)
    with torch.inference_mode():
        loop(exams[0].first_image())
        began = time.perf_counter()
        scores = [loop(exam) for exam in exams]
        return (time.perf_counter() - began) / len(exams), scores
