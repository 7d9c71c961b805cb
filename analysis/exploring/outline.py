"""An exploratory analysis, laid out with the parts of the planned one's report."""

from collections.abc import Iterator

from analysis.access import with_notices
from analysis.exploring.forms import FAILURES, ExplorationForm
from analysis.fields import METHODS
from analysis.findings.exploring import Options
from analysis.models import Exploration, Explored
from analysis.report import planned, practice, unplanned
from analysis.report.caveats import STALE, caveats
from analysis.report.parts import Cell, Figure, Link, Part, Report, Row, Section, Table, cell, notes
from analysis.report.subject import Subject
from analysis.rounding import Plain, capital, p_value, said_once
from readerstudy.stats import METRICS
from studies import protocol_text
from studies.plan import Plan


def asked(exploration: Exploration) -> list[str]:
    """The options in words."""
    options, labels = Options(**exploration.options), ExplorationForm.base_fields
    plan = Plan(**options.plan)
    localized = METRICS[plan.endpoint.metric].localized
    text = protocol_text.plan(exploration.options, hits=localized)
    found = [capital(text.removeprefix("Primary "))]
    found.append(f"{METHODS[options.method]}{f', fixed {options.fixed}' * bool(options.fixed)}.")
    words = {
        "run": f"The model of run {options.run} against the unaided readers",
        "threshold": f"The AI recalls at {options.threshold} or more",
        "readers": f"Readers {', '.join(options.readers)}",
        "trait": f"Subgroups by {options.trait.replace('_', ' ')}",
        "ai_failures": f"An AI failure {FAILURES[options.ai_failures].lower()}",
        "resample": "With a bootstrap interval and a permutation test for each reader",
    }
    switches = (x for x in labels if exploration.options.get(x) is True and x not in words)
    given = {name for name, value in vars(options).items() if value}
    if options.threshold == 0:
        given.add("threshold")
    found += [f"{text}." for name, text in words.items() if name in given]
    return found + [f"{labels[name].label}." for name in switches]


def outline(outcome: Explored) -> Report:
    findings = with_notices(outcome.findings, outcome.exploration.study, outcome.made_at)
    return outline_of(findings, stale=outcome.is_stale())


def outline_of(findings: Plain, *, stale: bool = False) -> Report:
    report = Report(findings["study"], caveats(findings), findings["sentence"], STALE * stale)
    subject = Subject(findings, findings["curves"], [*[STALE] * stale, *report.caveats])
    sections = (
        ("result", "Result", planned.primary),
        ("each-reader", "Each reader", planned.each_reader),
        ("resampled", "Resampling", _resampled),
        ("subgroups", "Subgroups", unplanned.subgroups),
        ("rates", "Predictive values", practice.rates),
    )
    report.sections = [
        Section(anchor, title, "", parts)
        for anchor, title, make in sections
        if (parts := [part for part in make(subject) if not isinstance(part, Link)])
    ]
    # Only the plan has a primary endpoint, and these titles may be copied into a paper.
    for part in (*report.figures.values(), *report.parts):
        if isinstance(part, Figure | Table):
            part.title = part.title.replace("primary ", "")
    return report


def _resampled(subject: Subject) -> Iterator[Part]:
    if not (found := subject.results["resampled"]):
        return
    rows = [
        Row(
            one["reader"],
            [
                cell(one["bootstrap"]),
                Cell(p_value(one["permutation"]["p"])),
                Cell(p_value(one["bootstrap"]["p_noninferiority"])),
            ],
        )
        for one in found
    ]
    tests = found[0]["bootstrap"], found[0]["permutation"]
    note = " ".join(f"{capital(one['method'])}, {one['replicates']:,} replicates." for one in tests)
    heads = ["Reader", "Difference (95% CI)", "p", "Non-inferiority, one-sided p"]
    sides = subject.sides if subject.aided else ("AI", "reader")
    title = f"{' minus '.join(sides)}, one reader at a time"
    yield Table(capital(title), heads, rows, f"{note} No p is adjusted.").without_empty_columns()
    yield from notes(
        said_once((one["reader"], text) for one in found for text in one["bootstrap"]["notes"])
    )
