"""Trainings whose child process is played by a script, for tests of all that surrounds it."""

from contextlib import contextmanager
from dataclasses import asdict
from unittest.mock import patch

from readerstudy.audit import trail
from readerstudy.jobs.actions import start_job
from scoring.models import Training
from scoring.networks.ensemble.child import Finished, Saved, Stage
from scoring.networks.ensemble.examples import Epoch
from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.ensemble.settings import DESIGN, Settings
from scoring.training import exams, files, job
from scoring.training.actions import start_training
from tests import cast


def fill(collection):
    """The fewest women that will do."""
    cast.fill(collection, split="train", cancer=10, normal=10)
    cast.fill(collection, split="validation", cancer=5, normal=5)


def start(collection, by, name="Ours", **settings):
    chosen = Settings(**{"epochs": 3, **settings})
    return start_training(collection=collection, name=name, settings=chosen, download=True, by=by)


@contextmanager
def scripted(after_epoch=lambda number: None):
    """Gives the orders that the job placed."""
    orders = []

    def train(order, load):
        orders.append(order)
        done = int(order.start) if isinstance(order.start, bytes) else 0
        scores = [
            [0.3 * example.cancer + (index * step % 7) / 14 for step in (1, 2, 3)]
            for index, example in enumerate(order.validation)
        ]
        for number in range(done + 1, order.settings.epochs + 1):
            yield Stage(f"epoch {number}: learning", 1, 2)
            epoch = Epoch(number, 0.7 / number, 0.5 + abs(number - 2) / 10, scores)
            yield Saved(epoch, str(number).encode(), "CPU")
            after_epoch(number)
        yield Finished(b"weights", 2, scores)

    with patch.object(job, "train", train), patch.object(files, "imagenet", lambda *_: None):
        yield orders


def on_record(collection, by, name="On record"):
    """A queued training of no exams, for a collection that has no splits."""
    counts = dict.fromkeys(("train", "validation"), exams.counted([]))
    training = Training.objects.create(
        collection=collection,
        name=name,
        design=DESIGN,
        settings=asdict(Settings()),
        imagenet=BACKBONES["resnet18"]._asdict(),
        may_download=False,
        sources=[],
        synthetic=False,
        counts=counts,
    )
    start_job(kind="training", scope=collection.scope, subject_id=training.pk, by=by)
    trail.record(collection.scope, "training started", by=by, records=[training])
    return training
