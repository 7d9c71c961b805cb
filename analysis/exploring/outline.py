"""An exploratory analysis, laid out with the parts of the planned one's report."""

from collections.abc import Iterator

from analysis.exploring.forms import FAILURES, METHOD_NAMES, ExplorationForm
from analysis.findings.exploring import Options
from analysis.models import Exploration, Explored
from analysis.report import planned, practice, unplanned
from analysis.report.caveats import STALE, caveats
from analysis.report.parts import Cell, Link, Part, Report, Row, Section, Table, cell, notes
from analysis.report.subject import Subject
from analysis.rounding import capital, p_value
from studies import protocol_text


def asked(exploration: Exploration) -> list[str]:
    """The options in words."""
    options, labels = Options(**exploration.options), ExplorationForm.base_fields
    found = [capital(protocol_text.plan(exploration.options).removeprefix("Primary "))]
    found.append(
        f"{METHOD_NAMES[options.method]}{f', fixed {options.fixed}' * bool(options.fixed)}."
    )
    words = {
        "run": f"The model of run {options.run} against the unaided readers",
        "threshold": f"The AI recalls at {options.threshold} or more",
        "readers": f"Readers {', '.join(options.readers)}",
        "trait": f"Subgroups by {options.trait}",
        "ai_failures": f"An AI failure {FAILURES[options.ai_failures].lower()}",
    }
    switches = (name for name in labels if exploration.options.get(name) is True)
    # A threshold of 0 is a choice too.
    found += [
        f"{text}." for name, text in words.items() if vars(options)[name] not in (None, "", [])
    ]
    return found + [f"{labels[name].label}." for name in switches]


def outline(outcome: Explored) -> Report:
    findings, stale = outcome.findings, outcome.is_stale()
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
    title = f"{' minus '.join(subject.sides)}, one reader at a time"
    yield Table(capital(title), heads, rows, f"{note} No p is adjusted.").without_empty_columns()
    yield from notes(
        [f"{one['reader']}: {text}" for one in found for text in one["bootstrap"]["notes"]]
    )
