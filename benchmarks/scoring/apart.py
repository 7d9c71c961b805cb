"""Calls in a process of their own. Like a worker, the benchmark's own never imports PyTorch."""

import multiprocessing
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def apart(function: str, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_call, function, *arguments).result()


def _call(function: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(function)(*arguments)
