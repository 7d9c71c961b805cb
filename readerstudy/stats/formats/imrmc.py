"""iMRMC's two forms, in which the truth has rows of its own among the reads."""

import re
from dataclasses import replace

from readerstudy.stats.formats.base import Columns, Roles, keep_rows
from readerstudy.tables import Table, value_key

_BEGIN = re.compile(r'^[ \t"]*BEGIN[ \t]*DATA[ \t":,;|]*\r?$', re.IGNORECASE | re.MULTILINE)
_SIZE = re.compile(r'^[ \t"]*(N[01RM])[ \t]*:[ \t]*(\d{1,9})\b', re.IGNORECASE | re.MULTILINE)
_MAX_PREAMBLE = 100_000
_TRUTH_READERS = ("-1", "truth")


class Preamble:
    """The free text above an .imrmc file's ``BEGIN DATA``, with the sizes that it states."""

    def __init__(self) -> None:
        self.found = False
        #: The name, row and value of each stated size.
        self.sizes: list[tuple[str, int, int]] = []

    def to_header(self, text: str) -> str:
        """Make an .imrmc file a plain table with the same row numbers. Other text is kept."""
        lines = text if "\n" in text else text.replace("\r", "\n")
        begin = _BEGIN.search(lines[:_MAX_PREAMBLE])
        if not begin:
            return text
        self.found = True
        above, body = lines[: begin.start()], lines[begin.end() :]
        for row, line in enumerate(above.split("\n"), 1):
            if size := _SIZE.match(line):
                self.sizes.append((size[1].upper(), row, int(size[2])))
        used = re.search(r"[,;\t|]", body.lstrip())
        header = (used[0] if used else ",").join(["reader", "case", "modality", "score"])
        return header + "\n" * above.count("\n") + body

    def check(self, roles: Roles, columns: Columns, truths: list[int]) -> None:
        """A size that does not fit shows a file that was cut short, or a misspelt name."""
        counts = {
            "N0": (truths.count(0), "cases without disease"),
            "N1": (truths.count(1), "cases with disease"),
            "NR": (len({*map(value_key, set(columns["reader"]))}), "readers"),
            "NM": (len({*map(value_key, set(columns["modality"]))}), "modalities"),
        }
        for name, row, stated in self.sizes:
            count, what = counts[name]
            if count != stated:
                raise roles.error(
                    f"row {row} gives {name} as {stated}, but the number of {what} in the data is "
                    f"{count}. Check that the file is whole, then correct or delete that row."
                )


def without_spaces(table: Table) -> Table:
    """In an .imrmc file, ``reader 1`` is ``reader1``."""
    names = {
        key: ["".join(cell.split()) for cell in table.columns[key]]
        for key in ("reader", "case", "modality")
    }
    return replace(table, columns={**table.columns, **names})


def has_truth_rows(table: Table, reader: str) -> bool:
    return any(value_key(name) in _TRUTH_READERS for name in set(table.text(reader)))


def split_truth(roles: Roles, columns: Columns) -> tuple[Columns, list[int]]:
    """The reads, each with its case's truth; and the truth of every case, read or not."""
    table, cases = roles.table, columns["case"]
    roles.take("score", "score")
    keys = {name: value_key(name) for name in {*cases, *columns["reader"], *columns["modality"]}}
    headers = {role: ", ".join(names) for role, names in roles.columns.items()}
    row_of: dict[str, int] = {}
    reads = []
    for row, (reader, modality) in enumerate(
        zip(columns["reader"], columns["modality"], strict=True)
    ):
        if keys[reader] not in _TRUTH_READERS:
            if keys[modality] == "truth":
                problem = f"a truth row's reader must be truth or -1, not {reader!r}."
                raise table.error(row, headers["reader"], problem)
            reads.append(row)
        elif columns["score"][row] not in (0, 1):
            raise table.error(row, headers["score"], "a truth is 1 for disease, or 0.")
        elif (other := row_of.setdefault(keys[cases[row]], row)) != row:
            problem = f"row {table.row_numbers[other]} has the truth of {cases[row]!r}. Keep one."
            raise table.error(row, headers["case"], problem)
    truths = {case: int(columns["score"][row]) for case, row in row_of.items()}
    for row in reads:
        if keys[cases[row]] not in truths:
            problem = f"case {cases[row]!r} has no truth. Add a row with the reader -1 or truth."
            raise table.error(row, headers["case"], problem)
    if unread := len(truths) - len({keys[cases[row]] for row in reads}):
        roles.notes.append(f"Left out, with a truth but no read: {unread:,} of the cases.")
    roles.columns["truth"] = [f"{headers['score']} where {headers['reader']} is -1 or truth"]

    result = keep_rows(columns, reads)
    result["truth"] = [truths[keys[case]] for case in result["case"]]
    # A fact of the case may stand on its truth row alone.
    for fact in {"patient", "weight", "stratum", "subgroup"} & {*columns}:
        result[fact] = [
            columns[fact][row_of[keys[case]]] if own in (None, "") else own
            for own, case in zip(result[fact], result["case"], strict=True)
        ]
    return result, list(truths.values())
