"""The primary comparison within groups of cases. All of it is exploratory."""

import math
from collections import defaultdict
from statistics import quantiles

from analysis import roster
from analysis.findings.question import Plain, Question, with_holm
from analysis.reads import StudyReads
from analysis.sealed import SealedStudy, derived
from readerstudy import stats
from readerstudy.tables import BLANKS, value_key

AGE, PRIORS, OUTCOME = "Age", "Earlier exams", "Cases without cancer"
# An attribute with more values is a name or a code, unless it is a number, which goes into thirds.
MAX_LEVELS = 10
# More are left to exploratory runs: each costs an analysis for every level.
MAX_TRAITS = 12
_OUTCOMES = {"normal": "normal", "benign": "benign biopsy", "negative": "biopsy unknown"}


def _age_band(age: int) -> str:
    return (
        "under 50" if age < 50 else "70 or over" if age >= 70 else f"{age // 10}0 to {age // 10}9"
    )


def _thirds(values: dict[str, str]) -> dict[str, str]:
    """Empty unless all are numbers."""
    try:
        numbers = {case: float(value) for case, value in values.items()}
    except ValueError:
        return {}
    if not all(map(math.isfinite, numbers.values())):
        return {}
    cuts = quantiles(numbers.values(), n=3, method="inclusive")
    bands = defaultdict(list)
    for case, number in numbers.items():
        bands[sum(number > cut for cut in cuts)].append(case)
    labels: dict[str, str] = {}
    for cases in bands.values():
        own = [numbers[case] for case in cases]
        labels |= dict.fromkeys(cases, f"{min(own):g} to {max(own):g}")
    return labels


@derived
def traits(study: SealedStudy) -> dict[str, dict[str, str]]:
    """By name, the level of each analysed case that has one."""
    found: dict[str, dict[str, str]] = {AGE: {}, PRIORS: {}, OUTCOME: {}}
    given: dict[str, dict[str, str]] = defaultdict(dict)
    spellings: dict[tuple[str, str], str] = {}
    truths, standings = roster.truths(study), roster.standings(study)
    for pk, case in study.all("studies.studycase").items():
        if standings[pk] != roster.ANALYSED:
            continue
        code = case["code"]
        found[PRIORS][code] = "shown" if len(case["exams"]) > 1 else "not shown"
        if case["age"] is not None:
            found[AGE][code] = _age_band(case["age"])
        if outcome := _OUTCOMES.get(truths[pk]["outcome"]):
            found[OUTCOME][code] = outcome
        for name, value in truths[pk]["attributes"].items():
            # As the subgroups count them: "N/A" is no level, and "a" is the same as "A".
            if (level := value.strip()) and level.casefold() not in BLANKS:
                given[name][code] = spellings.setdefault((name, value_key(level)), level)
    for name, values in sorted(given.items()):
        found.setdefault(name, _thirds(values) if len({*values.values()}) > MAX_LEVELS else values)
    return {name: levels for name, levels in found.items() if levels}


def in_order(level: str) -> tuple[float, str, str]:
    """A sort key under which 9 comes before 10, and "under 50" before both."""
    try:
        number = float(level.split()[0])
    except (ValueError, IndexError):
        number = -math.inf if level.startswith("under ") else math.inf
    # The order is total, since `verify` must find the same in another process.
    return math.inf if math.isnan(number) else number, level.casefold(), level


def by_trait(table: StudyReads, question: Question, name: str, levels: dict[str, str]) -> Plain:
    reads = question.reads(table.of_read_cases)
    found = stats.analyze_subgroups(reads, levels, **question.options())
    lines = []
    for group in sorted(found.groups, key=lambda group: in_order(group.label)):
        # Those of its own cases that were analysed: none that it borrowed, and no unboxed cancer.
        line = question.line(group.label, group.result)
        lines.append(line | {n: min(getattr(group, n), line[n]) for n in ("n_pos", "n_neg")})
    return {"trait": name, "lines": with_holm(lines), "notes": found.notes[1:]}


def subgroups(study: SealedStudy, table: StudyReads, question: Question) -> list[Plain]:
    """Holm's correction spans every subgroup of every trait."""
    read = {row.case for row in table.of_read_cases.rows}
    found: list[Plain] = []
    for name, levels in traits(study).items():
        if len(found) < MAX_TRAITS and len({levels[case] for case in read & levels.keys()}) > 1:
            found.append(by_trait(table, question, name, levels))
    with_holm([line for one in found for line in one["lines"]])
    return found
