"""Checks on the plain arrays that the paired tests and the measures of agreement take."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from readerstudy.stats.cases import Floats, Ints
from readerstudy.stats.estimates import Estimate
from readerstudy.stats.reads import Numbers, StatsError

Labels = Iterable[Hashable]


@dataclass(frozen=True, kw_only=True)
class Finding(Estimate):
    """An estimate that names its method. `notes` says why a value is `None`."""

    method: str
    #: The cases that were analysed.
    n: int
    notes: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple | list) else v for k, v in vars(self).items()}


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise StatsError(f"{name} must be one of: {', '.join(map(str, choices))}; not {value!r}.")


def numbers(name: str, values: Numbers, size: int | None = None, *, ndim: int = 1) -> Floats:
    """Finite numbers, with NaN for a blank."""
    try:
        found = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise StatsError(f"{name} must hold numbers, with None for a blank.") from None
    check_shape(name, found.shape, size, ndim)
    if np.isinf(found).any():
        raise StatsError(f"{name} holds an infinite value. Give finite numbers.")
    return found


def check_shape(name: str, shape: tuple[int, ...], size: int | None = None, ndim: int = 1) -> None:
    if len(shape) != ndim:
        layout = "one value a case" if ndim == 1 else "one row a reader and one column a case"
        raise StatsError(f"{name} must have {layout}.")
    if size is not None and shape[-1] != size:
        raise StatsError(f"{name} has {shape[-1]:,} values for {size:,} cases.")


def is_blank(label: object) -> bool:
    return label is None or label != label or label == ""


def groups(name: str, labels: Labels | None, size: int) -> Ints:
    """Equal numbers for equal labels. With no labels, each case is a group of its own."""
    if labels is None:
        return np.arange(size)
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iu":
        check_shape(name, labels.shape, size)
        return np.unique(labels, return_inverse=True)[1]
    cells = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    check_shape(name, (len(cells),), size)
    code_of = {label: code for code, label in enumerate(dict.fromkeys(cells))}
    if any(map(is_blank, code_of)):
        raise StatsError(f"{name} has a blank. Give every case a label, if need be its own.")
    return np.fromiter(map(code_of.__getitem__, cells), np.intp, size)
