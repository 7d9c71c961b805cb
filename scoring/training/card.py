"""A trained model's card, in words that the page, the download and the API share."""

from typing import Any, NamedTuple

from django.template.loader import render_to_string

from scoring.models import TrainedModel, Training
from scoring.networks.ensemble.settings import MEMBERS, Settings
from scoring.training.offers import sources_of

# With fewer cancers than this, a network can learn little of their variety.
MANY_CANCERS = 500
LIMITS = (
    "For research only. It is no medical device, and must not decide anyone's care.",
    "The validation women chose the epoch, so their AUC flatters the model. Judge it on the test "
    "split.",
    "A score is no probability: in training, one exam in three had cancer. Choose a threshold on "
    "the validation split.",
    "It has seen one collection. Other machines, sites and populations are untested.",
    "It sees one exam's images and the woman's age: no earlier exam and no history.",
)


class Auc(NamedTuple):
    model: str
    estimate: str
    interval: str


class Card(NamedTuple):
    facts: list[tuple[str, str]]
    # A label, then the train and the validation split's figure.
    counts: list[tuple[str, int, int]]
    # Empty until it has finished.
    aucs: list[Auc]
    limits: list[str]


def card_of(training: Training) -> Card:
    labels = {
        "women": "Women",
        "exams": "Exams",
        "images": "Images",
        "cancers": "Exams with cancer",
        "sided": "Cancers with a side",
        "boxed": "Cancers with a box",
    }
    train, validation = training.counts["train"], training.counts["validation"]
    counts = [(label, train[key], validation[key]) for key, label in labels.items()]
    model = training.result
    aucs = [_auc(name, model.aucs[name]) for name in ("ensemble", *MEMBERS)] if model else []
    return Card(_facts(training, model), counts, aucs, _limits(training, model))


def as_text(training: Training) -> str:
    context = {"training": training, "card": card_of(training)}
    epochs = training.epochs.order_by("number")
    return render_to_string("scoring/training/card.txt", {**context, "epochs": epochs})


def _auc(name: str, auc: dict[str, Any]) -> Auc:
    interval = "{:.3f} to {:.3f}".format(*auc["ci"]) if auc["ci"] else "too few cases for one"
    label = "Ensemble" if name == "ensemble" else f"{name.capitalize()} model"
    return Auc(label, f"{auc['estimate']:.3f}", interval)


def _facts(training: Training, model: TrainedModel | None) -> list[tuple[str, str]]:
    settings, imagenet = Settings(**training.settings), training.imagenet
    kind = "synthetic phantoms" if training.synthetic else "not marked as synthetic"
    mode = "frozen" if settings.mode == "frozen" else "fine-tuned"
    facts = [
        ("Collection", f"{training.collection.scope.name} ({kind})"),
        ("Public sources", ", ".join(sources_of(training)) or "None declared"),
        ("Design", f"Version {training.design}: the mean of a lesion, a breast and a case model"),
        ("Backbone", f"{settings.backbone}, {mode}"),
        ("Began from", f"ImageNet: {imagenet['repository']}, revision {imagenet['revision'][:7]}"),
        ("Input", "Each breast in {} × {} pixels, and age".format(*settings.shape)),
        ("Stopping", f"At epoch {settings.epochs}, or after {settings.patience} without a gain"),
        ("Seed", str(settings.seed)),
        ("Started", f"{training.started_at:%Y-%m-%d %H:%M} UTC by {training.job.username}"),
    ]
    if model:
        devices = list(training.epochs.order_by("number").values_list("device", flat=True))
        facts += [
            ("Device", "; ".join(dict.fromkeys(devices))),
            ("Epoch kept", f"{model.epoch} of {len(devices)}"),
            ("Weights' SHA-256", model.sha256),
        ]
    return facts


def _limits(training: Training, model: TrainedModel | None) -> list[str]:
    counts, own = training.counts["train"], []
    if training.synthetic:
        own.append("It learned from synthetic phantoms, and says nothing about real women.")
    if model:
        auc = model.aucs["ensemble"]
        if (auc["ci"] or [auc["estimate"]])[0] <= 0.5:
            own.append("On validation it was not shown to be better than chance.")
    if counts["cancers"] < MANY_CANCERS:
        own.append(f"It was given only {counts['cancers']} exams with cancer to learn from.")
    if not counts["boxed"]:
        own.append("No cancer had a box, so its marks were never taught their place or size.")
    return [*own, *LIMITS]
