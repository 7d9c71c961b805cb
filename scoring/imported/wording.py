"""An import in the words of a methods section."""

from scoring.imported.options import MEASURES, RULES, Label, Reading
from scoring.imported.preview import Summary


def basis_of(reading: Reading, summary: Summary) -> str:
    """How a case's score came about."""
    if summary.levels == ["case"]:
        basis = "The vendor’s score of the case"
    else:
        parts = " and ".join(f"{level}s’" for level in summary.levels)
        basis = f"{RULES[reading.combine]}, from the {parts} scores"
    if summary.measure:
        words = MEASURES[summary.measure]
        basis += f"; in reports, {words[0].lower()}{words[1:]}"
    return basis


def scale_of(reading: Reading) -> str:
    ends = "" if reading.lowest is None else f"{reading.lowest:g} to {reading.highest:g}; "
    if reading.lower_is_suspicious:
        return f"{ends}lower was more suspicious, so every score is negated"
    return f"{ends}higher is more suspicious"


def details_of(label: Label, reading: Reading, summary: Summary) -> dict[str, str]:
    details = {
        "vendor": label.vendor,
        "scale": scale_of(reading),
        "case score": basis_of(reading, summary),
        "files": ", ".join(f"{file['kind']} {file['sha256']}" for file in summary.files),
    }
    if summary.algorithms:
        details["algorithms"] = ", ".join(map(" ".join, sorted(summary.algorithms.items())))
    return details
