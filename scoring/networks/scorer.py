"""A built-in model as a `Scorer`. Importing this imports no PyTorch."""

import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec

from scoring.contract import CaseInput, Identity, Result
from scoring.networks.host import Host, Watch

# Cases for each call: enough to keep a GPU busy, or about a minute of a small CPU. It only sets
# the pace, so a guess that needs no PyTorch will do.
BATCH_SIZE = 128 if shutil.which("nvidia-smi") else 8
# Each holds one to three gigabytes, so those used longest ago give way.
MODELS_KEPT = 2

_EXTRA = ("torch", "timm", "safetensors", "huggingface_hub", "cv2", "onnx", "onnxruntime")
_hosts: dict[str, Host] = {}
_hosts_lock = threading.Lock()


def missing_extra() -> str:
    """Why no built-in model can run here, if that is so."""
    if all(map(find_spec, _EXTRA)):
        return ""
    return (
        "The ai extra is not installed. On the server and on each worker, run "
        'pip install ".[ai]" in the checkout, then restart them.'
    )


@dataclass(frozen=True)
class NetworkScorer:
    identity: Identity
    # As "module:function". The function takes the files and a `Backend`, and returns a `Model`.
    build: str
    # Weights and settings by name. Called when the model loads, in a thread with no database.
    files: Callable[[], Mapping[str, bytes]] = field(repr=False, compare=False)

    def runtime(self) -> Mapping[str, str]:
        """Device, precision and engine. It loads the model, since its self-checks decide them."""
        return self.host().runtime()

    def score(
        self,
        cases: Sequence[CaseInput],
        *,
        cancelled: Callable[[], bool],
        log: Callable[[str], None],
    ) -> Iterator[Result]:
        return self.host().score(cases, Watch(cancelled, log))

    def host(self) -> Host:
        key = repr((self.build, self.identity))
        with _hosts_lock:
            host = _hosts.pop(key, Host(self.build, self.files))
            _hosts[key], host.files = host, self.files
            for other in list(_hosts.values())[:-MODELS_KEPT]:
                other.stop_if_idle()
        return host


def unload_models() -> None:
    with _hosts_lock:
        for host in _hosts.values():
            host.stop_if_idle()
