"""SIGKILL and full disks on the production stack and the embedded site, during work."""

import argparse
import sys
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from benchmarks.faults import disks
from benchmarks.faults.findings import KILL_COLUMNS, Findings
from benchmarks.faults.sites import VICTIMS, Plan, begun
from benchmarks.processes import isolate
from benchmarks.report import Goal, Report, exit_status, machine, note

NONE = Goal(0, unit="", at_most=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100, help="shared evenly among the victims")
    parser.add_argument("--seed", type=int, default=1, help="of the order, moments and pauses")
    parser.add_argument("--site", choices=VICTIMS, help="only this one")
    parser.add_argument("--no-full-disk", action="store_true")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the services' logs")
    options = parser.parse_args()
    isolate()
    disks.isolate_mounts()

    names = [options.site] if options.site else list(VICTIMS)
    victims = [victim for name in names for victim in VICTIMS[name]]
    rounds = list(islice(cycle(victims), options.rounds))
    report, began = Report(), time.monotonic()
    report.paragraph(f"{machine()}. Seed {options.seed}.")
    # Side by side, so that one works while the other waits for its sweep.
    with ExitStack() as trials:
        ends = {}
        for name in names:
            own = [victim for victim in rounds if victim in VICTIMS[name]]
            plan = Plan(name, own, options.seed, not options.no_full_disk, options.logs)
            ends[name] = trials.enter_context(begun(plan))
        found = {name: end() for name, end in ends.items()}
    _tell(report, found)
    report.paragraph(f"It took {(time.monotonic() - began) / 60:.0f} minutes.")
    return report.finish()


def _tell(report: Report, found: dict[str, Findings]) -> None:
    kills: dict[str, Counter[str]] = {}
    for findings in found.values():
        kills |= findings.kills
    rows = [[victim, *(str(kills[victim][it]) for it in KILL_COLUMNS)] for victim in sorted(kills)]
    report.table(["victim", *KILL_COLUMNS], rows)
    if told := [row for findings in found.values() for row in findings.told]:
        report.table(["outage", "who", "is told"], told)
    counted = dict.fromkeys(what for findings in found.values() for what in findings.counts)
    rows = [[what, *(f"{one.counts[what]:,}" for one in found.values())] for what in counted]
    faults = [
        f"{len(one.faults)} ({report.judge(f'{name}: faults', len(one.faults), NONE)})"
        for name, one in found.items()
    ]
    report.table(["", *found], [*rows, ["faults", *faults]])
    for name, findings in found.items():
        for fault in findings.faults[:50]:
            note(f"{name}: {fault}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
