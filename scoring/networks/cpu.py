"""Networks on the CPU, through ONNX Runtime."""

import os
import warnings
from collections.abc import Callable
from functools import cache
from io import BytesIO

# Its official builds report to Microsoft unless this is set before they load. Nothing may leave.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import torch
from torch import Tensor, nn

from readerstudy.jobs.processes import cores
from scoring.networks.backend import Backend, Inputs, Network, Shape

# Of the largest output. The two engines differ by rounding alone, which is some 1e-6.
TOLERANCE = 1e-4


class OnnxNetwork(Network):
    """Exported at its real size: with dynamic axes, EfficientNet silently crops its input."""

    def __init__(self, module: nn.Module, shape: Shape) -> None:
        self.shape = shape
        probe = _probe(shape)
        graph, expected = export(module.eval(), probe[None])
        self.session = onnxruntime.InferenceSession(graph, _options(), ["CPUExecutionProvider"])
        error = float((self.run([probe]) - expected).abs().max())
        if not error <= TOLERANCE * max(1.0, float(expected.abs().max())):
            raise ArithmeticError(f"it differs from PyTorch by {error:.2g}")

    def run(self, inputs: Inputs) -> Tensor:
        feeds = ({"input": each[None].float().contiguous().numpy()} for each in inputs)
        return torch.cat([torch.from_numpy(self.session.run(None, feed)[0]) for feed in feeds])


class CpuBackend(Backend):
    def __init__(self, log: Callable[[str], None]) -> None:
        super().__init__(log)
        self.engines: set[str] = set()

    def network(self, module: nn.Module, shape: Shape, *, exact: bool = False) -> Network:
        if not exact:
            try:
                network = OnnxNetwork(module, shape)
            except Exception as error:
                self.log(f"A network runs in PyTorch, as ONNX Runtime will not do: {error}\n")
                self.engines.add(super().runtime()["engine"])
            else:
                self.engines.add(f"ONNX Runtime {onnxruntime.__version__}")
                return network
        return super().network(module, shape)

    def runtime(self) -> dict[str, str]:
        plain = super().runtime()
        return plain | {"engine": " and ".join(sorted(self.engines)) or plain["engine"]}


def export(module: nn.Module, example: Tensor) -> tuple[bytes, Tensor]:
    """The graph, and what PyTorch computed for the example while it was traced."""
    graph = BytesIO()
    outputs: list[Tensor] = []
    hook = module.register_forward_hook(lambda _, __, output: outputs.append(output))
    with hook, torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes seconds where the newer one takes a minute.
        torch.onnx.export(module, (example,), graph, input_names=["input"], dynamo=False)  # type: ignore[arg-type]
    return graph.getvalue(), outputs[0]


def _probe(shape: Shape) -> Tensor:
    """Noise that brightens towards one corner, so that losing any part of it shows."""
    ramp = torch.outer(torch.linspace(0.2, 1, shape[1]), torch.linspace(0.2, 1, shape[2]))
    noise = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    return (ramp * (230 + 25 * noise)).round()


@cache
def _options() -> onnxruntime.SessionOptions:
    # For the Windows builds that do not read the variable.
    onnxruntime.disable_telemetry_events()
    # Networks run one after another, so they can share their working memory.
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False
    options.intra_op_num_threads = cores()
    # An idle thread sleeps, and leaves its core to the web server.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
