"""An exam's outcome and attributes from rows that each tell of one breast or one lesion."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cases.importing.plan import PlannedExam
from cases.importing.table import MAX_ATTRIBUTE, SEVERITY, Row, worst

# Of these, an exam has the highest of its breasts' values.
_RANKED = ("density", "birads", "grade")


class Given(NamedTuple):
    value: str
    # Where a table says so.
    row: Row
    column: str


def given_outcome(exam: PlannedExam, shown: Collection[str], *, adding: bool) -> Given | None:
    """The worst label, if the exam shows that breast and no unlabelled one could be worse.

    With `adding`, an earlier table has labelled the other breasts.
    """
    stated = exam.row("outcome")
    rows = [row for row in exam.rows + exam.unseen if row.breast_outcome]
    top = worst(row.breast_outcome for row in rows) if rows else ""
    worst_rows = [row for row in rows if row.breast_outcome == top]
    if stated:
        if top == "cancer" != stated.outcome or (top, stated.outcome) == ("benign", "normal"):
            problem = f"a breast cannot be {top} in an exam that is {stated.outcome}. Correct one."
            raise worst_rows[0].error("breast_outcome", problem)
        return Given(stated.outcome, stated, "outcome")
    if not rows:
        return None
    # A row without a side speaks for the whole exam, unless its file is missing.
    sides = {row: exam.side_of(row) or ("?" if row in exam.unseen else "") for row in rows}
    labelled = set(sides.values())
    is_whole = adding or top == "cancer" or "" in labelled or labelled.issuperset(shown)
    if is_whole and any(not sides[row] or sides[row] in shown for row in worst_rows):
        return Given(top, worst_rows[0], "breast_outcome")
    worst_rows[0].table.unsettled.add(worst_rows[0].number)
    return None


def attributes_of(rows: Sequence[Row]) -> dict[str, str]:
    """Where rows differ, those with the worst label count, and their values are listed."""
    by_name: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for row in rows:
        severity = SEVERITY.index(row.breast_outcome) if row.breast_outcome else -1
        for name, value in row.attributes:
            by_name[name].append((severity, value))
    attributes = {}
    for name, pairs in by_name.items():
        if name in _RANKED:
            attributes[name] = max(value for _, value in pairs)
        else:
            top = max(pairs)[0]
            values = sorted({value for severity, value in pairs if severity == top})
            attributes[name] = " / ".join(values)[:MAX_ATTRIBUTE]
    return attributes
