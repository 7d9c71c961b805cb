from dataclasses import dataclass, field, replace

import pytest

from readerstudy.jobs.runner import run_job
from scoring import registry
from scoring.contract import Identity
from scoring.offer import Offer
from tests import cast


@dataclass
class Made:
    """A scorer in the test's own process. `says` gives a batch's results."""

    name: str
    sha256: str = "a" * 64
    says: object = lambda cases: map(cast.ai_says, cases)
    batches: list = field(default_factory=list)

    @property
    def identity(self):
        return Identity(self.name, "1", self.sha256)

    def score(self, cases, *, cancelled, log):
        self.batches.append(cases)
        log(f"saw {len(cases)} <cases>")
        return self.says(cases)


@pytest.fixture
def offer(monkeypatch):
    """`offer("A", batch_size=2)` puts a `Made` on offer, or changes that offer, and gives it."""
    made, published = {}, registry.pretrained.offers
    monkeypatch.setattr(registry.pretrained, "offers", lambda: published() | made)

    def add(name="Model", **fields):
        first = Offer(Made(name, sha256=name.encode().hex().ljust(64, "0")))
        made[name] = replace(made.get(name, first), **fields)
        return made[name].scorer

    return add


def ended(job):
    run_job(job.pk)
    job.refresh_from_db()
    return job
