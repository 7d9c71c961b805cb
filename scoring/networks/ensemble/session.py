"""One training, from its start or a checkpoint to its end, in a process of its own."""

import os
from collections.abc import Callable

import torch

from scoring.networks.ensemble.child import Finished, Order, Saved, Stage, TrainingError
from scoring.networks.ensemble.learning import Learner


def carry_out(order: Order, tell: Callable[[Stage | Saved | Finished], None]) -> None:
    device, name = torch.device("cpu"), "CPU"
    if torch.cuda.is_available():
        # So that a resumed training repeats itself, as far as CUDA's kernels allow.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        device, name = torch.device("cuda"), torch.cuda.get_device_name()
    try:
        learner = Learner(
            order.settings,
            order.train,
            order.validation,
            cache=order.cache,
            device=device,
            progress=lambda *stage: tell(Stage(*stage)),
        )
        if isinstance(order.start, bytes):
            learner.restore(order.start)
        else:
            learner.begin(order.start)
        while not learner.is_finished:
            epoch = learner.run_epoch()
            tell(Saved(epoch, learner.checkpoint(), f"{name}, PyTorch {torch.__version__}"))
        tell(Finished(learner.weights(), learner.best_epoch, learner.best_scores.tolist()))
    except torch.OutOfMemoryError:
        raise TrainingError(
            "One exam does not fit the GPU's memory. Free it and resume, or train anew with "
            "fewer rows or a frozen backbone."
        ) from None
    except FloatingPointError:
        raise TrainingError(
            "The loss is no longer a number. Train anew with another seed."
        ) from None
