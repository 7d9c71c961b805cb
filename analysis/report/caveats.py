"""What must stand beside every figure and sentence of an analysis."""

from analysis.rounding import Plain, uncapital

CAVEATS = {
    "synthetic": "Synthetic study: its cases are simulated, so this is not clinical evidence.",
    "interim": "Interim results: the study was not locked when they were computed.",
}
STALE = "Out of date: the study’s data or its lock changed after this analysis ran."


def caveats(results: Plain) -> list[str]:
    found = [text for name, text in CAVEATS.items() if results[name]]
    found += [f"Exploratory: {uncapital(text)}" for text in results["departures"]]
    return found + list(dict.fromkeys(results["overrides"]))
