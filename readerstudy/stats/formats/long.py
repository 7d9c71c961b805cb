"""Tables with one row a read: ours, OR-DBM's and iMRMC's."""

from collections.abc import Mapping

from readerstudy.stats.formats.base import (
    FORCED,
    STANDALONE,
    YES_NO,
    Columns,
    Options,
    Roles,
    as_list,
    keep_rows,
)
from readerstudy.tables import Table, column_key, value_key

_ROLES = ("reader", "modality", "case", "score")
#: Each format's names for the `_ROLES`. Of those that fit a table equally, the first is taken.
LAYOUTS = (
    ("long", _ROLES),
    ("ordbm", ("reader", "treatment", "case", "rating")),
    ("imrmc_table", ("readerID", "modalityID", "caseID", "score")),
    ("imrmc_table", ("reader_id", "modality_id", "case_id", "score")),
)
_CHOICES: dict[str, Mapping[str, object]] = {
    "recall": YES_NO,
    "birads_screen": {"0": 0, "1": 1, "2": 2},
    "birads_forced": FORCED,
    "localized": YES_NO,
}


def layout_of(table: Table, options: Options) -> tuple[str, dict[str, str]] | None:
    """The format that fits best, and its column for each role; or None for a wide table."""
    possible = [
        (kind, names)
        for kind, names in LAYOUTS
        # One that lacks only its readers is told so, unless it is said to be wide.
        if names[0] in table or (not options.wide and all(name in table for name in names[1:]))
    ]
    if not possible:
        return None
    kind, names = max(possible, key=lambda layout: sum(name in table for name in layout[1]))
    return kind, dict(zip(_ROLES, names, strict=True))


def read_long(roles: Roles, names: Mapping[str, str], options: Options) -> Columns:
    """Every column but the truth, which the formats hold in different ways."""
    table = roles.table
    columns: Columns = {"row_numbers": table.row_numbers}
    for role in ("reader", "modality"):
        columns[role] = table.text(roles.take_one(role, names[role]), required=True)
    columns["case"] = roles.case_names(as_list(options.case or names["case"]))
    decides = any(role in table for role in ("recall", "birads_screen", "birads_forced"))
    if names["score"] in table or not decides:
        columns["score"] = table.number(roles.take_one("score", names["score"]))
    for role, choices in _CHOICES.items():
        if role in roles.free:
            columns[role] = table.choice(roles.take_one(role, role), choices)
    if "seconds" in roles.free:
        columns["seconds"] = table.number(roles.take_one("seconds", "seconds"))
    scales = dict.fromkeys(map(column_key, options.scales))
    further = [scale for scale in scales if scale not in ("score", "birads_forced")]
    table.require(*further)
    columns["scales"] = {scale: table.number(scale) for scale in further}
    if new := [scale for scale in further if scale in roles.free]:
        roles.take("scale", *new)
    columns |= roles.case_facts(options)
    roles.note_independence(columns["case"])
    return columns


def merge_repeated_ai(roles: Roles, columns: Columns) -> Columns:
    """Other programs know no standalone AI, so its scores come repeated under each reader."""
    keys = {name: value_key(name) for name in {*columns["modality"], *columns["reader"]}}
    alone = [keys[modality] == STANDALONE for modality in columns["modality"]]
    humans = {keys[reader] for reader, ai in zip(columns["reader"], alone, strict=True) if not ai}
    copies = [row for row, ai in enumerate(alone) if ai and keys[columns["reader"][row]] in humans]
    if not copies:
        return columns
    first: dict[str, int] = {}
    for row in copies:
        other = first.setdefault(value_key(columns["case"][row]), row)
        if any(columns[one][row] != columns[one][other] for one in {"score", "truth"} & {*columns}):
            numbers = columns["row_numbers"]
            raise roles.error(
                f"rows {numbers[other]} and {numbers[row]} differ in the score or truth of case "
                f"{columns['case'][row]!r}, so {STANDALONE} is not one AI repeated for each "
                f"reader. Mend them or, if people read it, rename it in the column "
                f"{roles.columns['modality'][0]}."
            )
    roles.notes.append(
        f"The modality {STANDALONE} is taken as one AI, whose scores are repeated for each reader."
    )
    readers = list(columns["reader"])
    for row in first.values():
        readers[row] = "AI"
    repeats = set(copies) - set(first.values())
    rows = [row for row in range(len(readers)) if row not in repeats]
    return keep_rows(columns | {"reader": readers}, rows)
