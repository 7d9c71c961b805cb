"""Tables with one row a case, and one column for each reader and AI model."""

from collections.abc import Sequence

from readerstudy.stats.formats.base import (
    FORCED,
    SIDE_NAMES,
    STANDALONE,
    YES_NO,
    Columns,
    Options,
    Roles,
    as_list,
    keep_rows,
)
from readerstudy.stats.formats.raters import Rater, find_raters
from readerstudy.tables import column_key, value_key

TRUTH_NAMES = ("truth", "label", "ground_truth", "cancer", "malignant")
_CASE_NAMES = ("case", "case_id", "caseid", "exam", "exam_id", "id")
_SCALES = ("score", "birads_forced", "recall")


def read_wide(roles: Roles, options: Options) -> Columns:
    table = roles.table
    found = as_list(options.truth or roles.only("truth", TRUTH_NAMES))
    if not found:
        raise roles.error(
            f"no column is plainly the truth, among {', '.join(roles.headers(roles.free)[:40])}. "
            "A table with one row a read needs the columns reader, modality, case, truth and "
            "score. For one with a column for each reader, give --truth and --readers."
        )
    truth = table.choice(roles.take_one("truth", found[0]), YES_NO, required=True)
    cases = roles.case_names(_case_columns(roles, options))
    facts: Columns = {"case": cases, "truth": truth, "row_numbers": table.row_numbers}
    facts |= roles.case_facts(options)
    raters = find_raters(roles, options)
    arms = _arms(roles, raters)
    _refuse_repeats(roles, cases, arms)
    roles.note_independence(cases)

    scale = _scale(roles, options.scales)
    size = len(table)
    columns: Columns = {name: list(values) * len(raters) for name, values in facts.items()}
    columns |= {"reader": [], "modality": [], "score": [], scale: []}
    for rater in raters:
        is_ai = rater.modality == STANDALONE
        own = "score" if is_ai else scale
        columns["reader"] += [rater.name] * size
        columns["modality"] += arms if arms and not is_ai else [rater.modality] * size
        for name in {"score", scale}:
            columns[name] += _cells(roles, rater.header, own) if name == own else [None] * size
    if scale == "recall":
        columns["scales"] = {scale: columns[scale]}
    return _one_score_a_case(roles, columns) if arms else columns


def _case_columns(roles: Roles, options: Options) -> list[str]:
    if options.case is not None:
        return as_list(options.case)
    case = roles.only("case", _CASE_NAMES)
    return case and case + [key for key in roles.free if key in SIDE_NAMES]


def _arms(roles: Roles, raters: Sequence[Rater]) -> list[str]:
    """Each row's modality, where a case has a row in each. Otherwise none."""
    named = any(role.startswith("readers:") for role in roles.columns)
    if "modality" not in roles.free or named or all(r.modality == STANDALONE for r in raters):
        return []
    if not roles.columns["case"]:
        raise roles.error("to pair the rows of its modalities, name the case's column with --case.")
    return roles.table.text(roles.take_one("modality", "modality"), required=True)


def _refuse_repeats(roles: Roles, cases: Sequence[str], arms: Sequence[str]) -> None:
    first: dict[tuple[str, str], int] = {}
    for row, case in enumerate(cases):
        other = first.setdefault((value_key(case), value_key(arms[row]) if arms else ""), row)
        if other != row:
            raise roles.table.error(
                row,
                ", ".join(roles.columns["case"]),
                f"case {case!r} is in row {roles.table.row_numbers[other]} too. Keep one. If they "
                "are two breasts or lesions, give --case all the columns that tell them apart; if "
                "they are two modalities, call that column modality.",
            )


def _scale(roles: Roles, scales: Sequence[str]) -> str:
    """What the readers' cells hold."""
    asked = {column_key(scale) for scale in scales} or {"score"}
    if len(asked) > 1 or not asked <= set(_SCALES):
        raise roles.error(
            f"in a wide table, the scale says what the readers' columns hold. Use one of: "
            f"{', '.join(_SCALES)}; and choose the columns with --readers."
        )
    return asked.pop()


def _cells(roles: Roles, header: str, scale: str) -> Sequence[object]:
    if scale == "score":
        return roles.table.number(header)
    if scale == "recall":
        return roles.table.choice(header, YES_NO)
    return roles.table.choice(header, FORCED)


def _one_score_a_case(roles: Roles, columns: Columns) -> Columns:
    """Where a case has a row in each modality, a model's score may stand in any or all of them."""
    first: dict[tuple[str, str], int] = {}
    rows = []
    for row, modality in enumerate(columns["modality"]):
        model, case, score = (columns[name][row] for name in ("reader", "case", "score"))
        if modality != STANDALONE:
            rows.append(row)
        elif score is not None:
            other = first.setdefault((model, value_key(case)), row)
            if other == row:
                rows.append(row)
            elif columns["score"][other] != score:
                problem = f"row {columns['row_numbers'][other]} has another score for this case."
                index = row % len(roles.table)
                raise roles.table.error(index, model, f"{problem} Give a model one score a case.")
    return keep_rows(columns, rows)
