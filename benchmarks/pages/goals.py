"""How much each step may grow, and why a few are not timed."""

from collections.abc import Iterator

from benchmarks.pages.figures import Figure, Figures, Size
from benchmarks.report import Goal, Report

# Each reason, with its routes or steps.
_REASONS = {
    "it needs a network's weights: see `make bench NAME=scoring`": (
        *("scoring:mammoscreen_download", "api:mammoscreen_download", "job download"),
        *("scoring:mammoscreen_folder", "api:mammoscreen_folder"),
        *("POST api:trainings", "job training", "scoring:model_card", "command train"),
    ),
    "it runs until it is stopped: see `make bench NAME=load`": ("command serve", "command worker"),
    "it needs a mail server": ("studies:remind", "api:remind", "job reminder", "job notice mail"),
    "it needs a running worker": ("command health",),
    "it has one size": ("command demo", "command phantoms"),
    "it needs a secret, a lockout, an overlap or an allowed folder, and reads nothing that grows": (
        *("accounts:code", "accounts:accept", "accounts:lift_lockout", "api:lift_lockout"),
        *("scoring:override", "studies:override", "POST api:import_sources"),
    ),
    "it only answers that a token cannot sign": (
        *("api:lock", "api:unlock", "api:unblind", "api:override"),
    ),
    "it happens once in a study, and its endpoint is timed": ("studies:open", "studies:release_ai"),
    "an aided study cannot do it": ("studies:go_without_ai",),
    "its POST is timed": ("GET cases:search", "GET studies:unlock", "GET viewer:reopen"),
    "the import's job ends with the same counting": ("job recount",),
}
UNTIMED = {step: reason for reason, steps in _REASONS.items() for step in steps}

# The requests that must go through something that grows, by method.
_THROUGH_ALL = (
    # A whole collection, to list it, draw from it, or derive its outcomes.
    "GET scoring:scores_csv api:run_scores_csv cases:cohort_members api:cohort_members",
    "GET analysis:clinical_inputs api:comparison_inputs studies:sample studies:preview",
    "POST api:splits api:cohorts api:truth api:terms api:erase_links api:result_files",
    "POST api:points api:comparisons api:sample api:foresee api:training_set api:clone",
    # An import's files, a run's scores, the waiting texts or the biopsies, to count them.
    "GET cases:import api:import api:import_files api:contexts cases:terms api:terms",
    "GET scoring:run scoring:collection api:run api:run_scores api:collection_runs",
    # A sample's cases.
    "GET studies:composition api:sample studies:training api:training_set studies:context",
    "GET api:study_contexts studies:cases api:corrections",
    "GET analysis:gallery analysis:gallery_case api:gallery api:gallery_cases api:gallery_case",
    "POST api:open api:corrections api:study_ai studies:review_again api:reopen_contexts",
    "POST api:analyses api:explorations api:readers api:invite_reader api:replace_reader",
    # A study's reads, to show or check its progress.
    "GET studies:home studies:study api:study studies:readers api:readers studies:lock",
    "GET studies:dashboard api:dashboard api:fast_reads",
    "POST studies:lock",
    # A reader's queue, to count it and to work out its washout.
    "GET viewer:home viewer:room viewer:queue viewer:reads viewer:amend viewer:agreement",
    "GET viewer:queries viewer:sign viewer:receipt studies:query_read studies:close_query",
    "POST viewer:read viewer:flag viewer:amendments api:query_read studies:query_fast",
    "POST api:query_fast",
    # A whole file.
    "GET api:archive",
    "POST analysis:download api:tables",
)
THROUGH_ALL = {
    f"{method} {route}" for method, *routes in map(str.split, _THROUGH_ALL) for route in routes
}
_WORD_SEARCH = "GET audit:trail, search for a case"
# Any other request shows or changes a fixed amount.
FIXED = Goal(2, at_most=True)
SAME_QUERIES = Goal(0, " more", at_most=True)
# Sorting, and indexes that no longer fit a cache, cost a little more for each row.
SLACK = 1.3


def goes_through_all(step: str) -> bool:
    is_request = not step.startswith(("job ", "command "))
    return not is_request or step.partition(",")[0] in THROUGH_ALL or step == _WORD_SEARCH


def judge(report: Report, sizes: tuple[Size, Size], small: Figures, large: Figures) -> None:
    """Prints every step, the slowest first."""
    few, many = sizes
    more = max(many.exams / few.exams, many.readers * many.cases / (few.readers * few.cases))
    named = (f"{s.exams:,} exams, {s.readers} readers and {s.cases:,} cases" for s in sizes)
    report.paragraph("Each cell has two figures: of {}, and of {}.".format(*named))
    steps = sorted(small.keys() & large.keys(), key=lambda step: -large[step].cpu)
    report.table(
        ("Step", "CPU s", "By the clock, s", "Queries", "Peak MB", "Growth", "Goal"),
        ([step, *_cells(report, step, small[step], large[step], more)] for step in steps),
    )
    reasons = ([", ".join(steps), reason] for reason, steps in _REASONS.items())
    report.table(("Not timed", "Because"), reasons)


def _cells(report: Report, step: str, small: Figure, large: Figure, more: float) -> Iterator[str]:
    for name in ("cpu", "seconds", "queries", "megabytes"):
        pair = getattr(small, name), getattr(large, name)
        form = ",.0f" if name in ("queries", "megabytes") else ".3g"
        yield "" if None in pair else " and ".join(format(figure, form) for figure in pair)
    growth = large.cpu / small.cpu
    yield f"{growth:.1f}x"
    grows = goes_through_all(step)
    verdicts = [report.judge(step, growth, Goal(SLACK * more, at_most=True) if grows else FIXED)]
    others = []
    if small.megabytes and large.megabytes:
        others.append(("memory", large.megabytes / small.megabytes, Goal(more, at_most=True)))
    # What goes through everything may do so in batches.
    if small.queries and large.queries and not grows:
        others.append(("queries", large.queries - small.queries, SAME_QUERIES))
    for what, figure, goal in others:
        if not goal.is_met_by(figure):
            verdicts.append(f"{what} {report.judge(f'{step}, {what}', figure, goal)}")
    yield "; ".join(verdicts)
