"""What is known of each case, whoever reads it: its truth, its weight and its woman."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def sum_by(groups: Ints, values: Floats, size: int) -> Floats:
    """Sum each row of `values` into `size` groups, numbered from 0."""
    rows = len(values)
    flat = groups + size * np.arange(rows)[:, None]
    sums = np.bincount(flat.ravel(), values.ravel(), rows * size)
    return np.asarray(sums, dtype=np.float64).reshape(rows, size)


@dataclass(frozen=True)
class Cases:
    """The columns of a grid of ratings. A row of such a grid is one reader in one modality."""

    truth: Bools
    weight: Floats
    #: Equal numbers mark the cases of one woman.
    patient: Ints

    def __getitem__(self, keep: Bools) -> "Cases":
        if keep.all():
            return self
        return Cases(self.truth[keep], self.weight[keep], self.patient[keep])

    @cached_property
    def cluster(self) -> Ints:
        """`patient`, numbered from 0 without gaps."""
        return np.unique(self.patient, return_inverse=True)[1]

    @cached_property
    def patients(self) -> int:
        if (self.patient[1:] > self.patient[:-1]).all():
            return len(self.patient)
        return int(self.cluster.max()) + 1

    @property
    def clustered(self) -> bool:
        return self.patients < len(self.truth)

    @cached_property
    def plain(self) -> bool:
        """Whether the cases are independent and count equally, as the textbook formulas assume."""
        return not self.clustered and bool((self.weight == 1).all())

    def per_patient(self, values: Floats) -> Floats:
        """Sum each row over the cases of each woman."""
        return sum_by(self.cluster, values, self.patients) if self.clustered else values

    def effective_women(self, among: Bools) -> float:
        """How many equally weighted women these cases are worth (Kish)."""
        weights = self.per_patient((self.weight * among)[None])
        return float(weights.sum() ** 2 / (weights**2).sum())

    def fewest(self, read: Bools, classes: tuple[bool, ...]) -> Ints:
        """For each row, how many women it read in the scarcest of `classes`; with none, in all."""
        if not self.clustered and read.all():
            sizes = [np.count_nonzero(self.truth == kind) for kind in classes]
            return np.full(len(read), min(sizes, default=len(self.truth)))
        owns = [read & (self.truth == kind) for kind in classes] or [read]
        counts = [
            (self.per_patient(own * 1.0) > 0 if self.clustered else own).sum(axis=1) for own in owns
        ]
        return np.asarray(np.min(counts, axis=0))
