"""The simulated studies that are timed, and their files."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from readerstudy.stats import Reads, RoeMetz
from readerstudy.stats.cases import Bools, Floats

#: Readers and cases, in two modalities.
SIZES = {"small": (6, 500), "large": (20, 2_000)}
DESIGNS: dict[str, dict[str, Any]] = {
    "continuous": {},
    "ties": {"levels": 101},
    "missing reads": {"levels": 101, "missing": 0.1},
    "weights": {"levels": 101, "benign": 1 / 3},
}
SEED = 1


def study(readers: int, cases: int, design: str = "ties", **changes: Any) -> Reads:
    """A quarter of the cases have cancer."""
    model = RoeMetz(readers=readers, diseased=cases // 4, healthy=cases - cases // 4)
    return replace(model, **DESIGNS[design], **changes).simulate(SEED).reads


def write(reads: Reads, path: Path) -> Path:
    truth, weight = reads.cases.truth.astype(int).tolist(), reads.cases.weight.tolist()
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["reader", "modality", "case", "truth", "score", "recall", "weight"])
        for row, (modality, reader) in enumerate(reads.series):
            score, recall = reads.ratings["score"][row].tolist(), reads.recall[row].tolist()
            table.writerows(
                [
                    reader,
                    modality,
                    reads.case_names[n],
                    truth[n],
                    score[n],
                    int(recall[n]),
                    weight[n],
                ]
                for n in np.flatnonzero(reads.listed[row]).tolist()
            )
    return path


def screening(cases: int) -> tuple[Bools, Floats]:
    """Truth and an AI's scores, with 16 cancers in 1,000 and an AUC of about 0.89."""
    truth = np.arange(cases) < 0.016 * cases
    return truth, np.random.default_rng(SEED).normal(size=cases) + 1.73 * truth
