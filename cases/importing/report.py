"""What an import did, or would do, file by file. It holds source names: show it to coordinators."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from django.utils.text import get_text_list

from cases.models import Exam, Import, Link
from readerstudy.batching import batched

CODES_AT_ONCE = 2000
_ADDED = {
    "exams": ("exam", "exams"),
    "images": ("image", "images"),
    "outcomes": ("outcome", "outcomes"),
    "biopsies": ("biopsy", "biopsies"),
    "lesions": ("lesion", "lesions"),
}
_SET = {
    "splits": ("split", "splits"),
    "dates": ("date", "dates"),
    "ages": ("age", "ages"),
    "contexts": ("context", "contexts"),
    "follow_ups": ("follow-up date", "follow-up dates"),
    "exam_types": ("exam type", "exam types"),
    "reads": ("historical read", "historical reads"),
    "attributes": ("attribute", "attributes"),
}


class Line(NamedTuple):
    """A file; or, with neither source nor fate, a stored exam that only rows told of."""

    source: str
    patient: str
    exam: str
    fate: str
    reason: str
    # The rest are None unless the file's image is in the library.
    code: str | None = None
    side: str | None = None
    view: str | None = None
    use: str | None = None


class Facts(TypedDict):
    """What the library holds of an exam."""

    outcome: str | None
    derived: bool
    exclusion: str | None
    lesions: list[dict[str, Any]]


def _exams(codes: Sequence[str], *fields: str) -> Iterator[tuple[Any, ...]]:
    for some in batched(codes, CODES_AT_ONCE):
        exams = Exam.objects.filter(code__in=some)
        yield from exams.order_by(*fields[-1:]).values_list("code", *fields)


def facts_of(codes: Sequence[str]) -> dict[str, Facts]:
    facts = {
        code: Facts(outcome=outcome, derived=bool(derived), exclusion=exclusion or None, lesions=[])
        for code, outcome, derived, exclusion in _exams(
            codes, "outcome__value", "outcome__derived", "exclusion"
        )
    }
    names = ("side", "kind", "malignant", "box", "image__view")
    for code, *values, pk in _exams(codes, *(f"lesions__{name}" for name in (*names, "pk"))):
        if pk:
            keys = (name.removeprefix("image__") for name in names)
            facts[code]["lesions"].append(dict(zip(keys, values, strict=True)))
    return facts


def count_outcomes(codes: Sequence[str]) -> dict[str, int]:
    return dict(Counter(outcome or "" for _, outcome in _exams(codes, "outcome__value")))


def changes_in_words(changes: Mapping[str, int], *, would: bool = False) -> str:
    verbs = ("Would add", "Would set") if would else ("Added", "Set")
    sentences = []
    for verb, nouns in zip(verbs, (_ADDED, _SET), strict=True):
        counts = [(changes[name], words) for name, words in nouns.items() if changes.get(name)]
        if parts := [f"{count:,} {words[count != 1]}" for count, words in counts]:
            sentences.append(f"{verb} {get_text_list(list(parts), 'and')}.")
    return " ".join(sentences) or f"{verbs[0]} nothing."


def report_of(run: Import, *, with_exams: bool = True) -> dict[str, Any]:
    """Without its list of exams, it takes no memory for the files that were imported."""
    links = run.links.order_by("pk")
    files = links.filter(kind=Link.Kind.FILE).values_list(
        *("name", "patient", "exam", "fate", "reason"),
        *("image__exam__code", "image__side", "image__view", "image__use"),
    )
    exams = links.filter(kind=Link.Kind.EXAM).values_list(
        "name", "patient", "exam", "fate", "reason", "key"
    )
    lines: Iterable[Line] = (Line(*line) for rows in (files, exams) for line in rows.iterator())
    facts = {}
    if with_exams:
        lines = list(lines)
        facts = facts_of(list({line.code for line in lines if line.code}))
    return make_report(
        lines,
        facts,
        run.outcomes,
        run.changes,
        run.absent_rows,
        links.filter(kind=Link.Kind.TABLE).values_list("name", "reason"),
    )


def make_report(
    lines: Iterable[Line],
    facts: Mapping[str, Facts],
    outcomes: Mapping[str, int],
    changes: Mapping[Any, int],
    absent_rows: int,
    remarks: Iterable[tuple[str, str]],
) -> dict[str, Any]:
    exams: dict[str, dict[str, Any]] = {}
    counts = dict.fromkeys(Link.Fate.values, 0)
    lists: dict[str, list[dict[str, str]]] = {
        key: [] for key in ("refused", "flagged", "aside", "ignored")
    }
    if facts:
        lines = sorted(lines, key=lambda line: (line.patient, line.source))
    for line in lines:
        if line.code and line.code in facts:
            exam = {"patient": line.patient, "exam": line.exam, "code": line.code}
            exams.setdefault(line.code, {**exam, **facts[line.code], "images": []})
        if not line.fate:
            continue
        counts[line.fate] += 1
        key = "flagged" if line.fate == Link.Fate.IMPORTED and line.reason else line.fate
        if key in lists:
            lists[key].append({"source": line.source, "reason": line.reason})
        if line.code in exams:
            image = {"side": line.side, "view": line.view, "use": line.use}
            exams[line.code]["images"].append({**image, "source": line.source, "fate": line.fate})
    told = [code for code, exam in exams.items() if not exam["images"]]
    for code, side, view, use in _exams(told, "images__side", "images__view", "images__use"):
        image = {"side": side, "view": view, "use": use}
        exams[code]["images"].append({**image, "source": "", "fate": Link.Fate.PRESENT.value})
    return {
        "exams": list(exams.values()),
        **lists,
        "files": counts,
        "outcomes": dict(outcomes),
        "changes": dict(changes),
        "absent_rows": absent_rows,
        "notes": [f"{name}: {remark}" for name, remark in remarks if remark],
    }
