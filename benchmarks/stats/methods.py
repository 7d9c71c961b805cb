"""Each method's analysis call, beside the same method in a peer."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.processes import BenchmarkError
from benchmarks.report import Goal, Report, note
from benchmarks.stats import peers, studies
from benchmarks.stats.peers import Timing
from readerstudy.stats import Reads, analyze, bootstrap, roc_curves

MRMC, BOOTSTRAP = Goal(100), Goal(30)
HEADS = ("ours, CPU ms", "beside", "its CPU ms", "faster by", "goal")
CLOSED_FORM = 1e-9
SCREENED, REPLICATES = 25_856, 2_000
#: Two bootstraps differ by chance: each end by about 2% of the width, as a standard deviation.
BY_CHANCE = 0.1


@dataclass(frozen=True)
class Work:
    name: str
    metric: str = "auc"
    method: str = "jackknife"
    package: str = "MRMCaov"
    #: The designs that are timed, and those of them that the package has no method for.
    designs: tuple[str, ...] = ("continuous", "ties", "missing reads")
    lacking: tuple[str, ...] = ("weights",)
    #: How far the numbers may differ: as a share of the SE for the first two, of df, and in p.
    slack: float = 0

    def ours(self, reads: Reads, weighted: bool) -> list[float | None]:
        result = analyze(reads, metric=self.metric, method=self.method, weighted=weighted)
        (one,) = result.differences
        numbers = [one.estimate, one.se, one.df, one.p]
        if self.package == "iMRMC":
            # Its one call gives these as well.
            _ = result.readers, roc_curves(reads)
            numbers.append(analyze(reads, method="mle").differences[0].se)
        return numbers


WORKS = (
    # Without ties, MRMCaov 0.3.0's jackknife stops with an error from its progress bar.
    Work("jackknife", designs=("ties", "missing reads", "weights")),
    Work("delong", method="delong", lacking=("missing reads",)),
    Work("unbiased", method="unbiased"),
    # MRMCaov can interpolate across a vertical step at the boundary, where pROC and we do not.
    Work("pauc", metric="pauc", designs=("ties",), slack=0.03),
    Work("sensitivity", metric="sensitivity", designs=("ties", "missing reads")),
    Work("ustat", method="ustat", package="iMRMC", designs=("ties", "missing reads")),
)


def mrmc_rows(
    report: Report, size: tuple[int, int], packages: Collection[str], folder: Path
) -> Iterator[list[str]]:
    for design in studies.DESIGNS:
        file = studies.write(studies.study(*size, design), folder / "reads.csv")
        reads, weighted = Reads.from_file(file), design == "weights"
        baseline = None
        for work in (work for work in WORKS if design in work.designs):
            what = f"{work.name}, {design}, {size[0]} x {size[1]:,}"
            ours = peers.timed(partial(work.ours, reads, weighted))
            if work.package in packages and design not in work.lacking:
                theirs = peers.in_r(work.name, file)
                cells = _against(report, what, work, ours, theirs)
            else:
                baseline = baseline or peers.timed(
                    partial(peers.leave_one_out, reads, weighted=weighted)
                )
                if work.name == "jackknife":
                    require_same(what, ours, baseline)
                cells = _beside(ours, baseline, "leave-one-out")
                cells[-1] = "no peer has it" if design in work.lacking else f"no {work.package}"
            note(f"{what}: {cells[3]}")
            yield [f"`{work.name}`, {design}", *cells]


def _against(report: Report, what: str, work: Work, ours: Timing, theirs: Timing) -> list[str]:
    _, se, df, *rest = np.array(theirs.numbers, float)
    if np.isnan(se):
        # MRMCaov's unbiased method, on a large study with missing reads.
        return [*_beside(ours, theirs, work.package)[:-1], "it gives no standard error"]
    require_same(what, ours, theirs, work.slack * np.r_[se, se, df, np.ones(len(rest))])
    return _beside(ours, theirs, work.package, (report, what, MRMC))


def bootstrap_row(report: Report, packages: Collection[str], folder: Path) -> list[str]:
    note("bootstrap")
    truth, score = studies.screening(SCREENED)

    def work() -> list[float | None]:
        found = bootstrap(truth, score, metric="auc", seed=1, replicates=REPLICATES)
        return [found.estimate, *(found.ci or ())]

    ours = peers.timed(work)
    if "pROC" in packages:
        file = folder / "screening.csv"
        np.savetxt(file, np.c_[truth, score], "%.17g", ",", header="truth,score", comments="")
        theirs = peers.in_r("bootstrap", file)
        cells = _beside(ours, theirs, "pROC", (report, "bootstrap", BOOTSTRAP))
    else:
        theirs = peers.timed(partial(peers.plain_bootstrap, truth, score, REPLICATES))
        cells = [*_beside(ours, theirs, "plain resampling")[:-1], "no pROC"]
    _, low, high = np.array(theirs.numbers, float)
    require_same("bootstrap", ours, theirs, np.array([0, 1, 1]) * BY_CHANCE * (high - low))
    return [f"AUC, {REPLICATES:,} replicates", *cells]


def require_same(what: str, ours: Timing, theirs: Timing, slack: object = 0) -> None:
    """A time counts only for the same answer."""
    a, b = (np.array(one.numbers, float) for one in (ours, theirs))
    if a.shape != b.shape or not (abs(a - b) <= CLOSED_FORM * abs(b) + np.array(slack)).all():
        raise BenchmarkError(f"{what}: we found {a.tolist()}, but the peer {b.tolist()}.")


def _beside(
    ours: Timing, theirs: Timing, peer: str, judged: tuple[Report, str, Goal] | None = None
) -> list[str]:
    ratio = theirs.seconds / ours.seconds
    verdict = judged[0].judge(judged[1], ratio, judged[2]) if judged else ""
    times = f"{1000 * ours.seconds:,.2f}", f"{1000 * theirs.seconds:,.0f}"
    return [times[0], peer, times[1], f"{ratio:,.0f}x", verdict]
