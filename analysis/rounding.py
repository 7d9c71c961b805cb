"""Stored numbers and names, as figures and tables show them."""

from collections.abc import Iterable, Mapping
from typing import Any

from readerstudy.stats import METRICS, STANDALONE, Result

Plain = Mapping[str, Any]


def digits_of(metric: str) -> int:
    """A partial area is at most 0.1, so it needs one more."""
    return 4 if METRICS[metric].partial else 3


def rounded(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def interval(estimate: Plain, digits: int = 3) -> str:
    return " to ".join(rounded(end, digits) for end in estimate["ci"] or ())


def p_value(p: float | None) -> str:
    return "" if p is None else Result.p_value(p)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapital(text: str) -> str:
    return text[:1].lower() + text[1:]


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def measure_of(result: Plain) -> str:
    """Such as "weighted AUC on forced BI-RADS"."""
    metric = METRICS[result["metric"]]
    scale = {"score": "", "birads_forced": " on forced BI-RADS"}.get(
        result["scale"], f" on {result['scale']}"
    )
    return f"{'weighted ' * result['weighted']}{metric.label}{scale * (not metric.binary)}"


def side_name(modality: str, *, several_arms: bool) -> str:
    """One side of a comparison, for the middle of a sentence."""
    kind, _, model = modality.partition(":")
    if kind == STANDALONE:
        return model or "AI"
    return modality if several_arms else "mean reader"


def naturally(name: str) -> tuple[int, str]:
    """A sort key under which R2 comes before R10."""
    return len(name), name


def label_of(name: str) -> str:
    """An attribute's or a stratum's name, such as `cancer_type`, as a heading."""
    return "BI-RADS" if name == "birads" else capital(name.replace("_", " "))


def said_once(notes: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of a name and its note: each note, after the names of all that have it."""
    names: dict[str, dict[str, None]] = {}
    for name, note in notes:
        names.setdefault(note, {})[name] = None
    return [f"{'; '.join(of)}: {note}" for note, of in names.items()]
