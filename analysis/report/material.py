"""The sections on who read what: the flow of cases, the cases and the readers."""

from collections.abc import Iterator

from analysis.figures.flow import Box, Stage, flow_figure
from analysis.report.parts import Cell, Figure, Figures, Part, Row, Table, count
from analysis.report.subject import Subject
from analysis.rounding import Plain, capital, label_of, naturally, rounded
from readerstudy.stats.selection import counted

OUTCOMES = {
    "all": "All",
    "cancer": "Cancer",
    "benign": "Benign biopsy",
    "normal": "Normal",
    "negative": "No cancer, biopsy unknown",
}
COUNTS = {
    "cases": "Cases in the study",
    "readers": "Readers analysed",
    "reads": "Reads analysed",
    "amended_reads": "Of those, amended",
    "unsigned_reads": "Of those, unsigned",
    "unmarked_recalls": "Of those, recalls of a cancer with no mark",
    "unread": "Reads assigned and not done",
    "withdrawn_readers": "Withdrawn readers",
    "withdrawn_reads": "Reads of withdrawn readers",
    "excluded_cases": "Excluded cases, reserves among them",
    "excluded_reads": "Reads of excluded cases",
    "replacements": "Reserve cases in their place",
    "unused_reserves": "Unused reserve cases",
    "corrected_cases": "Cases with a corrected truth",
    "ai_failures": "Cases that the AI failed on",
    "ai_failure_reads": "Reads left out for that reason",
    "training_reads": "Training reads, left out",
}


def cases(subject: Subject) -> Iterator[Part]:
    results = subject.results
    flow = results["flow"]
    ends = [Box(f"{x}: {n:,}") for name, x in OUTCOMES.items() if (n := flow["outcomes"].get(name))]
    caption = "From the collection to the analysis. The last row is the reference standard."
    sketch = flow_figure(list(_stages(flow)), ends, subject.caveats)
    yield Figures([Figure("flow", "Flow of cases", caption, sketch)])
    if flow["analysed"]:
        yield _traits(results["cases"])
    rows = [
        Row(label_of(one["stratum"]), [count(one["available"]), count(one["drawn"])])
        for one in flow["strata"]
    ]
    yield Table("Strata of the draw", ["Stratum", "Eligible women", "Drawn"], rows, folded=True)
    steps = [(f"Before the draw: {x['reason']}", x["excluded"]) for x in flow["collection"][1:]]
    steps += [(f"After it: {one['reason']}", one["cases"]) for one in flow["excluded"]]
    if rows := [Row(reason, [count(number)]) for reason, number in steps]:
        yield Table("Reasons for exclusion", ["Reason", "Exams"], rows, folded=True)
    rows = [Row(label, [count(results["counts"][name])]) for name, label in COUNTS.items()]
    yield Table("What entered the analysis, and what did not", ["", "Count"], rows, folded=True)


def _exams(step: Plain) -> str:
    women = "1 woman" if step["women"] == 1 else f"{step['women']:,} women"
    return f"{counted(step['exams'], 'exam')} of {women}"


def _stages(flow: Plain) -> Iterator[Stage]:
    steps, undrawn = flow["collection"], []
    if len(steps) > 1:
        yield Stage(Box(f"Assessed: {_exams(steps[0])}"))
    if steps:
        reasons = [(capital(one["reason"]), one["excluded"]) for one in steps[1:]]
        lost = Box(f"Not eligible: {counted(sum(n for _, n in reasons), 'exam')}", reasons)
        yield Stage(Box(f"Eligible: {_exams(steps[-1])}"), [lost] if reasons else [])
        if (left := steps[-1]["exams"] - flow["drawn"]) > 0:
            undrawn = [Box(f"Not drawn, or held in reserve: {counted(left, 'exam')}")]
    strata = [(label_of(one["stratum"]), one["drawn"]) for one in flow["strata"] if one["drawn"]]
    yield Stage(Box(f"Drawn: {counted(flow['drawn'], 'case')}, one a woman", strata), undrawn)
    reasons = [(one["reason"], one["cases"]) for one in flow["excluded"]]
    changes: tuple[tuple[str, int, list[tuple[str, int]], bool], ...] = (
        ("Excluded", sum(n for _, n in reasons), reasons, False),
        ("Added from the reserve", flow["replacements"], [], True),
        ("The AI gave no score", flow["ai_failures"], [], False),
        ("Read by nobody who counts", flow["unread"], [], False),
    )
    before = [
        Box(f"{x}: {counted(n, 'case')}", items, joins) for x, n, items, joins in changes if n
    ]
    yield Stage(Box(f"Analysed: {counted(flow['analysed'], 'case')}"), before)


def _traits(found: Plain) -> Table:
    totals = found["counts"]
    ages = [
        Cell(f"{one[1]:g}", f"{one[0]:g} to {one[2]:g}") if one else Cell()
        for one in found["age_quartiles"]
    ]
    rows = [Row("Cases", [*map(count, totals)], strong=True), Row("Median age (quartiles)", ages)]
    for trait in found["traits"]:
        rows.append(Row(label_of(trait["trait"])))
        for level in trait["levels"]:
            shares = zip(level["counts"], totals, strict=True)
            rows.append(Row(level["level"], [Cell(f"{n:,}", f"{n / of:.0%}") for n, of in shares]))
    heads = ["", *(OUTCOMES[name] for name in found["columns"])]
    return Table("The cases that were analysed", heads, rows, "Counts are not weighted.")


def readers(subject: Subject) -> Iterator[Part]:
    def said(value: bool | None) -> Cell:
        return Cell({True: "yes", False: "no", None: ""}[value])

    split = subject.results["blocks"] > 1
    rows = [
        Row(
            one["reader"] + " (withdrawn)" * one["withdrawn"],
            [
                Cell(one["site"] or ""),
                *(said(one[name]) for name in ("board_certified", "mqsa", "fellowship")),
                Cell(rounded(one["years"], 0)),
                Cell(str(one["block"]) if split else ""),
                count(one["reads"]),
                Cell(rounded(one["median_seconds"], 1)),
            ],
        )
        for one in sorted(subject.results["readers"], key=lambda one: naturally(one["reader"]))
    ]
    heads = ["Reader", "Site", "Board certified", "MQSA", "Breast fellowship", "Years", "Block"]
    note = "Reads are all that were submitted, but for training. Qualifications are as stated."
    if rows:
        table = Table("The readers", [*heads, "Reads", "Median seconds"], rows, note)
        yield table.without_empty_columns()
