"""Starting a training. It is cancelled and resumed like any job."""

from dataclasses import asdict

from django.db import IntegrityError, transaction

from cases.models import Collection
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from scoring import registry
from scoring.models import Training, TrainingExams
from scoring.models.training import JOB
from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.ensemble.settings import DESIGN, Settings
from scoring.networks.scorer import missing_extra
from scoring.training import exams, files

MAX_NAME = 100


def obstacle(women: dict[str, list[int]]) -> str:
    """Why no training can start on `exams.women_by_outcome`, if that is so."""
    return missing_extra() or exams.shortage(women)


def start_training(
    *, collection: Collection, name: str, settings: Settings, download: bool = False, by: Actor
) -> Training:
    """Learn from the train split and stop by the validation split. No other can be named."""
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    name, imagenet = " ".join(name.split()), BACKBONES[settings.backbone]
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise RefusedError(f"Give the model a name of 1 to {MAX_NAME} printable characters.")
    taken = RefusedError(f"The name {name} is taken. Choose another.")
    if name in registry.offers() or Training.objects.filter(name=name).exists():
        raise taken
    if why := obstacle(exams.women_by_outcome.count(collection)):
        raise RefusedError(why)
    files.require_imagenet(imagenet, download)
    # Read before the transaction: in a large collection it takes seconds, and readers would wait.
    chosen = {split: exams.chosen(collection, split, settings.seed) for split in exams.FEWEST}
    with transaction.atomic():
        collection.scope.hold()
        collection.refresh_from_db(fields=["sources"])
        try:
            training = Training.objects.create(
                collection=collection,
                name=name,
                design=DESIGN,
                settings=asdict(settings),
                imagenet=imagenet._asdict(),
                may_download=download,
                sources=collection.sources,
                synthetic=collection.synthetic,
                counts={split.value: exams.counted(each) for split, each in chosen.items()},
            )
        except IntegrityError:
            raise taken from None
        parts = [
            TrainingExams.objects.create(
                training=training, split=split.value, women=[e["woman"] for e in part], exams=part
            )
            for split, each in chosen.items()
            for part in batched(each, exams.PART)
        ]
        start_job(kind=JOB, scope=collection.scope, subject_id=training.pk, by=by)
        # No count of cancers: those who may read the trail may not see the truth.
        women = {f"{split} women": counts["women"] for split, counts in training.counts.items()}
        trail.record(
            collection.scope,
            "training started",
            by=by,
            subject=name,
            new={**training.settings, **women, "download allowed": download},
            records=[training, *parts],
        )
    return training
