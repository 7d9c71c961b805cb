"""The sections on what the plan asked: the primary endpoint, the others, and each reader."""

from collections.abc import Iterator, Sequence

from analysis.report import plain
from analysis.report.parts import (
    Cell,
    Part,
    Row,
    Table,
    Text,
    notes,
    side_by_side,
)
from analysis.report.subject import Subject
from analysis.rounding import Plain, capital, digits_of, rounded
from readerstudy.stats import METRICS, STANDALONE
from studies.plan import ENDPOINTS, endpoint_name
from studies.scheduling import AIDED, UNAIDED

COMPONENTS = {
    "var_reader": "Reader",
    "var_modality_reader": "Modality by reader",
    "var_error": "Error",
    "cov1": "Cov1: same reader, other modality",
    "cov2": "Cov2: other reader, same modality",
    "cov3": "Cov3: other reader, other modality",
    "ms_t": "Mean square of modality",
    "ms_tr": "Mean square of modality by reader",
}


def _primary_curves(subject: Subject) -> str:
    """The endpoint whose curves show the primary one."""
    _, metric, scale = ENDPOINTS[subject.results["primary"]]
    return endpoint_name("lroc" if METRICS[metric].localized else "auc", scale)


def _favours_the_ai(subject: Subject, names: Sequence[str]) -> str:
    endpoints = subject.results["endpoints"]
    whole = [endpoints[name] for name in names if ENDPOINTS[name].metric == "lroc"]
    if subject.aided or not any(map(subject.difference, whole)):
        return ""
    return (
        " Readers seldom mark a case that they do not recall, while an AI may mark every case, so "
        "the whole localization area favours the AI more than the partial one does."
    )


def primary(subject: Subject) -> Iterator[Part]:
    results, result = subject.results, subject.primary
    yield from side_by_side(subject.curves_of(_primary_curves(subject)))
    if result and result["means"]:
        row = _row(subject, results["primary"], results["comparison"], subject.difference(result))
        note = f"{result['description']}. {_tests(subject, [row], results['plan']['margin'])}"
        note += _favours_the_ai(subject, [results["primary"]])
        yield _table(subject, "The primary endpoint", results["comparison"], [row], note)
    yield from notes(results["notes"])
    if result and subject.difference(result) and result["components"]:
        yield _components(result)


def _row(
    subject: Subject,
    name: str,
    sides: Sequence[str],
    difference: Plain | None,
    *,
    holm: bool = False,
) -> Row:
    result = subject.results["endpoints"][name]
    digits = digits_of(result["metric"])
    figures = [plain.side(result, modality) for modality in sides]
    if difference:
        figures = [plain.side(result, difference[x], difference[f"{x}_estimate"]) for x in "ab"]
    return Row(ENDPOINTS[name].label, [*figures, *plain.tested(difference, digits, holm=holm)])


def _table(subject: Subject, title: str, sides: Sequence[str], rows: list[Row], note: str) -> Table:
    heads = ["Endpoint", *(f"{capital(subject.name(one))} (95% CI)" for one in sides)]
    return Table(title, [*heads, *plain.TEST_HEADS], rows, note.strip()).without_empty_columns()


def _tests(subject: Subject, rows: list[Row], margin: float | None = None) -> str:
    if not any(row.cells[2].text for row in rows):
        return ""
    results, text = subject.results, plain.tests_note(margin)
    if not subject.aided and (results["counts"]["unread"] or results["blocks"] > 1):
        text += " The AI is measured on each reader’s cases, and then averaged."
    return text


def _components(result: Plain) -> Table:
    values = result["components"]
    names = [*(x for x in COMPONENTS if x in values), *sorted(values.keys() - COMPONENTS.keys())]
    rows = [Row(COMPONENTS.get(name, name), [Cell(rounded(values[name], 7))]) for name in names]
    test = {
        "F": ("F", 2),
        "df1": ("Degrees of freedom, numerator", 0),
        "df2": ("Degrees of freedom, denominator", 1),
    }
    rows += [
        Row(label, [Cell(rounded(result["global"].get(name), digits))])
        for name, (label, digits) in test.items()
        if result["global"].get(name) is not None
    ]
    note = "An estimate of a variance can be below zero. They serve to size a further study."
    return Table(
        "Variance components of the primary comparison", ["", "Estimate"], rows, note, folded=True
    )


def secondary(subject: Subject) -> Iterator[Part]:
    results = subject.results
    sides = results["comparison"]
    lines = [
        {**line, "digits": digits_of(ENDPOINTS[line["name"]].metric)} for line in subject.secondary
    ]
    if any(line["difference"] for line in lines):
        yield from plain.forests(
            *("secondary", "Secondary endpoints"),
            "Bars are 95% intervals, which are not adjusted. A partial area is at most 0.1.",
            *(lines, subject.caveats),
            measure=f"{'weighted ' * results['weighted']}difference",
            sides=subject.sides,
            holm=True,
        )
    if rows := [_row(subject, x["name"], sides, x["difference"], holm=True) for x in lines]:
        if note := _tests(subject, rows):
            note += " Holm’s correction spans this table."
            note += " Against forced BI-RADS, the AI keeps its own score." * (not subject.aided)
            note += _favours_the_ai(subject, [line["name"] for line in lines])
        yield _table(subject, "Secondary endpoints", sides, rows, note)
    others = dict.fromkeys(one["endpoint"] for one in subject.curves)
    others.pop(_primary_curves(subject), None)
    yield from side_by_side([figure for name in others for figure in subject.curves_of(name)])


def ai_alone(subject: Subject) -> Iterator[Part]:
    """In an aided design, where it is no part of the planned comparison."""
    endpoints = subject.results["endpoints"]
    note = "Tests are two-sided, and not adjusted for multiplicity."
    note += " Against forced BI-RADS, the AI keeps its own score."
    if subject.results["counts"]["ai_failures"]:
        note += " Readers are measured on the cases that the AI scored."
    for arm in (UNAIDED, AIDED) if subject.aided else ():
        sides = STANDALONE, arm
        found = {
            name: subject.difference(endpoints[name], sides)
            for name in ENDPOINTS
            if name in endpoints
        }
        # The margin was chosen for the planned comparison.
        rows = [
            _row(subject, name, sides, {**one, "noninferiority": None})
            for name, one in found.items()
            if one
        ]
        if rows:
            yield _table(subject, f"The AI alone against the {arm} mean reader", sides, rows, note)


def each_reader(subject: Subject) -> Iterator[Part]:
    results = subject.results
    endpoints = results["endpoints"]
    if len(results["each_reader"]) > 1 and any(x["difference"] for x in results["each_reader"]):
        # The planned test is in no family of Holm's.
        mean = [
            {**line, "difference": line["difference"] and {**line["difference"], "p_holm": None}}
            for line in subject.primary_line("Mean reader")
        ]
        yield from subject.forest(
            *("readers", "The primary comparison for each reader"),
            "Bars are 95% intervals. A reader’s allows for the choice of cases; the mean "
            "reader’s for the choice of readers too. Holm’s correction spans the readers.",
            [*results["each_reader"], *mean],
            head="Reader",
            sides=subject.sides if subject.aided else ("AI", "reader"),
            holm=True,
        )
    if (auc := endpoints.get("auc")) and auc["readers"]:
        yield plain.readers_table(auc, endpoints.get("auc_birads_forced"))
        yield from _areas(auc, endpoints)


def _areas(auc: Plain, endpoints: Plain) -> Iterator[Table]:
    """Those that have no interval for one reader."""
    names = [
        name
        for name, (_, metric, _) in ENDPOINTS.items()
        if name in endpoints and (METRICS[metric].partial or METRICS[metric].localized)
    ]

    def area(name: str, one: Plain) -> Cell:
        value = endpoints[name]["per_reader"].get(one["modality"], {}).get(one["reader"])
        return Cell(rounded(value, digits_of(endpoints[name]["metric"])))

    rows = [
        Row(label, [area(name, one) for name in names])
        for label, one in plain.in_order(auc)
        if one["modality"] != STANDALONE
    ]
    if any(one.text for row in rows for one in row.cells):
        heads = ["Reader", *(ENDPOINTS[name].label for name in names)]
        title = "Partial and localization areas of each reader"
        yield Table(title, heads, rows, folded=True).without_empty_columns()


def sensitivity(subject: Subject) -> Iterator[Part]:
    found = subject.results["alternatives"]
    lines = [
        one
        if one["because"] == "another method"
        else {**one, "label": f"{one['label']} ({one['because']})"}
        for one in found["lines"]
    ]
    parts = list(
        subject.forest(
            *("sensitivity", "Sensitivity analyses"),
            "The primary comparison, with one choice made the other way. Bars are 95% "
            "intervals; nothing is adjusted for multiplicity.",
            [*subject.primary_line("Primary analysis"), *lines],
            head="Analysis",
        )
    )
    yield from parts
    if parts and found["same"]:
        same = "; ".join(f"{one['label']} ({one['because']})" for one in found["same"])
        yield Text(f"Not drawn, since they equal the primary analysis: {same}.")
