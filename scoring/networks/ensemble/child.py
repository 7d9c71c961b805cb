"""Training in a child process, which readers outrank and which cannot take the site down.

The child needs no Django: it asks its parent for each image.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from readerstudy.jobs.processes import follow_parent, interrupts_held
from scoring.networks.ensemble.examples import Epoch, Example
from scoring.networks.ensemble.settings import Settings

POLL_SECONDS = 0.3


class TrainingError(Exception):
    """The message gives a coordinator the cause and the way out."""


@dataclass(frozen=True)
class Order:
    """Every film must load through `FromParent`."""

    settings: Settings
    train: Sequence[Example]
    validation: Sequence[Example]
    cache: Path
    # A checkpoint to go on from, or else the file of ImageNet weights.
    start: bytes | Path


@dataclass(frozen=True)
class Stage:
    name: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Saved:
    epoch: Epoch
    checkpoint: bytes
    device: str


@dataclass(frozen=True)
class Finished:
    weights: bytes
    epoch: int
    # By those weights, for each validation exam: each member's score.
    scores: list[list[float]]


# In the child, its end of the pipe. Threads that load images take turns at it.
_pipes: list[Connection] = []
_turn = threading.Lock()


@dataclass(frozen=True)
class FromParent:
    image_id: str

    def __call__(self) -> bytes:
        with _turn:
            _pipes[0].send(self)
            return _pipes[0].recv_bytes()


def train(order: Order, load: Callable[[str], bytes]) -> Generator[Stage | Saved | Finished]:
    """Yields a few times a second. Closing it ends the child."""
    spawn = multiprocessing.get_context("spawn")
    pipe, theirs = spawn.Pipe()
    process = spawn.Process(target=_serve, args=(theirs,), daemon=True)
    with interrupts_held(), theirs:
        process.start()
    stage = Stage("loading the backbone")
    try:
        pipe.send(order)
        while True:
            match pipe.recv() if pipe.poll(POLL_SECONDS) else stage:
                case FromParent(image_id):
                    pipe.send_bytes(load(image_id))
                case TrainingError() as error:
                    raise error
                case Finished() as finished:
                    yield finished
                    return
                case message:
                    stage = message if isinstance(message, Stage) else stage
                    yield message
    except (EOFError, BrokenPipeError, ConnectionResetError):
        process.join(5)
        raise TrainingError(
            f"The training's process ended with status {process.exitcode}. Check the worker's "
            "memory and its log, then resume."
        ) from None
    finally:
        process.kill()
        process.join()
        pipe.close()


def _serve(pipe: Connection) -> None:
    follow_parent()
    _pipes.append(pipe)
    # Idle threads sleep, and leave their cores to the site. PyTorch reads this as it loads.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    order = pipe.recv()
    # Only the child imports PyTorch.
    from scoring.networks.ensemble.session import carry_out

    try:
        carry_out(order, pipe.send)
    except TrainingError as error:
        pipe.send(error)
