"""The statistics' benchmark times only equal answers, and needs no R."""

import numpy as np
import pytest

from benchmarks.processes import BenchmarkError
from benchmarks.stats import methods, peers, run
from benchmarks.stats.peers import Timing


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(run, "SIZES", {"small": (3, 60)})
    monkeypatch.setattr(methods, "SCREENED", 3_000)
    monkeypatch.setattr(peers, "timed", lambda work: Timing(0.001, work()))
    monkeypatch.setattr(peers, "installed", dict)


def test_without_r_it_says_so_and_agrees_with_the_plain_baselines(tiny, capsys):
    assert run.main(["--only", "small", "bootstrap"]) == 0
    out = capsys.readouterr().out
    assert "Not installed for Rscript, or left out: MRMCaov, iMRMC, pROC." in out
    assert "| `jackknife`, weights | 1.00 | leave-one-out | 1 | 1x | no peer has it |" in out
    assert ": met" not in out


def test_a_peer_with_another_answer_stops_the_run(tiny, monkeypatch, capsys):
    monkeypatch.setattr(peers, "installed", lambda: {"MRMCaov": "0.3.0"})
    monkeypatch.setattr(peers, "in_r", lambda work, file: Timing(9, [0.1, 0.1, 5, 0.5]))
    assert run.main(["--only", "small"]) == 2
    assert "but the peer [0.1, 0.1, 5.0, 0.5]" in capsys.readouterr().err


@pytest.mark.parametrize("ours", [[1 + 1e-8], [None], [np.nan], [1, 1]])
def test_nothing_but_the_same_number_passes(ours):
    with pytest.raises(BenchmarkError):
        methods.require_same("AUC", Timing(1, ours), Timing(1, [1]))
