"""Many readers at once: on the production stack, and on the embedded site beside its jobs."""

import signal
import statistics
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from benchmarks.load_jobs import IMPORT, SCORING, Jobs
from benchmarks.pacing import GENERATOR, MACHINE, Stretch, keep_pace
from benchmarks.processes import BenchmarkError
from benchmarks.readers import Ledger, Reader, fill, on_site, write_exams
from benchmarks.report import Goal, Report, exit_status, machine, note
from benchmarks.stack import Embedded, Stack
from readerstudy.jobs.processes import cores

PERIOD_SECONDS = 5
# With the same phases throughout, the same few readers would always meet, or never.
ROUNDS_PER_DRAW = 3
# The lone reader is timed between the draws, so that both meet the machine in the same state.
LONE_SECONDS, LONE_READS = 1, 6
RAMP_SECONDS = 8
SATURATED_SECONDS = 1

SLOWDOWN = Goal(3, at_most=True)
NONE = Goal(0, "", at_most=True)
BUSY = Goal(80, "%")

Site = Stack | Embedded


class Trial:
    """One site with its readers in the room."""

    def __init__(self, name: str, site: Site, readers: Sequence[Reader], ledger: Ledger) -> None:
        self.name, self.site, self.readers, self.ledger = name, site, readers, ledger
        self.lone, self.crowd = Stretch(), Stretch()

    def _pace(self, readers: Sequence[Reader], period: float, rounds: int) -> Stretch:
        site = self.site
        return keep_pace(readers, period, rounds, lambda: {s: site.pids(s) for s in site.services})

    def measure(self, draws: int, beside: Callable[[], AbstractContextManager[object]]) -> None:
        # Until every process has loaded its code and has its connections.
        self._pace(self.readers, PERIOD_SECONDS / 2, 2)
        for draw in range(draws):
            note(f"{self.name}: draw {draw + 1} of {draws}")
            self.lone.add(self._pace(self.readers[:1], LONE_SECONDS, LONE_READS))
            with beside():
                self.crowd.add(self._pace(self.readers, PERIOD_SECONDS, ROUNDS_PER_DRAW))

    def ramp(self, steps: Sequence[int]) -> Iterator[tuple[int, Stretch]]:
        """The same readers, as fast as so many would be together, until the site saturates."""
        for many in steps:
            note(f"{self.name}: as {many} readers")
            period = PERIOD_SECONDS * len(self.readers) / many
            stretch = self._pace(self.readers, period, round(RAMP_SECONDS / period))
            yield many, stretch
            if stretch.percentile(95) > SATURATED_SECONDS:
                return


@contextmanager
def _trial(name: str, site: Site, readers: int, cases: int) -> Iterator[Trial]:
    note(f"{name}: opening a study of {readers} readers and {cases} cases")
    site.start()
    ledger = Ledger()
    with ExitStack() as leaving:
        entered = [
            leaving.enter_context(closing(Reader(site.url, site.certificate, one, ledger, 30)))
            for one in fill(site.env, readers, cases)
        ]
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(_enter, entered))
        try:
            yield Trial(name, site, entered, ledger)
        except BenchmarkError:
            for service in {"web", "serve"}.intersection(site.services):
                note(site.log(service)[-3000:])
            raise


def _enter(reader: Reader) -> None:
    reader.enter()
    reader.wait_for_images()


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.1f}" if seconds < 1 else f"{1000 * seconds:,.0f}"


def _show_pace(report: Report, trial: Trial) -> None:
    lone, crowd = trial.lone, trial.crowd
    ratio = crowd.percentile(95) / lone.percentile(50)
    verdict = report.judge(f"{trial.name}, 95th percentile", ratio, SLOWDOWN)
    rows = [
        [
            name,
            f"{len(each.waits):,}",
            *(_ms(each.percentile(percent)) for percent in (50, 95, 99)),
            _ms(statistics.median(each.images)),
        ]
        for name, each in (("one reader", lone), (f"{len(trial.readers)} readers", crowd))
    ]
    heads = (trial.name, "submits", "median, ms", "95%", "99%", "image, median")
    report.table(
        (*heads, "95% to the lone median", "goal"),
        [[*rows[0], "", ""], [*rows[1], f"{ratio:.2f}x", verdict]],
    )


def _show_ramp(report: Report, trial: Trial, steps: Sequence[int]) -> None:
    if not steps:
        return
    measured = [(len(trial.readers), trial.crowd), *trial.ramp(steps)]
    spenders = [*trial.site.services, GENERATOR, MACHINE]
    spenders = [name for name in spenders if any(s.cores(name) >= 0.02 for _, s in measured)]
    report.table(
        ("as many readers", "reads/s", "median, ms", "95%", *(f"cores: {s}" for s in spenders)),
        (
            [
                *(f"{many:,}", f"{each.rate:.0f}", _ms(each.percentile(50))),
                *(_ms(each.percentile(95)), *(f"{each.cores(name):.2f}" for name in spenders)),
            ]
            for many, each in measured
        ),
    )
    many, last = measured[-1]
    if last.percentile(95) <= SATURATED_SECONDS:
        report.paragraph(f"It is not saturated at {many:,} readers.")
        return
    most, blocked = max(trial.site.services, key=last.cores), statistics.fmean(last.blocked)
    report.paragraph(
        f"It saturates at {last.rate:.0f} reads a second, the pace of "
        f"{last.rate * PERIOD_SECONDS:.0f} readers. {last.cores(MACHINE):.2f} of {cores()} cores "
        f"are then busy, {last.cores(most):.2f} with `{most}`."
        + f" On average {blocked:.1f} requests wait for a lock in PostgreSQL."
        * (blocked > 0)
    )


def _show_proof(report: Report, trial: Trial, errors: int) -> None:
    """`errors` are those before the ramp, which overloads the site on purpose."""
    ledger = trial.ledger
    faults, unverified = ledger.faults(trial.site.env), []
    try:
        trial.site.run("verify")
    except BenchmarkError as error:
        unverified.append(str(error))
    for trouble in (*ledger.errors[:10], *faults[:10], *unverified):
        note(trouble)
    counts = {
        "failed requests": errors,
        f"lost, doubled or changed, of {len(ledger.acknowledged):,} reads": len(faults),
        "failures of `verify`": len(unverified),
    }
    rows = [
        [what, str(count), report.judge(f"{trial.name}, {what}", count, NONE)]
        for what, count in counts.items()
    ]
    rows.append(["failed requests in the ramp", str(len(ledger.errors) - errors), ""])
    report.table((trial.name, "count", "goal"), rows)


def production(report: Report, folder: Path, options: Namespace) -> None:
    with Stack(folder) as site, _trial("production", site, 100, options.cases) as trial:
        trial.measure(options.draws, nullcontext)
        errors = len(trial.ledger.errors)
        _show_pace(report, trial)
        _show_ramp(report, trial, (200, 300, 400, 600, 1000) if options.ramp else ())
        _show_proof(report, trial, errors)


def embedded(report: Report, folder: Path, options: Namespace) -> None:
    exams = write_exams(folder / "exams", women=80, rows=1024)
    with (
        Embedded(folder / "site", READERSTUDY_IMPORT_FOLDERS=str(exams.folder)) as site,
        _trial("embedded", site, 20, options.cases) as trial,
    ):
        token = on_site(site.env, "benchmarks.readers_site.coordinator_token")
        jobs = Jobs(site.url, site.certificate, token, exams)
        trial.measure(options.draws, jobs.going)
        errors = len(trial.ledger.errors)
        _show_pace(report, trial)
        shares = {kind: 100 * jobs.share(kind) for kind in (IMPORT, SCORING)}
        report.table(
            ("beside them", "finished", "running, of the time", "goal"),
            (
                [kind, str(jobs.finished[kind]), f"{share:.0f}%", report.judge(kind, share, BUSY)]
                for kind, share in shares.items()
            ),
        )
        with jobs.going():
            _show_ramp(report, trial, (50, 100, 200, 300, 500) if options.ramp else ())
        _show_proof(report, trial, errors)


def main() -> int:
    parts = {"production": production, "embedded": embedded}
    parser = ArgumentParser("python -m benchmarks.load", description=__doc__)
    add = parser.add_argument
    add("--only", choices=parts, help="one of the two sites")
    add("--draws", type=int, default=4, help="stretches of 15 s, with new phases (default: 4)")
    add("--cases", type=int, default=500, help="in each reader's queue (default: 500)")
    add("--no-ramp", dest="ramp", action="store_false", help="do not look for saturation")
    options, report = parser.parse_args(), Report()
    if min(options.draws, options.cases) < 1:
        parser.error("--draws and --cases are at least 1")
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report.paragraph(f"{machine()}.")
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory(prefix="readerstudy-bench-") as folder:
            parts[name](report, Path(folder), options)
    return report.finish()


if __name__ == "__main__":
    sys.exit(exit_status(main))
