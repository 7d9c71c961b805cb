"""The figures and tables of an uploaded table's analysis, in the parts of a study's report."""

from collections.abc import Iterator
from typing import Any

from analysis.report import plain
from analysis.report.parts import Cell, Figure, Figures, Part, Row, Table, Text, cell, notes
from analysis.report.practice import RATE_DIGITS, RATES
from analysis.rounding import Plain, capital, digits_of, measure_of, rounded, said_once, side_name
from analysis.upload.forms import in_page_words
from readerstudy.stats import STANDALONE, Result


def outline(found: Plain) -> Iterator[Part]:
    result = found["result"]
    if found["curves"]:
        yield Figures([plain.curves_figure(found["areas"], found["curves"], ())])
    yield from _forests("forest", "Forest plot", result, _lines(result, result))
    yield from _notes(result["notes"], result["input"]["notes"])
    yield plain.comparison_table(result)
    yield plain.readers_table(result)
    further = {"subgroups": _subgroups, "rates": _rates, "time": _time, "agreement": _agreement}
    for name, parts in further.items():
        if name in result:
            yield from parts(result)


def figures_of(found: Plain) -> dict[str, Figure]:
    rows = (part for part in outline(found) if isinstance(part, Figures))
    return {one.name: one for row in rows for one in row.figures}


def _notes(texts: list[str], said: list[str]) -> Iterator[Part]:
    yield from notes([in_page_words(text) for text in texts if text not in said])


def _name(result: Plain, modality: str) -> str:
    return side_name(modality, several_arms=plain.has_several_arms(result))


def _is_model(modality: str) -> bool:
    return modality.partition(":")[0] == STANDALONE


def _compared(result: Plain, difference: Plain) -> str:
    return capital(f"{_name(result, difference['a'])} minus {_name(result, difference['b'])}")


def _lines(result: Plain, of: Plain) -> list[dict[str, Any]]:
    """Each difference `of` the result or of a subgroup, or each mean where none is compared."""
    line = {"n_pos": of["n_pos"], "n_neg": of["n_neg"], "difference": None, "mean": None}
    if result["differences"]:
        # Seven models make 21 pairs, which would bury the 7 comparisons with readers.
        shown = [x for x in of["differences"] if not _is_model(x["b"])] or of["differences"]
        return [line | {"label": _compared(result, x), "difference": x} for x in shown]
    means = of["means"].items()
    return [line | {"label": capital(_name(result, arm)), "mean": one} for arm, one in means]


def _sides(result: Plain) -> tuple[str, str]:
    """By name where the table makes one comparison only."""
    if len(result["differences"]) != 1:
        return "first", "second"
    (one,) = result["differences"]
    return _name(result, one["a"]), _name(result, one["b"])


def _forests(name: str, title: str, result: Plain, lines: list[dict[str, Any]]) -> Iterator[Part]:
    caption = "Intervals are 95%, and not adjusted for multiplicity."
    how = {"margin": result["margin"], "digits": digits_of(result["metric"])}
    how |= {"measure": measure_of(result), "sides": _sides(result)}
    return plain.forests(name, title, caption, lines, (), holm=name == "subgroups", **how)


def _subgroups(result: Plain) -> Iterator[Part]:
    groups, lines = result["subgroups"]["groups"], []
    said: list[tuple[str, str]] = []
    for group in (one for one in groups if one["result"]):
        own = _lines(result, {**group["result"], "n_pos": group["n_pos"], "n_neg": group["n_neg"]})
        lines += [{"heading": group["label"]}, *own] if own else []
        new = (note for note in group["result"]["notes"] if note not in result["notes"])
        said += [(group["label"], note) for note in new]
    title = f"Subgroups by {result['input']['columns']['subgroup'][0]}"
    yield from _forests("subgroups", title, result, lines)
    if lines:
        sides = _sides(result) if result["differences"] else ("first", "estimate")
        how = {"margin": result["margin"], "digits": digits_of(result["metric"])}
        yield plain.lines_table(title, lines, head="", sides=sides, holm=True, **how)
    yield from _notes([*result["subgroups"]["notes"], *said_once(said)], [])


def _tested(difference: Plain, digits: int) -> Cell:
    (text, interval), p = cell(difference, digits), difference["p"]
    return Cell(text, interval if p is None else f"{interval}; {Result.p_clause(p)}")


def _rates(result: Plain) -> Iterator[Part]:
    found = result["rates"]
    given = {label: found[name] for name, label in RATES.items() if found[name]}
    rows: dict[str, dict[str, Cell]] = {}
    for label, rate in given.items():
        cells = {_compared(result, one): _tested(one, RATE_DIGITS) for one in rate["differences"]}
        for arm, mean in rate["means"].items():
            if not _is_model(arm):
                cells[f"Mean reader, {arm}"] = cell(mean, RATE_DIGITS)
        for arm, readers in rate["readers"].items():
            cells |= {f"{who}, {arm}": cell(one, RATE_DIGITS) for who, one in readers.items()}
        for head, one in cells.items():
            rows.setdefault(head, {})[label] = one
    if rows:
        lines = [Row(head, [row.get(x, Cell()) for x in given]) for head, row in rows.items()]
        heads = ["", *(f"{label} (95% CI)" for label in given)]
        yield Table("Predictive values and recall rate", heads, lines, f"{found['description']}.")
    yield from _notes(found["notes"], result["notes"])


def _time(result: Plain) -> Iterator[Part]:
    found = result["time"]
    rows = [
        Row(capital(arm), [cell(mean, 1), Cell(rounded(found["medians"][arm], 1))])
        for arm, mean in found["means"].items()
    ]
    rows += [Row(_compared(result, x), [_tested(x, 1), Cell()]) for x in found["differences"]]
    rows += [
        Row(f"Ratio of geometric means, {one['a']} to {one['b']}", [_tested(one, 3), Cell()])
        for one in found["ratios"]
    ]
    yield Table("Seconds a case", ["", "Mean (95% CI)", "Median"], rows, f"{found['description']}.")
    yield Text(found["sentence"])
    yield from _notes(found["notes"], result["notes"])


def _agreement(result: Plain) -> Iterator[Part]:
    among_all, pairs, said = [], [], []
    for one in result["agreement"]:
        scale = "forced BI-RADS" if one["scale"] == "birads_forced" else one["scale"]
        heading = Row(f"On {scale}, {one['modality']}")
        figures = [*filter(None, [one["fleiss"]]), *one["icc"].values()]
        among_all += [heading, *(Row(x["method"], [cell(x)]) for x in figures)]
        own = [Row(f"{x['a']} and {x['b']}, {x['method']}", [cell(x)]) for x in one["pairs"]]
        pairs += [heading, *own] if own else []
        said += [note for x in figures for note in x["notes"]]
    heads = ["", "Estimate (95% CI)"]
    yield Table("Agreement among all readers", heads, among_all, "Cases are not weighted.")
    if pairs:
        yield Table("Agreement of each two readers", heads, pairs, folded=True)
    yield from _notes(said, [])
