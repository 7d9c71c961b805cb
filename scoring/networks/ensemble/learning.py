"""Training, an epoch at a time.

All chance in an epoch comes from the seed and the epoch's number, so a learner that is restored
from a checkpoint goes on exactly as the one that wrote it would have.
"""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from scoring.networks.ensemble.examples import Epoch, Example
from scoring.networks.ensemble.feeding import Feeder
from scoring.networks.ensemble.losses import map_loss, surprise, verdict_loss
from scoring.networks.ensemble.model import Ensemble, slot_of, tissue_of
from scoring.networks.ensemble.settings import Settings

# Told the stage, and how many of how many exams are done. It stops the training by raising.
Progress = Callable[[str, int, int], None]

# An epoch shows each cancer once, within these bounds, and two other exams for each.
FEWEST_CANCERS, MOST_CANCERS, OTHERS = 32, 256, 2
EXAMS_A_STEP = 4
RATE, BACKBONE_RATE, DECAY = 1e-3, 3e-5, 0.1
# The shares of features, views and ages that are hidden in training.
DROPPED_FEATURES, DROPPED_VIEWS, DROPPED_AGES = 0.4, 0.1, 0.1
# The model that is kept is a running mean of the one that learns; this is the newest's share.
NEWEST = 0.04
# No earlier epoch is kept if there is a later one: on few cancers, a raw model can win by luck.
WARM_EPOCHS = 12
# Augmentations of each film that a frozen backbone caches. Cancers are shown more often.
VARIANTS = {True: 6, False: 2}


class Learner:
    def __init__(
        self,
        settings: Settings,
        train: Sequence[Example],
        validation: Sequence[Example],
        *,
        cache: Path,
        device: torch.device,
        progress: Progress = lambda *_: None,
    ) -> None:
        """Then `begin` or `restore`. `cache` must hold no features made with other settings."""
        self.settings, self.train, self.validation = settings, train, validation
        self.cache, self.device, self.progress = cache, device, progress
        self.model = Ensemble(settings.backbone).to(device)
        self.model.backbone.to(memory_format=torch.channels_last)
        self.model.backbone.requires_grad_(settings.mode == "full")
        self.mean = copy.deepcopy(self.model).requires_grad_(False)
        self.best: dict[str, Tensor] = {}
        self.best_scores = torch.zeros(0)
        # For each epoch, on validation: the ensemble's AUC and, to settle ties, minus the loss.
        self.merits: list[list[float]] = []
        self.learning = {k: p for k, p in self.model.named_parameters() if p.requires_grad}
        deep = [p for k, p in self.learning.items() if k.startswith("backbone.")]
        heads = [p for k, p in self.learning.items() if not k.startswith("backbone.")]
        groups: list[dict[str, Any]] = [{"params": heads}, {"params": deep, "lr": BACKBONE_RATE}]
        self.optimizer = torch.optim.AdamW(groups, lr=RATE, weight_decay=DECAY, fused=True)

    @property
    def best_epoch(self) -> int:
        done = len(self.merits)
        return max(range(min(WARM_EPOCHS, done), done + 1), key=lambda n: self.merits[n - 1])

    @property
    def is_finished(self) -> bool:
        done, settings = len(self.merits), self.settings
        return done > 0 and (done >= settings.epochs or done - self.best_epoch >= settings.patience)

    @torch.no_grad()
    def begin(self, imagenet: Path) -> None:
        """Start from ImageNet, with members drawn from the seed."""
        self.model.backbone.start_from(imagenet)
        rng = np.random.default_rng([self.settings.seed, 0])
        for member in (self.model.lesion, self.model.breast, self.model.case):
            for layer in member.modules():
                if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                    spread = 0.3 / layer.weight[0].numel() ** 0.5
                    layer.weight.copy_(torch.from_numpy(rng.normal(0, spread, layer.weight.shape)))
                    layer.bias.zero_()
        feed = Feeder(self.model.backbone, self.settings, self.cache)
        sample, count = rng.permutation(len(self.train))[:24], 1e-6
        sums = torch.zeros(2, len(self.model.centre), device=self.device)
        for done, index in enumerate(sample):
            self.progress("measuring features", done, len(sample))
            features, _ = feed(self.train[index].films, 1)
            cells = features[tissue_of(features)[:, 0] > 0.5]
            sums += torch.stack([cells.sum(0), cells.square().sum(0)])
            count += len(cells)
        centre, squares = sums / count
        spread = (squares - centre**2).clamp(min=0).sqrt()
        self.model.centre.copy_(centre)
        # A feature that hardly ever fires must not be blown up.
        self.model.spread.copy_(spread + 0.1 * spread.mean() + 1e-4)
        self.mean.load_state_dict(self.model.state_dict())

    def run_epoch(self) -> Epoch:
        number = len(self.merits) + 1
        rng = np.random.default_rng([self.settings.seed, number])
        shown, losses = self._draw(rng), []
        feed = Feeder(self.model.backbone, self.settings, self.cache)
        for done, example in enumerate(shown):
            self.progress(f"epoch {number}: learning", done, len(shown))
            losses.append(self._learn_from(example, feed, rng))
            if (done + 1) % EXAMS_A_STEP == 0 or done + 1 == len(shown):
                self._step()
        logits = self._validate(f"epoch {number}: validating")
        pairs = zip(logits, self.validation, strict=True)
        loss = _balanced([float(surprise(x, e.cancer).mean()) for x, e in pairs], self.validation)
        if not np.isfinite(loss):
            raise FloatingPointError
        self.merits.append([_auc(logits.sigmoid().mean(1), self.validation), -loss])
        if self.best_epoch == number:
            self.best, self.best_scores = _copied(self.mean.state_dict()), logits.sigmoid()
        return Epoch(number, _balanced(losses, shown), loss, logits.sigmoid().tolist())

    @torch.no_grad()
    def _validate(self, stage: str) -> Tensor:
        """Logits, as exams x members, without augmentation."""
        model, examples = self.mean, self.validation
        feed, rows = Feeder(model.backbone, self.settings, self.cache), []
        for done, example in enumerate(examples):
            self.progress(stage, done, len(examples))
            summaries, _ = model.sum_up(feed(example.films, 0)[0])
            slots = [slot_of(film.image) for film in example.films]
            rows.append([float(each.case) for each in model.join(summaries, slots, example.age)])
        return torch.tensor(rows, dtype=torch.float64)

    def weights(self) -> bytes:
        """Those of the best epoch, as a safetensors file."""
        return save(self.best)

    def checkpoint(self) -> bytes:
        """All that training needs in order to go on, as a safetensors file."""
        parts = {"model": self.model.state_dict(), "mean": self.mean.state_dict()}
        parts["best"] = self.best
        merits = torch.tensor(self.merits, dtype=torch.float64)
        parts["past"] = {"merits": merits, "scores": self.best_scores}
        for index, state in self.optimizer.state_dict()["state"].items():
            parts[str(index)] = state
        return save(_copied({f"{p}/{k}": t for p, part in parts.items() for k, t in part.items()}))

    def restore(self, checkpoint: bytes) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for name, tensor in load(checkpoint).items():
            part, key = name.split("/")
            parts.setdefault(part, {})[key] = tensor
        self.model.load_state_dict(parts.pop("model"))
        self.mean.load_state_dict(parts.pop("mean"))
        self.best, past = parts.pop("best"), parts.pop("past")
        self.merits, self.best_scores = past["merits"].tolist(), past["scores"]
        groups = self.optimizer.state_dict()["param_groups"]
        state: dict[int, dict[str, Tensor]] = {}
        for index, parameter in enumerate(
            p for g in self.optimizer.param_groups for p in g["params"]
        ):
            if saved := parts.get(str(index)):
                # The fused optimizer takes its moments to be laid out like the parameter.
                state[index] = {
                    key: torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor
                    for key, tensor in saved.items()
                }
        self.optimizer.load_state_dict({"state": state, "param_groups": groups})

    def _draw(self, rng: np.random.Generator) -> list[Example]:
        cancers = [example for example in self.train if example.cancer]
        others = [example for example in self.train if not example.cancer]
        count = min(max(len(cancers), FEWEST_CANCERS), MOST_CANCERS)
        drawn = [cancers[i] for i in np.resize(rng.permutation(len(cancers)), count)]
        drawn += [others[i] for i in np.resize(rng.permutation(len(others)), OTHERS * count)]
        return [drawn[i] for i in rng.permutation(len(drawn))]

    def _learn_from(self, example: Example, feed: Feeder, rng: np.random.Generator) -> float:
        """Add one exam's gradient, so that memory never holds more. Gives its loss by case."""
        variants = VARIANTS[example.cancer] if self.settings.mode == "frozen" else 2**31
        features, places = feed(example.films, 1 + int(rng.integers(variants)))
        kept = rng.random((len(features), 1, 1, features.shape[-1])) >= DROPPED_FEATURES
        gains = torch.from_numpy(kept).to(features) / (1 - DROPPED_FEATURES)
        summaries, maps = self.model.sum_up(features, gains)

        slots = [slot_of(film.image) for film in example.films]
        seen = list(range(len(slots)))
        # Only a view whose breast has another is hidden, so that no cancer goes with it.
        spare = [i for i in seen if sum(side == slots[i][0] for side, _ in slots) > 1]
        if spare and rng.random() < DROPPED_VIEWS:
            seen.remove(spare[rng.integers(len(spare))])
        age = None if rng.random() < DROPPED_AGES else example.age
        verdicts = self.model.join(summaries[seen], [slots[i] for i in seen], age)

        located = sum(
            map_loss(
                [each[i] for each in maps], film, places[i], example.has_cancer_in(film.image.side)
            )
            for i, film in enumerate(example.films)
        )
        loss = 0.25 * verdict_loss(verdicts, example) + 2 * located / len(slots)
        torch.autograd.backward(loss / EXAMS_A_STEP)
        logits = torch.stack([verdict.case.detach() for verdict in verdicts])
        return float(surprise(logits, example.cancer).mean())

    @torch.no_grad()
    def _step(self) -> None:
        nn.utils.clip_grad_norm_(self.learning.values(), 5.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        for name, parameter in self.learning.items():
            self.mean.get_parameter(name).lerp_(parameter, NEWEST)


def _balanced(losses: Sequence[float], examples: Sequence[Example]) -> float:
    cancer, values = np.array([example.cancer for example in examples]), np.array(losses)
    return float(values[cancer].mean() + values[~cancer].mean()) / 2


def _auc(scores: Tensor, examples: Sequence[Example]) -> float:
    cancer = torch.tensor([example.cancer for example in examples])
    return float((scores[cancer, None] - scores[~cancer]).sign().mean() + 1) / 2


def _copied(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
