"""The training job. Each epoch commits with its checkpoint, so a stop loses at most one."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from cases import store
from cases.models import Split
from readerstudy.accounts.permissions import Permission
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from scoring import registry
from scoring.models import TrainedModel, Training, TrainingEpoch
from scoring.models.training import JOB
from scoring.networks.ensemble.child import Finished, Order, Saved, Stage, TrainingError, train
from scoring.networks.ensemble.imagenet import Weights
from scoring.networks.ensemble.settings import DESIGN, MEMBERS, Settings
from scoring.networks.scorer import missing_extra
from scoring.training import exams, files


@job_kind(JOB, Permission.MANAGE_COLLECTION, queue="gpu", lengthy=True)
def train_ensemble(claim: Claim) -> None:
    training = Training.objects.select_related("collection").get(pk=claim.job.subject_id)
    if training.result is None:
        files.clear_caches()
        try:
            _train(claim, training)
        except TrainingError as error:
            raise RefusedError(str(error)) from None
    files.keep_only(training.pk, training.model.sha256)
    files.clear_caches()


def _train(claim: Claim, training: Training) -> None:
    if why := missing_extra():
        raise RefusedError(why)
    if training.design != DESIGN:
        raise RefusedError("Another version of the software began this training. Start a new one.")
    exams.require_same_splits(training)
    claim.progress("fetching weights")
    last = files.cited_by(training.pk)
    order = Order(
        Settings(**training.settings),
        exams.examples_of(training, Split.TRAIN),
        exams.examples_of(training, Split.VALIDATION),
        files.cache_of(training),
        start=files.load(training.pk, last)
        if last
        else files.imagenet(Weights(**training.imagenet), training.may_download),
    )
    truth = [example.cancer for example in order.validation]
    with closing(train(order, store.load)) as messages:
        for message in messages:
            match message:
                case Stage(name, done, total):
                    claim.progress(name, done, total)
                case Saved():
                    _keep_epoch(claim, training, message, truth)
                case Finished():
                    _keep_model(claim, training, message, truth)


def _keep_epoch(claim: Claim, training: Training, saved: Saved, truth: Sequence[bool]) -> None:
    epoch, previous = saved.epoch, files.cited_by(training.pk)
    aucs = {name: auc["estimate"] for name, auc in _aucs(truth, epoch.scores).items()}
    sha256 = files.save(training.pk, saved.checkpoint)
    with claim.batch():
        row = TrainingEpoch.objects.create(
            training=training,
            number=epoch.number,
            training_loss=epoch.training_loss,
            validation_loss=epoch.validation_loss,
            aucs=aucs,
            device=saved.device,
            checkpoint=sha256,
        )
        _record(claim, training, "epoch trained", {"epoch": epoch.number}, row)
    if previous:
        files.remove(training.pk, previous)


def _keep_model(claim: Claim, training: Training, end: Finished, truth: Sequence[bool]) -> None:
    women = exams.women_of(training.pk, Split.VALIDATION)
    aucs = _aucs(truth, end.scores, replicates=2000, women=women)
    sha256 = files.save(training.pk, end.weights)
    with claim.batch():
        exams.require_same_splits(training)
        if training.name in registry.offers():
            raise RefusedError(
                f"Another scorer has taken the name {training.name} meanwhile. If scorers.toml "
                "declares it, rename it there and resume. Or else train under another name."
            )
        model = TrainedModel.objects.create(
            training=training, sha256=sha256, epoch=end.epoch, aucs=aucs
        )
        _record(claim, training, "model trained", {"sha256": sha256, "epoch": end.epoch}, model)


def _record(
    claim: Claim,
    training: Training,
    action: str,
    new: dict[str, Any],
    row: TrainingEpoch | TrainedModel,
) -> None:
    job = claim.job
    trail.record(job.scope, action, by=job.actor, subject=training.name, new=new, records=[row])


def _aucs(
    truth: Sequence[bool],
    scores: list[list[float]],
    *,
    replicates: int = 100,
    women: list[int] | None = None,
) -> dict[str, dict[str, Any]]:
    # Imported late: a scoring run, whose job is declared beside this one, needs no SciPy.
    from readerstudy.stats import bootstrap

    members = np.array(scores).T
    named = {"ensemble": members.mean(axis=0), **dict(zip(MEMBERS, members, strict=True))}
    found = {
        name: bootstrap(truth, each, metric="auc", seed=0, replicates=replicates, patient=women)
        for name, each in named.items()
    }
    return {
        name: {"estimate": auc.estimate, "ci": auc.ci and list(auc.ci)}
        for name, auc in found.items()
    }
