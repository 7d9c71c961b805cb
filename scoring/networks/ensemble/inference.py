"""A trained ensemble in the scoring pipeline."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import torch
from safetensors.torch import load
from torch import Tensor

from scoring.contract import CaseInput, CaseScore, Mark
from scoring.networks.backend import Backend
from scoring.networks.ensemble.model import SIDES, Ensemble, regions_of, slot_of
from scoring.networks.ensemble.pictures import Frame, picture_of
from scoring.networks.ensemble.settings import MEMBERS, Settings
from scoring.networks.model import UnscorableError

# An image gets at most so many marks, and none that scores below this share of the case's best.
MARKS_AN_IMAGE, FAINTEST_MARK = 3, 0.1


@dataclass(frozen=True)
class Prepared:
    case: CaseInput
    pictures: list[Tensor]
    frames: list[Frame]


class EnsembleModel:
    def __init__(self, ensemble: Ensemble, settings: Settings, backend: Backend) -> None:
        self.shape, self.backend = settings.shape, backend
        self.backbone = backend.network(ensemble.backbone, shape=(1, *settings.shape))
        # The backend has the backbone now, and decides where and in which precision it runs.
        del ensemble.backbone
        self.ensemble = ensemble.to(backend.device)

    def prepare(self, case: CaseInput) -> Prepared:
        if not case.images:
            raise UnscorableError("The case has no image.")
        pictures, frames = zip(*(picture_of(i, self.shape) for i in case.images), strict=True)
        return Prepared(case, [self.backend.upload(p)[None] for p in pictures], list(frames))

    @torch.inference_mode()
    def score(self, cases: Sequence[Prepared]) -> list[CaseScore]:
        features = self.backbone([picture for case in cases for picture in case.pictures])
        each = torch.split(features, [len(case.pictures) for case in cases])
        return [self._score(case, own) for case, own in zip(cases, each, strict=True)]

    def _score(self, prepared: Prepared, features: Tensor) -> CaseScore:
        case = prepared.case
        summaries, _ = self.ensemble.sum_up(features)
        verdicts = self.ensemble.join(summaries, [slot_of(i) for i in case.images], case.age)
        scores = _chances([verdict.case for verdict in verdicts])
        breasts = {
            SIDES[side]: sum(_chances([verdict.sides[side] for verdict in verdicts])) / len(MEMBERS)
            for side in verdicts[0].sides
        }
        marks = sorted(_marks(prepared, regions_of(summaries).cpu()), key=lambda m: -m.score)
        return CaseScore(
            case.id,
            sum(scores) / len(MEMBERS),
            breasts,
            tuple(mark for mark in marks if mark.score >= FAINTEST_MARK * marks[0].score),
            dict(zip(MEMBERS, scores, strict=True)),
        )


def _chances(logits: list[Tensor]) -> list[float]:
    return torch.stack(logits).double().sigmoid().tolist()


def _marks(prepared: Prepared, regions: Tensor) -> Iterator[Mark]:
    for image, frame, own in zip(prepared.case.images, prepared.frames, regions, strict=True):
        peaks = own[(own[:, 6] > 0) & (own[:, 5] > 0)]
        for region in peaks[peaks[:, 4].argsort(descending=True)[:MARKS_AN_IMAGE]]:
            yield Mark(image.id, frame.box_of(region[:4].numpy()), float(region[4].sigmoid()))


def build(files: Mapping[str, bytes], backend: Backend) -> EnsembleModel:
    """`files` has `settings`, the fields of `Settings` as JSON, and `weights`."""
    settings = Settings(**json.loads(files["settings"]))
    ensemble = Ensemble(settings.backbone)
    ensemble.load_state_dict(load(files["weights"]))
    return EnsembleModel(ensemble, settings, backend)


def files_of(settings: Settings, weights: bytes) -> dict[str, bytes]:
    return {"settings": json.dumps(asdict(settings)).encode(), "weights": weights}
