"""It learns: the real job on phantoms, then a real scoring run on phantoms that it never saw."""

import multiprocessing
import random
from dataclasses import asdict, replace

import pytest

from readerstudy.audit.verify import verify_site
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.runner import run_job
from readerstudy.stats import Region, bootstrap, is_hit
from scoring import registry
from scoring.actions import score_collection
from scoring.networks.ensemble.settings import MEMBERS, Settings
from scoring.networks.scorer import unload_models
from scoring.training import job as training_job
from scoring.training.actions import start_training
from tests import cast
from tests.scoring.ensemble import phantoms

pytestmark = pytest.mark.usefixtures("imagenet")
SETTINGS = Settings(rows=256, epochs=6)
COUNTS = {
    "train": {"cancer": 14, "normal": 12, "benign": 2},
    "validation": {"cancer": 5, "normal": 5},
    "test": {"cancer": 20, "normal": 18, "benign": 2},
}


@pytest.fixture(autouse=True)
def _unloaded():
    yield
    unload_models()


def started(collection, cora, relabel=lambda examples: examples):
    """The training, and the test split's examples by exam code."""
    for split in ("train", "validation"):
        for example in relabel(phantoms.examples(split, **COUNTS[split])):
            phantoms.add(collection, split, example)
    unseen = phantoms.examples("test", **COUNTS["test"])
    by_code = {phantoms.add(collection, "test", example).code: example for example in unseen}
    training = start_training(
        collection=collection, name="Ours", settings=SETTINGS, download=True, by=cora
    )
    return training, by_code


def measured(collection, cora, unseen):
    """The lower ends of the 95% intervals of the AUCs, and how often the best mark hit."""
    run = score_collection(collection=collection, scorer="Ours", splits=["test"], by=cora)
    cast.finish(run.job)
    rows = [(unseen[score.case], score) for score in run.scores.all()]
    assert len(rows) == len(unseen)
    truth = [example.cancer for example, _ in rows]
    columns = {name: [score.members[name] for _, score in rows] for name in MEMBERS}
    columns["ensemble"] = [score.score for _, score in rows]
    aucs = {name: bootstrap(truth, each, metric="auc", seed=0) for name, each in columns.items()}
    hits = [
        is_hit(
            [Region(m["image"], m["x"], m["y"], m["width"], m["height"]) for m in score.marks[:1]],
            [Region(f.image.id, **asdict(one.box)) for f in example.films for one in f.findings],
        )
        for example, score in rows
        if example.cancer
    ]
    lowest = {name: auc.ci[0] if auc.ci else auc.estimate for name, auc in aucs.items()}
    print({name: auc.estimate for name, auc in aucs.items()}, lowest, sum(hits))
    return lowest, sum(hits) / len(hits)


def test_each_member_learns_and_the_marks_hit_though_the_job_was_cancelled_midway(
    collection, cora, monkeypatch
):
    training, unseen = started(collection, cora)
    keep = training_job._keep_epoch

    def keep_then_cancel(claim, training, saved, truth):
        keep(claim, training, saved, truth)
        if saved.epoch.number == 2:
            cancel_job(job=training.job, by=cora)

    monkeypatch.setattr(training_job, "_keep_epoch", keep_then_cancel)
    children = set(multiprocessing.active_children())
    run_job(training.job.pk)
    assert (training.job.state, training.epochs.count()) == ("cancelled", 2)
    assert set(multiprocessing.active_children()) <= children
    assert "Ours" not in registry.offers()

    resume_job(job=training.job, by=cora)
    cast.finish(training.job)
    assert [epoch.number for epoch in training.epochs.order_by("pk")] == [1, 2, 3, 4, 5, 6]
    lowest, hits = measured(collection, cora, unseen)
    assert min(lowest.values()) > 0.5
    assert hits >= 0.6
    assert list(verify_site()) == []


def test_with_shuffled_labels_the_same_check_fails(collection, cora):
    def shuffled(examples):
        """Half of the cancers and half of the others are called cancer, with no box or side."""
        order = sorted(random.Random(1).sample(examples, len(examples)), key=lambda e: e.cancer)
        for number, example in enumerate(order):
            films = tuple(replace(film, findings=()) for film in example.films)
            yield replace(example, films=films, cancer=number % 2 == 0)

    training, unseen = started(collection, cora, shuffled)
    cast.finish(training.job)
    lowest, hits = measured(collection, cora, unseen)
    assert lowest["ensemble"] < 0.5
    assert hits < 0.6
