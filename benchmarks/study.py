"""A study of 30 readers, 2,000 cases and two arms, against the published one of 6 x 500.

Nothing may grow faster than the reads. A small crossover with as many reads as the published
study shows that a page's queries depend on the design alone. Pages pass through all of Django,
but through no network; export and verify are the commands, from start to exit.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.apart import Apart, apart
from benchmarks.intake import peak_during
from benchmarks.report import Goal, Report, machine, note

PUBLISHED, SMALL, LARGE = (6, 500, "standalone"), (6, 250, "crossover"), (30, 2000, "crossover")
MORE_READS = Goal(30 * 2000 * 2 / (6 * 500), at_most=True)
SAME_QUERIES = Goal(0, " more", at_most=True)
ROUNDS = 5

# By step: seconds, and queries or peak bytes.
Figures = dict[str, tuple[float, int]]


def _measure(one: Apart) -> tuple[Figures, Figures, Figures]:
    """Those of the acts, of the pages and of the commands."""
    acts = {"Open": one.ask("open")}
    one.ask("read")
    pages = {}
    for page in one.ask("pages"):
        # The first round compiles templates.
        seconds, queries = zip(*[one.ask("load", page) for _ in range(ROUNDS + 1)][1:], strict=True)
        pages[page] = statistics.median(seconds), max(queries)
    acts["Lock"] = one.ask("lock")
    acts |= one.ask("results")
    archive, commands = one.site.home / "study.zip", {}
    for name, arguments in {"export": ("Simulated", archive), "verify": (archive,)}.items():
        began = time.perf_counter()
        peak = peak_during(partial(one.site.run, name, *arguments))
        commands[f"`{name}`"] = time.perf_counter() - began, peak
    note(f"The archive has {archive.stat().st_size / 1e6:.1f} MB.")
    return acts, pages, commands


def _growth(report: Report, name: str, few: float, many: float, places: int) -> list[str]:
    figures = (f"{figure:,.{places}f}" for figure in (few, many))
    return [name, *figures, f"{many / few:.1f}x", report.judge(name, many / few, MORE_READS)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--postgres", default="", metavar="URL", help="a server, in place of SQLite"
    )
    server, report = parser.parse_args().postgres, Report()
    report.paragraph(f"{'PostgreSQL' if server else 'SQLite'}; {machine()}.")
    measured = []
    for size in (PUBLISHED, SMALL, LARGE):
        note(f"Simulating {size[0]} readers and {size[1]:,} cases, {size[2]}.")
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            maker = "benchmarks.study_site.StudySite"
            measured.append(_measure(stack.enter_context(apart(home, server, maker, *size))))
    (acts, pages, commands), (_, small_pages, _), (more_acts, more_pages, more_commands) = measured

    heads = "6 x 500", "30 x 2,000 x 2", "Growth", "Goal"
    steps, more_steps = acts | commands, more_acts | more_commands
    rows = [_growth(report, f"{n}, s", steps[n][0], more_steps[n][0], 2) for n in steps]
    rows += [
        _growth(report, f"{name}, peak MB", peak / 1e6, more_commands[name][1] / 1e6, 0)
        for name, (_, peak) in commands.items()
    ]
    report.table(("Step", *heads), rows)
    rows = []
    for name, (seconds, queries) in more_pages.items():
        few = small_pages[name][1]
        verdict = report.judge(f"{name}, queries", queries - few, SAME_QUERIES)
        growth = _growth(report, name, 1000 * pages[name][0], 1000 * seconds, 0)
        rows.append([*growth, f"{few} and {queries}", verdict])
    report.table(("Page, ms", *heads, "Queries, small and large crossover", "Goal"), rows)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
