"""The ensembles whose training has finished, as scorers."""

import hashlib
import json
from functools import partial

from cases.models import Split
from readerstudy.audit.canonical import canonical
from scoring.contract import Identity, ScorerError
from scoring.models import TrainedModel, Training
from scoring.networks.ensemble.settings import DESIGN, Settings
from scoring.networks.scorer import BATCH_SIZE, NetworkScorer, missing_extra
from scoring.offer import Offer
from scoring.training import exams, files

BUILD = "scoring.networks.ensemble.inference:build"


def offers() -> dict[str, Offer]:
    models = TrainedModel.objects.select_related("training__collection__scope").order_by("pk")
    return {model.training.name: _offer(model.training, model) for model in models}


def sources_of(training: Training) -> tuple[str, ...]:
    """A source that was named only later was no less the source, and one unnamed again neither."""
    return tuple(dict.fromkeys([*training.sources, *training.collection.ever_sources]))


def _offer(training: Training, model: TrainedModel) -> Offer:
    scorer = NetworkScorer(_identity(training, model), BUILD, partial(_files, training, model))
    foreign = training.design != DESIGN and "Another version of the software trained it."
    return Offer(
        scorer,
        batch_size=BATCH_SIZE,
        kind="trained",
        trained_on=sources_of(training),
        learned_from=lambda: set(exams.women_of(training.pk, Split.TRAIN, Split.VALIDATION)),
        validated_on=lambda: set(exams.women_of(training.pk, Split.VALIDATION)),
        runtime=scorer.runtime,
        unavailable=foreign or missing_extra(),
        url=training.get_absolute_url(),
    )


def _identity(training: Training, model: TrainedModel) -> Identity:
    settings = Settings(**training.settings)
    decisive = {"design": training.design, "settings": training.settings, "weights": model.sha256}
    mode = "frozen" if settings.mode == "frozen" else "fine-tuned"
    details = {
        "weights": model.sha256,
        "preprocessing": "version {}, {} x {}".format(training.design, *settings.shape),
        "backbone": f"{settings.backbone}, {mode}",
        "training data": "synthetic phantoms"
        if training.synthetic
        else "a collection of this site",
    }
    sha256 = hashlib.sha256(canonical(decisive).encode()).hexdigest()
    return Identity(training.name, f"epoch {model.epoch}, seed {settings.seed}", sha256, details)


def _files(training: Training, model: TrainedModel) -> dict[str, bytes]:
    try:
        weights = files.load(training.pk, model.sha256)
    except files.DamagedWeightsError as damage:
        raise ScorerError(str(damage)) from None
    return {"settings": json.dumps(training.settings).encode(), "weights": weights}
