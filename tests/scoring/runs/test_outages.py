"""An outage costs no case its score."""

import shutil
import sys
from types import SimpleNamespace

import pytest

from cases import store
from readerstudy import outages
from readerstudy.jobs.runner import run_job
from readerstudy.jobs.sweep import sweep
from scoring.actions import score_collection
from scoring.external import ExternalScorer
from scoring.models import Score
from tests import cast
from tests.readerstudy.jobs.conftest import fall_silent

HALF = """
import json, sys
cases = json.load(open(sys.argv[1] + "/manifest.json"))["cases"]
print("case,score", *(f"{c['case']},0.5" for c in cases), sep="\\n", file=open(sys.argv[2], "w"))
"""


def lose_the_store(patch):
    def fail(sha256):
        raise outages.OutageError(outages.STORAGE_AWAY)

    patch.setattr(store, "load", fail)
    return outages.STORAGE_AWAY


def fill_the_temporary_folder(patch):
    """The command does not notice, and ends well."""
    usage = shutil.disk_usage
    patch.setattr(
        shutil,
        "disk_usage",
        lambda path: SimpleNamespace(free=0) if path.name.startswith("scoring-") else usage(path),
    )
    return outages.DISK_FULL


@pytest.mark.parametrize("cause", [lose_the_store, fill_the_temporary_folder])
def test_a_run_waits_and_then_scores_every_case(collection, cora, offer, monkeypatch, cause):
    command = [sys.executable, "-I", "-S", "-c", HALF, "{input}", "{output}/cases.csv"]
    offer(scorer=ExternalScorer("Model", "1", command))
    cast.fill(collection, normal=2, files=True)
    job = score_collection(collection=collection, scorer="Model", by=cora).job
    with monkeypatch.context() as patch:
        outage = cause(patch)
        run_job(job.pk, patient=True)
    job.refresh_from_db()
    assert (job.state, job.outage, Score.objects.count()) == ("queued", outage.words, 0)
    fall_silent()
    sweep()
    cast.finish(job)
    assert list(Score.objects.values_list("score", flat=True)) == [0.5, 0.5]
