"""A stored result as the page, the figure and the API show it."""

from typing import Any, NamedTuple

from analysis.clinical import words
from analysis.clinical.inputs import changed_since
from analysis.models import ComparisonResult
from analysis.rounding import label_of
from readerstudy.stats.operating import percent
from readerstudy.stats.screening import TESTED
from readerstudy.stats.sides import RATES
from scoring.overlap import require_cleared

Values = dict[str, Any]

LISTED_EXAMS = 60
_TONES = {"superior": "good", "non-inferior": "info", "inferior": "bad", "inconclusive": "warn"}


class Cell(NamedTuple):
    figure: str
    interval: str = ""


def caveats(result: ComparisonResult) -> list[str]:
    """Refuses if an overlap was declared since the result was stored, and is not signed for."""
    results, comparison = result.results, result.comparison
    collection = comparison.collection
    overrides = require_cleared(collection.scope, collection, comparison.run)
    found = [
        words.STALE * changed_since(collection, results["events"]),
        words.SYNTHETIC * (results["synthetic"] or collection.synthetic),
        *results["overrides"],
        *(override.notice for override in overrides),
        *results["departures"],
    ]
    return list(dict.fromkeys(filter(None, found)))


def share(estimate: Values, places: int = 1) -> Cell:
    if estimate["estimate"] is None:
        return Cell("none")
    bounds = (percent(bound, places).removesuffix("%") for bound in estimate["ci"] or ())
    return Cell(percent(estimate["estimate"], places), " to ".join(bounds))


def difference(estimate: Values, places: int = 1) -> Cell:
    if estimate["estimate"] is None:
        return Cell("none")
    bounds = (words.points(bound, places) for bound in estimate["ci"] or ())
    return Cell(words.points(estimate["estimate"], places), " to ".join(bounds))


def area(auc: Values | None) -> Cell:
    if not auc:
        return Cell("none")
    return Cell(f"{auc['estimate']:.3f}", " to ".join(f"{one:.3f}" for one in auc["ci"] or ()))


def p_value(p: float | None) -> Cell:
    return Cell("none" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}")


def rate_lines(comparison: Values) -> list[Values]:
    lines = []
    for metric, kind in RATES.items():
        if rate := comparison["rates"].get(metric):
            places = 2 if metric == "npv" else 1
            cells = [share(rate["ai"], places), share(rate["clinic"], places)]
            cells.append(difference(rate["difference"], places))
            if metric in TESTED:
                cells += [p_value(rate[f"p_{x}_holm"]) for x in ("noninferiority", "superiority")]
            verdict = rate["verdict"]
            lines.append(
                {
                    "label": kind.label,
                    "cells": cells,
                    "verdict": verdict,
                    "tone": _TONES.get(verdict),
                }
            )
    return lines


def window_parts(window: Values) -> Values:
    """The window, with the lines of its tables."""
    double = window["double_reading"]
    said = [
        x["comparison"]["notes"] for x in [*window["benchmarks"], double] if x and x["comparison"]
    ]
    shared = [note for notes in said[:1] for note in notes if all(note in one for one in said)]
    return window | {
        # What holds for every comparison stands once, above them.
        "shared_notes": shared,
        "area": area(window["auc"]),
        "notes": window["auc"]["notes"] if window["auc"] else [],
        "benchmarks": [_compared(one, shared) for one in window["benchmarks"]],
        "double_reading": double and _compared(double, shared),
        "triage": [_triage(one) for one in window["triage"]],
    }


def _compared(part: Values, shared_notes: list[str]) -> Values:
    alone = [
        {"who": who, "codes": codes[:LISTED_EXAMS], "more": max(len(codes) - LISTED_EXAMS, 0)}
        for caught in part.get("caught", [])[:1]
        for who, codes in (("AI", caught["ai_only"]), (part["label"], caught["clinic_only"]))
        if codes
    ]
    caught = [one | {"label": label_of(one["attribute"] or "")} for one in part.get("caught", [])]
    lines = part["comparison"] and rate_lines(part["comparison"])
    notes = part["comparison"]["notes"] if part["comparison"] else []
    own = [note for note in notes if note not in shared_notes]
    return part | {"lines": lines, "alone": alone, "caught": caught, "notes": own}


def _triage(triage: Values) -> Values:
    facts = [
        ("Ruled out", share(triage["ruled_out"])),
        *[("NPV", share(triage["npv"], 2))] * (triage["npv"]["estimate"] is not None),
        ("Cancers not ruled out", share(triage["sensitivity"])),
        ("Cancers missed", Cell(f"{triage['cancers_missed']:,} of {triage['n_pos']:,}")),
    ]
    lines = [
        (metric, [share(one["with_triage"]), share(one["clinic"]), difference(one["difference"])])
        for metric in TESTED
        if (one := triage["effects"].get(metric))
    ]
    return triage | {"facts": facts, "lines": lines}


def side_by_side(windows: list[Values]) -> list[tuple[str, list[Cell]]]:
    """A line for each figure, with a cell for each window."""
    columns: list[dict[str, Cell]] = []
    for window in windows:
        cells = {"Exams": Cell(f"{window['exams']:,}"), "Cancers": Cell(f"{window['cancers']:,}")}
        cells["The AI's AUC"] = area(window["auc"])
        for one in window["benchmarks"]:
            for metric in TESTED if one["comparison"] else ():
                rate = one["comparison"]["rates"][metric]
                cells[f"{metric.capitalize()}, AI less {one['label']}"] = difference(
                    rate["difference"]
                )
        if double := window["double_reading"]:
            cells["Second reads saved"] = share(double["second_reads_saved"])
        for one in window["triage"][:1]:
            cells["NPV of triage"] = share(one["npv"], 2)
        columns.append(cells)
    labels = dict.fromkeys(label for cells in columns for label in cells)
    return [(label, [cells.get(label, Cell("none")) for cells in columns]) for label in labels]
