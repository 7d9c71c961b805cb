import subprocess
import sys
import threading
from itertools import count, islice

import pytest
import torch

from scoring.contract import CaseFailure, CaseScore, ScorerError
from scoring.networks.ahead import ahead
from scoring.networks.backend import Backend
from scoring.networks.pipeline import score_cases
from tests.scoring.networks import tiny


@pytest.fixture
def backend():
    said = []
    backend = Backend(said.append)
    backend.said, backend.cases_at_once, backend.decoders = said, 4, 2
    return backend


def test_a_case_that_fails_gets_its_cause_and_spares_its_batch(backend):
    good = tiny.cases(3)
    alone = [next(score_cases(tiny.Tiny(Backend()), [case], Backend())) for case in good]
    mixed = [good[0], tiny.case("refused"), good[1], tiny.case("faulty"), tiny.case("nan"), good[2]]

    results = list(score_cases(tiny.Tiny(backend), mixed, backend))

    assert [each for each in results if isinstance(each, CaseScore)] == alone
    assert len({each.score for each in alone}) == 3
    assert {each.case_id: each.cause for each in results if isinstance(each, CaseFailure)} == {
        "refused": "It has no CC.",
        "faulty": "The model failed on this case (KeyError). The run's log says more.",
        "nan": "The model's score for this case is not a number.",
    }
    assert "KeyError: 'a bug'" in "".join(backend.said)


def test_it_looks_only_a_few_cases_ahead(backend):
    numbers, case = count(), tiny.case("one")
    endless = (case for _ in numbers)
    assert len(list(islice(score_cases(tiny.Tiny(backend), endless, backend), 40))) == 40
    assert next(numbers) <= 40 + 4


def test_later_cases_are_decoded_while_a_network_runs():
    second = threading.Event()

    class Overlapping(tiny.Tiny):
        def prepare(self, case):
            if case.id == "1":
                second.set()
            return super().prepare(case)

        def score(self, cases):
            assert second.wait(30)
            return super().score(cases)

    backend = Backend()
    first = next(score_cases(Overlapping(backend), tiny.cases(2), backend))
    assert isinstance(first, CaseScore)


class Cramped(tiny.Tiny):
    room = 2

    def score(self, cases):
        if len(cases) > self.room:
            raise torch.OutOfMemoryError
        return super().score(cases)


def test_out_of_memory_shrinks_the_batch_and_changes_no_score(backend):
    cases = tiny.cases(7)
    expected = list(score_cases(tiny.Tiny(backend), cases, backend))
    assert list(score_cases(Cramped(backend), cases, backend)) == expected
    assert backend.said == ["Out of memory: now 2 cases at a time.\n"]


def test_the_workers_own_faults_stop_the_run_and_fail_no_case(backend):
    full = Cramped(backend)
    full.room = 0
    with pytest.raises(ScorerError, match="out of memory on a single case"):
        list(score_cases(full, tiny.cases(2), backend))
    with pytest.raises(ScorerError, match="could not run on this worker"):
        list(score_cases(tiny.Tiny(backend, torch.nn.Linear(5, 5)), tiny.cases(2), backend))


def test_the_last_cases_are_still_decoded_when_all_are_gathered_before_any_is_awaited():
    go = threading.Event()
    gathered = list(ahead(lambda number: go.wait() and number, (1, 2, 3), threads=1, depth=4))
    go.set()
    assert [outcome.result() for _, outcome in gathered] == [1, 2, 3]


def test_scores_in_the_wrong_order_are_never_kept(backend):
    class Reversing(tiny.Tiny):
        def score(self, cases):
            return super().score(cases)[::-1]

    with pytest.raises(ScorerError, match="another order"):
        list(score_cases(Reversing(backend), tiny.cases(2), backend))


def test_it_imports_without_django_or_telemetry_and_an_identity_needs_no_pytorch():
    script = """
import os, pkgutil, sys

def require_silence(event, details):
    if event == "import" and details[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(require_silence)
sys.modules["django"] = sys.modules["celery"] = None
from scoring.networks.mammoscreen import published
assert len(published.scorer(None).identity.sha256) == 64
import benchmarks.scoring.__main__
assert not {"torch", "cv2", "onnxruntime"} & set(sys.modules)
import scoring.networks, benchmarks.scoring.weights
for module in pkgutil.walk_packages(scoring.networks.__path__, "scoring.networks."):
    __import__(module.name)
assert "onnxruntime" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
