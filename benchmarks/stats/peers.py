"""The R packages where they are installed, and a plain leave-one-out baseline."""

import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.processes import BenchmarkError
from readerstudy.stats import Reads
from readerstudy.stats.cases import Bools, Floats
from readerstudy.stats.obuchowski import obuchowski_rockette

PACKAGES = ("MRMCaov", "iMRMC", "pROC")


@dataclass(frozen=True)
class Timing:
    seconds: float
    numbers: Sequence[float | None]


def timed(work: Callable[[], Sequence[float | None]]) -> Timing:
    """The median CPU time of the calls that fit in a second."""
    times: list[float] = []
    while sum(times) < 1:
        began = time.process_time()
        numbers = work()
        times.append(time.process_time() - began)
    return Timing(median(times), numbers)


def installed() -> dict[str, str]:
    """The version of each package that `Rscript` has."""
    if not shutil.which("Rscript"):
        return {}
    asked = (_rscript("-e", f'cat(format(packageVersion("{name}")))') for name in PACKAGES)
    return {
        name: one.stdout for name, one in zip(PACKAGES, asked, strict=True) if not one.returncode
    }


def in_r(work: str, file: Path) -> Timing:
    done = _rscript(str(Path(__file__).with_suffix(".R")), work, str(file))
    if done.returncode:
        raise BenchmarkError(f"R could not do {work}:\n{done.stderr[-2000:]}")
    seconds, *numbers = map(float, done.stdout.splitlines()[-1].replace("NA", "NaN").split())
    return Timing(seconds, numbers)


def _rscript(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["Rscript", *arguments], capture_output=True, text=True, check=False)


def plain_auc(truth: Bools, score: Floats, weight: Floats) -> float:
    order = np.argsort(score[~truth])
    healthy, below = score[~truth][order], np.append(0, weight[~truth][order].cumsum())
    wins = (
        below[healthy.searchsorted(score[truth])]
        + below[healthy.searchsorted(score[truth], "right")]
    )
    return float(np.average(wins, weights=weight[truth]) / 2 / below[-1])


def leave_one_out(reads: Reads, *, weighted: bool) -> list[float | None]:
    """The jackknife as it is defined: every AUC again without each case."""
    truth, size = reads.cases.truth, len(reads.case_names)
    weight = reads.cases.weight if weighted else np.ones(size)

    def areas(keep: Bools) -> list[float]:
        rows = ((row, keep & ~np.isnan(row)) for row in reads.ratings["score"])
        return [plain_auc(truth[own], row[own], weight[own]) for row, own in rows]

    left_out = np.array([areas(np.arange(size) != case) for case in range(size)])
    covariance = np.cov(left_out.T, bias=True) * (size - 1)
    figures = np.reshape(areas(np.ones(size, bool)), (2, -1))
    found = obuchowski_rockette(figures, covariance, None).differences[0, 1]
    return [found.value, found.variance**0.5, found.df, found.p()]


def plain_bootstrap(truth: Bools, score: Floats, replicates: int) -> list[float]:
    random, ones = np.random.default_rng(0), np.ones(len(truth))
    draws = (random.integers(len(truth), size=len(truth)) for _ in range(replicates))
    areas = [plain_auc(truth[drawn], score[drawn], ones) for drawn in draws]
    return [plain_auc(truth, score, ones), *np.quantile(areas, (0.025, 0.975)).tolist()]
