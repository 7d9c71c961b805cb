"""Turns films into features: afresh when the backbone learns, and from disk when it is frozen."""

import hashlib
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from scoring.networks.ensemble.backbone import Backbone
from scoring.networks.ensemble.examples import Film
from scoring.networks.ensemble.pictures import Floats, augmented, picture_of
from scoring.networks.ensemble.settings import Settings
from scoring.networks.model import UnscorableError
from scoring.networks.pixels import Picture

# The cache leaves this much of the disk to reads and imports. What does not fit is made again.
SPARE_BYTES = 10 * 2**30


class Feeder:
    """Gives the features of a case's films, and the places of each film's findings.

    Variant 0 is the film as it is; any other number names one augmentation of it.
    """

    def __init__(self, backbone: Backbone, settings: Settings, cache: Path) -> None:
        self.backbone, self.settings, self.cache = backbone, settings, cache
        self.device = next(backbone.parameters()).device

    def __call__(self, films: Sequence[Film], variant: int) -> tuple[Tensor, list[Tensor]]:
        if self.settings.mode == "full":
            pictures, places = zip(*self._pictures(films, variant), strict=True)
            return self._features(pictures), [torch.from_numpy(each) for each in places]
        kept = {film: self._read(film, variant) for film in films}
        missing = [film for film in kept if not kept[film]]
        for film, (picture, where) in zip(missing, self._pictures(missing, variant), strict=True):
            # One at a time and rounded at once, so that a cached film equals a fresh one.
            with torch.no_grad():
                features = self._features([picture])[0].half().cpu().contiguous()
            kept[film] = {"features": features, "places": torch.from_numpy(where)}
            self._write(film, variant, kept[film])
        features = torch.stack([kept[film]["features"] for film in films])
        return features.to(self.device).float(), [kept[film]["places"] for film in films]

    def _features(self, pictures: Sequence[Picture]) -> Tensor:
        batch = torch.from_numpy(np.stack(pictures))[:, None].to(self.device).float()
        features: Tensor = self.backbone(batch)
        return features

    def _pictures(self, films: Sequence[Film], variant: int) -> list[tuple[Picture, Floats]]:
        with ThreadPoolExecutor(4) as threads:
            return list(threads.map(lambda film: self._picture(film, variant), films))

    def _picture(self, film: Film, variant: int) -> tuple[Picture, Floats]:
        try:
            picture, frame = picture_of(film.image, self.settings.shape)
        except UnscorableError:
            # One blank image among thousands must not end a training. It shows only air.
            return np.zeros(self.settings.shape, np.uint8), np.zeros((0, 4), np.float32)
        places = np.array([frame.place_of(each.box) for each in film.findings], np.float32)
        places = places.reshape(-1, 4)
        if not variant:
            return picture, places
        name = int.from_bytes(hashlib.sha256(film.image.id.encode()).digest()[:8])
        return augmented(
            picture, places, np.random.default_rng([self.settings.seed, name, variant])
        )

    def _path(self, film: Film, variant: int) -> Path:
        return self.cache / f"{film.image.id}.{variant}.safetensors"

    def _read(self, film: Film, variant: int) -> dict[str, Tensor]:
        try:
            return load_file(self._path(film, variant))
        except (FileNotFoundError, SafetensorError):
            return {}

    def _write(self, film: Film, variant: int, tensors: dict[str, Tensor]) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(self.cache).free > SPARE_BYTES:
            draft = self.cache / f"{uuid4().hex}.part"
            save_file(tensors, draft)
            draft.replace(self._path(film, variant))
