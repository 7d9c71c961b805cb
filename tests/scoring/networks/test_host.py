"""Models in real child processes. Each start costs seconds, so one test walks through much."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from cases.imaging.errors import ImageError
from scoring.contract import CaseFailure, Identity, ScorerError, ScoringCancelledError
from scoring.networks.backend import Backend
from scoring.networks.pipeline import score_cases
from scoring.networks.scorer import NetworkScorer, unload_models
from tests.scoring.networks import tiny


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    yield
    unload_models()


def scorer(files=dict, name="tiny"):
    return NetworkScorer(Identity(name, "1", "0" * 64), "tests.scoring.networks.tiny:build", files)


def score(scorer, cases):
    return list(scorer.score(cases, cancelled=lambda: False, log=print))


def unreadable(name, error):
    def load():
        raise error

    case = tiny.case(name)
    return replace(case, images=(replace(case.images[0], load=load),))


def test_a_model_loads_once_at_low_priority_and_gives_way_to_later_ones():
    loads, cases = [], tiny.cases(12)

    def files():
        loads.append(1)
        return {}

    expected = [each.score for each in score_cases(tiny.Tiny(Backend()), cases, Backend())]
    with ThreadPoolExecutor(3) as threads:
        parts = threads.map(lambda n: score(scorer(files), cases[n : n + 4]), (0, 4, 8))
        assert [each.score for part in parts for each in part] == pytest.approx(expected, abs=1e-6)
    assert score(scorer(files), []) == []
    next(scorer(files).score(cases[:1], cancelled=lambda: False, log=print))
    damaged = unreadable("damaged", ImageError("A stored image was altered."))
    failure, fine = score(scorer(files), [damaged, cases[0]])
    assert failure == CaseFailure("damaged", "A stored image was altered.")
    assert fine.score == pytest.approx(expected[0], abs=1e-6)
    runtime = scorer(files).runtime()
    assert (runtime["device"], runtime["precision"], loads) == ("CPU", "fp32", [1])

    child = psutil.Process(scorer().host().child.process.pid)
    assert child.nice() == min(os.nice(0) + 5, 19)
    scorer(name="second").host()
    assert child.is_running()
    scorer(name="third").host()
    assert not child.is_running()


def test_an_empty_batch_sends_nothing_that_could_overtake_the_next():
    model = scorer()
    assert score(model, []) == []
    assert model.host().child is None


def test_cancel_ends_a_case_that_is_under_way_and_a_death_fails_no_case():
    model, said = scorer(), []
    results = model.score(
        [tiny.case("first"), tiny.case("endless"), *tiny.cases(30)],
        cancelled=lambda: "stuck" in said,
        log=said.append,
    )
    assert next(results).case_id == "first"
    child = model.host().child.process
    with pytest.raises(ScoringCancelledError):
        next(results)
    assert not child.is_alive()

    assert [each.case_id for each in score(model, [tiny.case("next")])] == ["next"]
    with pytest.raises(ScorerError, match="ended with status 3"):
        score(model, [tiny.case("fatal")])


def test_a_store_that_is_out_of_reach_stops_the_run_and_fails_no_case():
    with pytest.raises(ScorerError, match="cannot read the store: timed out"):
        score(scorer(), [unreadable("one", TimeoutError("timed out"))])


def test_loading_can_be_cancelled():
    with pytest.raises(ScoringCancelledError):
        list(scorer().score(tiny.cases(1), cancelled=lambda: True, log=print))
    assert scorer().host().child is None
