"""The process that holds a model. `host.py` is the other end of its pipe."""

import os
import pkgutil
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

import cv2
import torch

from readerstudy.jobs.processes import cores
from scoring.contract import CaseInput, CaseScore, ScorerError
from scoring.networks.ahead import ahead
from scoring.networks.backend import Backend
from scoring.networks.cpu import CpuBackend
from scoring.networks.gpu import GpuBackend, Mode
from scoring.networks.model import Model
from scoring.networks.pipeline import score_cases
from scoring.networks.probes import probe_cases

MODES = {
    "fp32": Mode(),
    "fp16": Mode(half=True),
    "fp16-compiled": Mode(half=True, compiled=True),
}


def choose_backend(log: Callable[[str], None]) -> Backend:
    wanted = os.environ.get("READERSTUDY_GPU_MODE") or "fp16"
    if wanted not in MODES:
        raise ScorerError(f"READERSTUDY_GPU_MODE must be one of: {', '.join(MODES)}.")
    if torch.cuda.is_available():
        return GpuBackend(log, torch.device("cuda"), MODES[wanted])
    return CpuBackend(log)


def load_model(build: str, files: Mapping[str, bytes], backend: Backend) -> Model[Any]:
    model: Model[Any] = pkgutil.resolve_name(build)(files, backend)

    @cache
    def probes() -> list[Any]:
        return [model.prepare(case) for case in probe_cases()]

    def score_probes() -> list[CaseScore]:
        with torch.inference_mode():
            return list(model.score(probes()))

    backend.tune(score_probes)
    return model


def serve(pipe: Connection) -> None:
    """Receive a model; then, again and again, a number of cases and those cases."""
    torch.set_num_threads(cores())
    # The decoding threads are parallel already.
    cv2.setNumThreads(1)
    try:
        backend = choose_backend(lambda text: pipe.send(("log", text)))
        build, files = pipe.recv()
        model = load_model(build, files, backend)
        del files
        pipe.send(("ready", backend.runtime()))
        while True:
            for result in score_cases(model, _received(pipe, backend), backend):
                pipe.send(("result", result))
    except (EOFError, ConnectionError):
        return
    except ScorerError as error:
        pipe.send(("error", str(error)))
    except Exception as error:
        pipe.send(("log", traceback.format_exc()))
        pipe.send(("error", f"The model could not run: {type(error).__name__}: {error}"))


def _received(pipe: Connection, backend: Backend) -> Iterator[CaseInput]:
    count = range(pipe.recv())
    for _, case in ahead(lambda _: pipe.recv(), count, threads=1, depth=backend.cases_at_once):
        yield case.result()
