"""The report of a stored analysis: its sections in order, with numbered figures and tables."""

from collections.abc import Iterator
from datetime import datetime

from analysis.report import material, methods, planned, practice, unplanned
from analysis.report.caveats import STALE, caveats
from analysis.report.parts import Cell, Part, Report, Row, Section, Table, Text
from analysis.report.subject import EXPLORATORY, Subject
from analysis.rounding import Plain
from studies.scheduling import DESIGNS

DESCRIPTIVE = "Descriptive"


def outline(analysis: Plain, *, stale: bool = False) -> Report:
    """`analysis` has the fields of an `Analysis`."""
    results = analysis["results"]
    imprint = f"Analysis {analysis['id']} · inputs {analysis['inputs'][:16]}"
    report = Report(results["study"], caveats(results), results["sentence"], STALE * stale)
    subject = Subject(results, analysis["curves"], [*[STALE] * stale, *report.caveats])
    sections = (
        ("primary", "Primary result", subject.standing("Planned"), planned.primary),
        ("secondary", "Secondary endpoints", subject.standing("Planned"), planned.secondary),
        ("each-reader", "Each reader", subject.standing("Secondary"), planned.each_reader),
        ("sensitivity", "Sensitivity analyses", "", planned.sensitivity),
        ("cases", "Cases", "", material.cases),
        ("readers", "Readers", "", material.readers),
        ("agreement", "Agreement", DESCRIPTIVE, practice.agreement),
        ("rates", "Predictive values", DESCRIPTIVE, practice.rates),
        ("time", "Reading time", DESCRIPTIVE, practice.time),
        ("matched", "AI at the readers’ specificity", DESCRIPTIVE, practice.matched),
        ("ai-alone", "The AI alone", EXPLORATORY, planned.ai_alone),
        ("discordance", "Caught and missed", EXPLORATORY, unplanned.discordance),
        ("subgroups", "Subgroups", EXPLORATORY, unplanned.subgroups),
        ("models", "Further models", EXPLORATORY, unplanned.models),
    )
    report.sections = [
        *(
            Section(anchor, title, tag, parts)
            for anchor, title, tag, make in sections
            if (parts := list(make(subject)))
        ),
        Section("methods", "Methods", "", [Text(methods.paragraph(subject, analysis["software"]))]),
        Section("provenance", "Provenance", "", list(_provenance(analysis))),
    ]
    report.facts, report.imprint = _facts(results), imprint
    for number, figure in enumerate(report.figures.values(), 1):
        figure.number = number
    tables = [x for x in report.parts if isinstance(x, Table) and x.title and not x.page_only]
    for prefix, folded in (("", False), ("S", True)):
        for number, table in enumerate((one for one in tables if one.folded == folded), 1):
            table.number = f"{prefix}{number}"
    return report


def _facts(results: Plain) -> dict[str, str]:
    counts, flow = results["counts"], results["flow"]
    cancers = flow["outcomes"].get("cancer", 0)
    facts = {
        "Readers": counts["readers"],
        "Reads": counts["reads"],
        "Cancers": cancers,
        "Other cases": flow["analysed"] - cancers,
    }
    blocks = f", in {results['blocks']} blocks" * (results["blocks"] > 1)
    design = DESIGNS[results["design"]] + blocks
    return {name: f"{number:,}" for name, number in facts.items()} | {"Design": design}


def _provenance(analysis: Plain) -> Iterator[Part]:
    results, made = analysis["results"], datetime.fromisoformat(str(analysis["made_at"]))
    facts = [
        ("Analysis", f"Number {analysis['id']}, made {made:%Y-%m-%d %H:%M} UTC"),
        ("Software", f"readerstudy {analysis['software']}"),
        ("SHA-256 of reads.csv", analysis["inputs"]),
        ("Seed of the draw", f"{results['seed']}; the analysis itself uses no chance"),
        ("Protocol", f"Version {results['protocol']}"),
    ]
    named = [("AI", results["ai"]), *(("Further model", one) for one in results["models"])]
    facts += [(label, _model(one)) for label, one in named if one]
    yield Table("", [], [Row(label, [Cell(text)]) for label, text in facts], wordy=True)


def _model(one: Plain) -> str:
    recalls = "no threshold" if one["threshold"] is None else f"threshold {one['threshold']}"
    basis = f" ({one['basis'].rstrip('.')})" if one["basis"] else ""
    runtimes = dict.fromkeys(
        ", ".join(f"{name} {value}" for name, value in sorted(details.items()))
        for details in one["runtimes"]
    )
    ran = "".join(f"; ran with {text}" for text in runtimes if text)
    sha256 = one["identity"]["sha256"]
    return f"{methods.model(one)}; run {one['run']}; {recalls}{basis}; SHA-256 {sha256}{ran}"
