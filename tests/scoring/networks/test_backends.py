"""The GPU's code runs here on the CPU device."""

from functools import partial

import cv2
import numpy as np
import pytest
import torch

from scoring.contract import ScorerError
from scoring.networks import cpu, engine, probes
from scoring.networks.backend import Backend
from scoring.networks.gpu import GpuBackend, Mode
from scoring.networks.pipeline import score_cases
from tests.scoring.networks import tiny

INPUTS = torch.rand(70, *tiny.SHAPE, generator=torch.Generator().manual_seed(1)) * 255


def gpu(said, **mode):
    return GpuBackend(said.append, torch.device("cpu"), Mode(**mode))


def exactly(net, inputs=INPUTS):
    return Backend().network(net, tiny.SHAPE)(inputs)


def tuned(backend, net=None):
    model = tiny.Tiny(backend, net)
    backend.tune(lambda: model.score([model.prepare(case) for case in tiny.cases(2)]))
    return model


def test_resizing_on_the_device_gives_opencvs_very_pixels():
    random, backend = np.random.default_rng(0), gpu([])
    sizes = [random.integers(1, 300, 4).tolist() for _ in range(150)]
    for height, width, rows, columns in (*sizes, (512, 512, 256, 256), (2901, 1500, 2048, 1024)):
        picture = random.integers(0, 256, (height, width + 3), np.uint8)
        found = backend.resize(backend.upload(picture)[:, 3:], rows, columns)
        assert np.array_equal(found, cv2.resize(picture[:, 3:], (columns, rows)))


def test_onnx_runtime_gives_pytorchs_outputs():
    backend = cpu.CpuBackend(pytest.fail)
    found = backend.network(tiny.Net(), tiny.SHAPE)(INPUTS)
    torch.testing.assert_close(found, exactly(tiny.Net()), rtol=0, atol=1e-5)
    assert backend.runtime()["engine"].startswith("ONNX Runtime 1")


def test_an_export_that_computes_something_else_is_not_used(monkeypatch):
    class Cropping(tiny.Net):
        def forward(self, pictures):
            return super().forward(pictures[:, :, 8:])

    export, said = cpu.export, []
    monkeypatch.setattr(cpu, "export", lambda m, x: (export(Cropping(), x)[0], export(m, x)[1]))
    backend = cpu.CpuBackend(said.append)
    assert torch.equal(backend.network(tiny.Net(), tiny.SHAPE)(INPUTS), exactly(tiny.Net()))
    assert "differs from PyTorch" in said[0]
    assert backend.runtime()["engine"].startswith("PyTorch")


def test_a_network_refuses_another_size():
    with pytest.raises(ValueError, match="shape"):
        exactly(tiny.Net(), torch.zeros(1, 1, 64, 32))


@pytest.mark.parametrize("half", [False, True])
def test_a_result_does_not_depend_on_its_batch(half):
    backend = gpu([], half=half)
    model, cases = tuned(backend), tiny.cases(6)
    assert backend.runtime()["precision"] == ("fp16" if half else "fp32")
    together = list(score_cases(model, cases, backend))
    assert together == [next(score_cases(model, [case], backend)) for case in cases]
    error = (model.net(INPUTS) - exactly(tiny.Net())).abs().max()
    assert 1e-5 < error < 2e-3 if half else error < 1e-5


def test_an_exact_network_stays_in_fp32():
    backend = gpu([], half=True)
    tuned(backend)
    found = backend.network(tiny.Net(), tiny.SHAPE, exact=True)(INPUTS)
    torch.testing.assert_close(found, exactly(tiny.Net()), rtol=0, atol=1e-5)


class Shifted(tiny.Net):
    def __init__(self, always, in_half):
        super().__init__()
        self.always, self.in_half = always, in_half

    def forward(self, pictures):
        shift = self.always + self.in_half * torch.is_autocast_enabled("cpu")
        return super().forward(pictures) + shift


@pytest.mark.parametrize(("always", "in_half"), [(0, 0.01), (-6, 0.05)], ids=["high", "low"])
def test_half_precision_is_not_trusted_if_a_probe_moves(always, in_half):
    said = []
    backend = gpu(said, half=True)
    model = tuned(backend, Shifted(always, in_half))
    assert backend.runtime()["precision"] == "fp32"
    assert said[0].startswith("Not running in fp16: a probe scored")
    torch.testing.assert_close(model.net(INPUTS), exactly(Shifted(always, in_half)))


def test_an_input_that_overflows_half_precision_runs_in_full():
    said = []
    model, inputs = tuned(gpu(said, half=True)), INPUTS[:3].clone()
    others = model.net(inputs)[[0, 2]]
    inputs[1] *= 1e6
    found = model.net(inputs)
    torch.testing.assert_close(found[1], exactly(tiny.Net(), inputs)[1])
    assert torch.equal(found[[0, 2]], others)
    assert "overflowed" in said[0]


def test_out_of_memory_halves_a_networks_batch():
    class Hungry(tiny.Net):
        def forward(self, pictures):
            if len(pictures) > 20:
                raise torch.OutOfMemoryError
            return super().forward(pictures)

    said = []
    found = gpu(said).network(Hungry(), tiny.SHAPE)(INPUTS)
    torch.testing.assert_close(found, exactly(tiny.Net()))
    assert said[-1] == "Out of memory: the batch is now 16.\n"


def test_compilation_is_used_only_if_it_works(monkeypatch):
    def no_compiler(graph, inputs):
        raise FileNotFoundError("g++")

    compile_ = torch.compile
    for compiler, works in (("eager", True), (no_compiler, False)):
        monkeypatch.setattr(torch, "compile", partial(compile_, backend=compiler))
        backend = gpu([], half=True, compiled=True)
        model = tuned(backend)
        assert backend.runtime()["precision"] == "fp16"
        assert backend.runtime()["engine"].endswith("compiled") == works
        torch.testing.assert_close(model.net(INPUTS), exactly(tiny.Net()), rtol=0, atol=2e-3)


def test_loading_checks_half_precision_on_the_probes(monkeypatch):
    monkeypatch.setattr(engine, "probe_cases", lambda: probes.probe_cases()[:2])
    said = []
    backend = gpu(said, half=True)
    engine.load_model("tests.scoring.networks.tiny:build", {}, backend)
    assert (backend.runtime()["precision"], said) == ("fp16", [])


def test_cuda_is_used_when_present_in_the_mode_that_is_set(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert engine.choose_backend(print).runtime()["device"] == "CPU"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert engine.choose_backend(print).device.type == "cuda"
    assert engine.choose_backend(print).wanted == Mode(half=True)
    monkeypatch.setenv("READERSTUDY_GPU_MODE", "fp32")
    assert engine.choose_backend(print).wanted == Mode()
    monkeypatch.setenv("READERSTUDY_GPU_MODE", "half")
    with pytest.raises(ScorerError, match="one of: fp32, fp16"):
        engine.choose_backend(print)
