"""Results as plain text: the answer, then compact tables, then the notes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from analysis.table_analysis import Outcome
from readerstudy.stats import (
    METRICS,
    STANDALONE,
    Agreement,
    Difference,
    Estimate,
    Rates,
    ReadingTime,
    Result,
    Source,
    Subgroups,
    TimeRatio,
)
from readerstudy.stats.rates import RATES


def report(outcome: Outcome) -> str:
    said = outcome.result.notes
    parts = [
        text_report(outcome.result, outcome.source),
        outcome.rates and rates_report(outcome.rates, said=said),
        outcome.time and time_report(outcome.time, said=said),
        *map(agreement_report, outcome.agreement),
        outcome.subgroups and subgroups_report(outcome.subgroups, outcome.source),
    ]
    return "\n\n".join(part for part in parts if part)


def text_report(result: Result, source: Source) -> str:
    def columns(estimate: Estimate) -> list[str]:
        se = "-" if estimate.se is None else f"{estimate.se:.4f}"
        df = "-" if estimate.df is None else f"{estimate.df:.1f}"
        return [result.figure(estimate.estimate), result.interval(estimate), se, df]

    heads = [result.label, "95% CI", "SE", "df"]
    several = len(result.differences) > 1
    differences = [
        [_name(one), *columns(one), *_p_values(one.p, one.p_holm if several else None)]
        for one in result.differences
    ]
    margins = [
        [_name(one), test.verdict, *_p_values(test.p, test.p_holm if several else None)]
        for one in result.differences
        if (test := one.noninferiority)
    ]
    means = [[name, *columns(mean)] for name, mean in result.means.items()]
    readers = [
        [
            f"{one.reader} ({one.modality})",
            f"{one.n_pos}/{one.n_neg}",
            _with_interval(one.auc),
            "-" if one.pauc is None else f"{one.pauc:.4f}",
            _with_interval(one.sensitivity),
            _with_interval(one.specificity),
        ]
        for one in result.readers
    ]
    about = [
        f"Method: {result.description}.",
        f"Cases: {result.n_pos:,} with disease, {result.n_neg:,} without. Scale: {result.scale}.",
    ]
    # The table of readers has a column for each of the other metrics.
    localized = [
        [f"{reader} ({modality})", result.figure(figure)]
        for modality, figures in result.per_reader.items()
        for reader, figure in figures.items()
        if METRICS[result.metric].localized and modality.partition(":")[0] != STANDALONE
    ]
    return _join(
        [result.sentence()],
        source.lines(),
        about,
        _table(["Difference", *heads, "p", "Holm p"], differences),
        _table(
            ["Non-inferiority", f"At a margin of {result.margin}", "One-sided p", "Holm p"], margins
        ),
        _table(["Mean", *heads], means),
        _table(["Reader", result.label], localized),
        _table(
            ["Reader", "Cases +/-", "AUC", "Partial AUC", "Sensitivity", "Specificity"], readers
        ),
        _notes(result.notes),
    )


def rates_report(rates: Rates, *, said: Collection[str] = ()) -> str:
    """PPV, NPV and recall rate, without the notes that were `said` already."""
    given = {metric.label: rate for key, metric in RATES.items() if (rate := getattr(rates, key))}
    if not given:
        return _join(_notes(rates.notes, said))
    rows: dict[str, dict[str, Estimate]] = {}
    for label, rate in given.items():
        for modality, mean in rate.means.items():
            rows.setdefault(f"Mean ({modality})", {})[label] = mean
        for modality, readers in rate.readers.items():
            for reader, estimate in readers.items():
                rows.setdefault(f"{reader} ({modality})", {})[label] = estimate
    figures = [
        [name, *(_with_interval(row[label], 4) if label in row else "-" for label in given)]
        for name, row in rows.items()
    ]
    differences = [
        [_name(one), label, _with_interval(one, 4, " to "), *_p_values(one.p)]
        for label, rate in given.items()
        for one in rate.differences
    ]
    return _join(
        [f"PPV, NPV and recall rate. Method: {rates.description}."],
        _table(["Difference", "Figure", "Estimate (95% CI)", "p"], differences),
        _table(["Reader", *given], figures),
        _notes(rates.notes, said),
    )


def time_report(time: ReadingTime, *, said: Collection[str] = ()) -> str:
    """Reading time, without the notes that were `said` already."""
    means = [
        [arm, _with_interval(mean, 1), f"{time.medians[arm]:.1f}"]
        for arm, mean in time.means.items()
    ]
    differences = [
        [_name(one), _with_interval(one, 1, " to "), *_p_values(one.p)] for one in time.differences
    ]
    ratios = [
        [f"{one.a} / {one.b}", _with_interval(one, 3), *_p_values(one.p)] for one in time.ratios
    ]
    return _join(
        [time.sentence(), f"Method: {time.description}."],
        _table(["Difference", "Seconds (95% CI)", "p"], differences),
        _table(["Ratio", "Of geometric means (95% CI)", "p"], ratios),
        _table(["Modality", "Mean seconds (95% CI)", "Median"], means),
        _notes(time.notes, said),
    )


def agreement_report(agreement: Agreement) -> str:
    figures = [
        *([("all", agreement.fleiss)] if agreement.fleiss else []),
        *((f"{pair.a}, {pair.b}", pair.kappa) for pair in agreement.pairs),
        *(("all", one) for one in agreement.icc.values()),
    ]
    rows = [[who, one.method, _with_interval(one, 3, " to "), f"{one.n:,}"] for who, one in figures]
    return _join(
        [f"Agreement on {agreement.scale} ({agreement.modality}), without case weights."],
        _table(["Readers", "Measure", "Estimate (95% CI)", "Cases"], rows),
        _notes(dict.fromkeys(note for _, one in figures for note in one.notes)),
    )


def subgroups_report(subgroups: Subgroups, source: Source) -> str:
    """Each subgroup's differences, with the notes that the whole study's result does not have."""
    overall, notes = subgroups.overall, list(subgroups.notes)
    rows = []
    for group in subgroups.groups:
        head = [group.label, f"{group.n_pos}/{group.n_neg}"]
        result = group.result or replace(overall, differences=[], means={}, notes=[])
        own = [
            [
                _name(one),
                overall.figure(one.estimate),
                overall.interval(one),
                *_p_values(one.p, one.p_holm),
                one.noninferiority.verdict if one.noninferiority else "-",
            ]
            for one in result.differences
        ] + [
            [name, overall.figure(mean.estimate), overall.interval(mean), *"---"]
            for name, mean in result.means.items()
        ]
        rows += [[*head, *row] for row in own or [["-"] * 6]]
        notes += [f"{group.label}: {note}" for note in result.notes if note not in overall.notes]
    heads = ["Subgroup", "Cases +/-", "Of", overall.label, "95% CI", "p", "Holm p", "At the margin"]
    return _join(
        [f"Subgroups by {source.columns['subgroup'][0]}. Holm's correction spans all of them."],
        _table(heads, rows),
        _notes(notes),
    )


def _name(difference: Difference) -> str:
    return f"{difference.a} - {difference.b}"


def _p_values(*values: float | None) -> list[str]:
    return [Result.p_value(p) for p in values]


def _notes(notes: Iterable[str], said: Collection[str] = ()) -> list[str]:
    return [f"Note: {note}" for note in notes if note not in said]


def _join(*blocks: Sequence[str]) -> str:
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def _with_interval(estimate: Estimate | TimeRatio, digits: int = 3, between: str = "-") -> str:
    if estimate.estimate is None:
        return "-"
    ends = between.join(f"{end:z.{digits}f}" for end in estimate.ci or ())
    return f"{estimate.estimate:z.{digits}f}{f' ({ends})' if ends else ''}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Aligned lines, without the columns that have no value."""
    columns = [column for column in zip(header, *rows, strict=True) if set(column[1:]) - {"-"}]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]


def printable(line: str) -> str:
    """Names come from the user's file, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
