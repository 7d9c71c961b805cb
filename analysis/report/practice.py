"""The sections on how the reading went: recalls, time and agreement."""

from collections.abc import Iterator

from analysis.figures.agreement import agreement_figure
from analysis.report import plain
from analysis.report.parts import (
    Cell,
    Figure,
    Part,
    Row,
    Table,
    Text,
    cell,
    notes,
    side_by_side,
)
from analysis.report.subject import Subject
from analysis.rounding import Plain, capital, naturally, rounded
from readerstudy.stats import STANDALONE, Result
from studies.scheduling import AIDED, UNAIDED

RATES = {"ppv": "PPV", "npv": "NPV", "recall_rate": "Recall rate"}
# An NPV in screening begins with 0.99.
RATE_DIGITS = 4


def _of_arm(subject: Subject, name: str, arm: str) -> str:
    return f"{name}, {arm}" if subject.aided and arm != STANDALONE else name


def _series(by_arm: Plain) -> list[tuple[str, str]]:
    """Each reader and arm, and last the AI."""
    found = [(reader, arm) for arm, readers in by_arm.items() for reader in readers]
    return sorted(found, key=lambda x: (x[1] == STANDALONE, naturally(x[0]), x[1] == AIDED))


def rates(subject: Subject) -> Iterator[Part]:
    if not (found := subject.results["rates"]):
        return
    given = {label: found[name] for name, label in RATES.items() if found[name]}
    sides = subject.results["comparison"]
    if any(rate["means"] for rate in given.values()):
        shown = [*sides, *([STANDALONE] if subject.aided else [])]
        rows = [
            Row(
                label,
                [
                    *(_side(rate, modality, one) for modality in shown),
                    *plain.tested(one, RATE_DIGITS, holm=False),
                ],
            )
            for label, rate in given.items()
            for one in [subject.difference(rate)]
        ]
        heads = ["", *(f"{capital(subject.name(one))} (95% CI)" for one in shown)]
        note = (
            f"{found['description']}. A difference is {' minus '.join(subject.sides)}. Tests are "
            "two-sided, and not adjusted for multiplicity."
        )
        title = "Predictive values and recall rate"
        yield Table(title, [*heads, *plain.TEST_HEADS], rows, note).without_empty_columns()
        yield _rates_of_each(subject, given)
    yield from notes([one for one in found["notes"] if one not in subject.results["notes"]])


def _side(rate: Plain, modality: str, difference: Plain | None) -> Cell:
    for which in "ab":
        if difference and difference[which] == modality:
            return plain.side(rate, modality, difference[f"{which}_estimate"])
    return plain.side(rate, modality)


def _rates_of_each(subject: Subject, given: dict[str, Plain]) -> Table:
    # Everybody has a recall rate; one who recalled nobody has no PPV.
    rows = [
        Row(
            _of_arm(subject, reader, arm),
            [cell(x["readers"].get(arm, {}).get(reader), RATE_DIGITS) for x in given.values()],
            strong=arm == STANDALONE,
        )
        for reader, arm in _series(given[RATES["recall_rate"]]["readers"])
    ]
    heads = ["Reader", *(f"{label} (95% CI)" for label in given)]
    return Table("Predictive values and recall rate of each reader", heads, rows, folded=True)


def matched(subject: Subject) -> Iterator[Part]:
    found = subject.results["matched"]
    if not (found and found["comparisons"]):
        return

    def row(name: str, one: Plain, *, strong: bool = False) -> Row:
        figures = "reader_specificity", "reader_sensitivity", "ai_specificity", "ai_sensitivity"
        threshold = "" if one["threshold"] is None else f"{one['threshold']:.4g}"
        return Row(name, [*(Cell(rounded(one[x])) for x in figures), Cell(threshold)], strong)

    arms = sorted(found["comparisons"], key=lambda one: one["modality"] == AIDED)
    for one in arms:
        mean, arm = one["mean"], f"{one['modality']} " * subject.aided
        yield Text(
            f"At the {arm}mean reader’s specificity of {rounded(mean['reader_specificity'])}, the "
            f"AI’s sensitivity was {rounded(mean['ai_sensitivity'])}, and the reader’s "
            f"{rounded(mean['reader_sensitivity'])}."
        )
    yield from notes([found["description"], *found["notes"]])
    rows = [
        line
        for one in arms
        for line in (
            row(_of_arm(subject, "Mean reader", one["modality"]), one["mean"], strong=True),
            *(
                row(_of_arm(subject, reader, one["modality"]), one["readers"][reader])
                for reader in sorted(one["readers"], key=naturally)
            ),
        )
    ]
    heads = ["Reader", "Specificity", "Sensitivity", "AI’s specificity", "AI’s sensitivity"]
    title = "The AI at each reader’s specificity"
    yield Table(title, [*heads, "AI’s threshold"], rows, "Descriptive only.", folded=True)


def time(subject: Subject) -> Iterator[Part]:
    if not (found := subject.results["time"]):
        return
    arms = [arm for arm in (UNAIDED, AIDED) if arm in found["means"]]
    if found["differences"]:
        yield Text(found["sentence"])
    for one in found["ratios"]:
        ratio = cell(one, 2)
        tested = f" (95% CI {ratio.detail}, {Result.p_clause(one['p'])})" if ratio.detail else ""
        yield Text(
            f"By geometric means, {one['a']} reads took {ratio.text} times as long as "
            f"{one['b']} ones{tested}."
        )
    readers = sorted({x for arm in arms for x in found["per_reader"][arm]}, key=naturally)
    rows = [
        Row("Mean reader (95% CI)", [cell(found["means"][arm], 1) for arm in arms], strong=True),
        Row("Median of all reads", [Cell(rounded(found["medians"][arm], 1)) for arm in arms]),
        *(
            Row(reader, [Cell(rounded(found["per_reader"][arm].get(reader), 1)) for arm in arms])
            for reader in readers
        ),
    ]
    for arm in arms if not found["differences"] else ():
        mean = cell(found["means"][arm], 1)
        yield Text(
            f"The mean reader took {mean.text} s a case{f', {arm}' * subject.aided}"
            f"{f' (95% CI {mean.detail})' * bool(mean.detail)}; the median of all reads was "
            f"{rounded(found['medians'][arm], 1)} s."
        )
    note = f"To the first submit; a reader’s figure is their mean. {found['description']}."
    if arms:
        yield Table("Seconds a case", ["", *map(capital, arms)], rows, note, folded=True)
    yield from notes([one for one in found["notes"] if one not in subject.results["notes"]])


def agreement(subject: Subject) -> Iterator[Part]:
    if not (arms := subject.results["agreement"]):
        return
    figures = [
        Figure(
            f"agreement-{one['arm']}",
            _of_arm(subject, "Agreement on recall", one["arm"]),
            "Cohen’s kappa for each two readers, on the cases that both read: 0 is chance and 1 "
            "is full agreement. A dash is a pair with no kappa. Cases are not weighted.",
            agreement_figure(
                one, subject.caveats, title=_of_arm(subject, "Cohen’s kappa for recall", one["arm"])
            ),
        )
        for one in arms
        if any(pair["estimate"] is not None for pair in one["pairs"])
    ]
    yield from side_by_side(figures)
    scales = {"recall": "Recall", "birads_forced": "Forced BI-RADS"}
    rows = [
        Row(f"{label}, Fleiss’ kappa", [cell(one[name]) for one in arms])
        for name, label in scales.items()
    ]
    rows += [
        Row(f"Score, {icc['method']}", [cell(one["score"].get(name)) for one in arms])
        for name, icc in sorted(arms[0]["score"].items(), key=lambda pair: naturally(pair[0]))
    ]
    heads = [f"{capital(one['arm']) if subject.aided else 'Estimate'} (95% CI)" for one in arms]
    note = "ICC2 is the one that is usually reported."
    yield Table("Agreement among all readers", ["", *heads], rows, note)
    pairs = [
        Row(_of_arm(subject, f"{pair['a']} and {pair['b']}", one["arm"]), [cell(pair)])
        for one in arms
        for pair in one["pairs"]
    ]
    if figures:
        heads = ["Readers", "Kappa (95% CI)"]
        yield Table("Agreement of each two readers", heads, pairs, folded=True, page_only=True)
    findings = (x for one in arms for x in (*map(one.get, scales), *one["score"].values()) if x)
    yield from notes(sorted(note for finding in findings for note in finding["notes"]))
