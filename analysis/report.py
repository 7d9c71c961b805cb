"""Stored results, laid out and rounded for people."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from analysis.reads import AI
from analysis.sealed import Values
from readerstudy.stats import STANDALONE, Result
from studies.plan import ENDPOINTS
from studies.scheduling import AIDED, UNAIDED

CAVEATS = {
    "synthetic": "Synthetic study: its cases are simulated, so this is not clinical evidence.",
    "interim": "Interim results: the study was not locked when they were computed.",
}

OF_EACH_READER = ("auc", "auc_birads_forced", "sensitivity", "specificity")


class Cell(NamedTuple):
    """Both are empty where the data give no value."""

    figure: str = ""
    interval: str = ""


class EndpointLine(NamedTuple):
    label: str
    primary: bool
    # One for each of its table's `heads`.
    cells: list[Cell]


class EndpointTable(NamedTuple):
    title: str
    heads: list[str]
    lines: list[EndpointLine]


class ReaderLine(NamedTuple):
    name: str
    is_ai: bool
    n_pos: int
    n_neg: int
    # One for each of `ENDPOINTS`.
    cells: list[Cell]


def caveats(results: Values) -> list[str]:
    found = [text for name, text in CAVEATS.items() if results[name]]
    found += [f"Exploratory: {text[0].lower()}{text[1:]}" for text in results["departures"]]
    return found + list(results["overrides"])


def cell(estimate: Values | None) -> Cell:
    if not estimate or estimate["estimate"] is None:
        return Cell()
    return Cell(_figure(estimate["estimate"]), " to ".join(map(_figure, estimate["ci"] or ())))


def _figure(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−")


def summaries(results: Values, name: str = "auc") -> list[Values]:
    """One for each reader in each arm, and for the AI."""
    found: list[Values] = results["endpoints"].get(name, {"readers": []})["readers"]
    return found


def arms(results: Values) -> list[str]:
    present = {one["modality"] for one in summaries(results)}
    return [arm for arm in (UNAIDED, AIDED) if arm in present]


def is_aided(results: Values) -> bool:
    return AIDED in results["comparison"]


def qualified(name: str, arm: str, results: Values) -> str:
    """The arm is named only in a study that has several."""
    return f"{name}, {arm}" if arm != STANDALONE and is_aided(results) else name


def endpoint_tables(results: Values) -> Iterator[EndpointTable]:
    """The planned comparison first. An arm that is in no comparison is described alone."""
    names = {STANDALONE: "AI", UNAIDED: "Mean reader"}
    titles = {(STANDALONE, UNAIDED): "AI against the mean reader"}
    if is_aided(results):
        names = {STANDALONE: "AI", UNAIDED: "Unaided", AIDED: "Aided"}
        titles = {
            (AIDED, UNAIDED): "The mean reader, aided against unaided",
            (STANDALONE, UNAIDED): "AI alone against the unaided mean reader",
            (STANDALONE, AIDED): "AI alone against the aided mean reader",
        }
    shown: set[str] = set()
    for (a, b), title in titles.items():
        lines = list(_compared(results, a, b))
        if any(line.cells[2].figure for line in lines):
            shown |= {a, b}
            heads = [names[a], names[b], f"{names[a]} minus {names[b].lower()}"]
            yield EndpointTable(title, [*(f"{head} (95% CI)" for head in heads), "p"], lines)
    for arm in arms(results):
        if arm not in shown:
            lines = [
                line._replace(cells=line.cells[1:2]) for line in _compared(results, STANDALONE, arm)
            ]
            title = qualified("The mean reader", arm, results)
            yield EndpointTable(title, [f"{names[arm]} (95% CI)"], lines)


def _compared(results: Values, a: str, b: str) -> Iterator[EndpointLine]:
    for name, endpoint in ENDPOINTS.items():
        result = results["endpoints"].get(name)
        if not result or b not in result["means"]:
            continue
        cells = [Cell(), cell(result["means"][b]), Cell(), Cell()]
        for one in result["differences"]:
            if (one["a"], one["b"]) == (a, b):
                cells = [
                    _side(results, name, a, one["a_estimate"]),
                    _side(results, name, b, one["b_estimate"]),
                    cell(one),
                    Cell() if one["p"] is None else Cell(Result.p_value(one["p"])),
                ]
        primary = name == results["primary"] and [a, b] == results["comparison"]
        yield EndpointLine(endpoint.label, primary, cells)


def _side(results: Values, name: str, modality: str, compared: float) -> Cell:
    """A comparison may use only some of a side's cases. Then the side's interval is not its."""
    estimates = [results["endpoints"][name]["means"][modality]]
    if modality == STANDALONE and name in OF_EACH_READER:
        estimates.insert(0, _own(results, name)[STANDALONE, AI])
    same = (one for one in estimates if math.isclose(one["estimate"], compared))
    return cell(next(same, {"estimate": compared, "ci": None}))


def reader_lines(results: Values) -> Iterator[ReaderLine]:
    """Each reader, unaided and then aided, and last the AI."""
    own = {name: _own(results, name) for name in OF_EACH_READER}
    # The AI has no BI-RADS: in that endpoint it keeps its score.
    own["auc_birads_forced"].pop((STANDALONE, AI), None)
    for one in sorted(summaries(results), key=_place):
        series = one["modality"], one["reader"]
        yield ReaderLine(
            name=qualified(one["reader"], one["modality"], results),
            is_ai=one["modality"] == STANDALONE,
            n_pos=one["n_pos"],
            n_neg=one["n_neg"],
            cells=[cell(estimates.get(series)) for estimates in own.values()],
        )


def _place(summary: Values) -> tuple[bool, int, str, bool]:
    # By length first, so that R2 comes before R10.
    reader, modality = summary["reader"], summary["modality"]
    return modality == STANDALONE, len(reader), reader, modality == AIDED


def _own(results: Values, name: str) -> dict[tuple[str, str], Values]:
    """Each reader's own estimate of an endpoint, by modality and reader."""
    metric = ENDPOINTS[name].metric
    return {(one["modality"], one["reader"]): one[metric] for one in summaries(results, name)}
