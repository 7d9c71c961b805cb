"""What every format shares: its vocabulary, the user's options, and the account of the reading."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from readerstudy.tables import Table, TableError, column_key, value_key

#: The modality of an AI that reads alone. Its `reader` names the model.
STANDALONE = "standalone"
BIRADS_FORCED = ("1", "2", "3", "4A", "4B", "4C", "5")
YES_NO = {"1": 1, "0": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
FORCED = {category: category for category in BIRADS_FORCED}
SIDE_NAMES = ("side", "laterality")

FORMATS = {
    "long": "a long table, one row a read",
    "ordbm": "an OR-DBM table",
    "imrmc": "an .imrmc file",
    "imrmc_table": "an iMRMC table",
    "wide": "a wide table, one column a reader",
}
_ROLES = {"readers": "Readers", "ai": "AI models"}

#: Keywords for `Reads.from_columns`: lists with one entry a read, and `scales` of such lists.
Columns = dict[str, Any]
#: One column's name, or several.
Names = str | Sequence[str]


@dataclass(frozen=True)
class Options:
    """The keywords of `Reads.from_file`. `None` leaves a column to be recognised."""

    scales: Sequence[str]
    readers: Names | Mapping[str, Names] | None
    ai: Names | None
    truth: str | None
    case: Names | None
    cluster: str | None
    subgroup: str | None = None

    @property
    def wide(self) -> bool:
        return self.readers is not None or self.ai is not None


@dataclass(frozen=True)
class Source:
    """How a file was read."""

    name: str
    #: ``long``, ``ordbm``, ``imrmc``, ``imrmc_table`` or ``wide``.
    format: str
    #: By role, the headers of the columns that were taken for it.
    columns: dict[str, list[str]]
    unused: list[str]
    #: What the user should know before trusting a result.
    notes: list[str]

    def lines(self) -> list[str]:
        """The account in words."""

        def listed(role: str) -> str:
            return ", ".join(self.columns[role]) or "none"

        people = [role for role in self.columns if role.partition(":")[0] in _ROLES]
        lines = [f"Input: {self.name}, read as {FORMATS[self.format]}."]
        for role in people:
            kind, _, arm = role.partition(":")
            lines.append(f"{_ROLES[kind]}{f' ({arm})' if arm else ''}: {listed(role)}.")
        own = [role for role, headers in self.columns.items() if headers == [role]]
        roles = [", ".join(own)] if own else []
        roles += [f"{role} = {listed(role)}" for role in self.columns if role not in own + people]
        lines.append(f"Columns: {'; '.join(roles)}.")
        if self.unused:
            lines.append(f"Not used: {', '.join(self.unused)}.")
        return lines

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def as_list(names: Names) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names) if name]


class Roles:
    """Gives each column of a table at most one role, and keeps the account of it."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns: dict[str, list[str]] = {}
        self.notes: list[str] = []
        self._role_of: dict[str, str] = {}

    @property
    def free(self) -> list[str]:
        """The keys of the columns that have no role yet."""
        return [key for key in self.table.columns if key not in self._role_of]

    def headers(self, columns: Iterable[str]) -> list[str]:
        return [self.table.headers[column_key(column)] for column in columns]

    def error(self, problem: str) -> TableError:
        return TableError(f"{self.table.name}: {problem}")

    def take(self, role: str, *columns: str) -> list[str]:
        """Give these columns the role. Returns their headers."""
        self.table.require(*columns)
        headers = self.headers(columns)
        for header in headers:
            key = column_key(header)
            if self._role_of.setdefault(key, role) != role:
                raise self.error(
                    f"column {header} is taken both as {self._role_of[key]} and as {role}. "
                    "Give it one role."
                )
        self.columns[role] = list(dict.fromkeys(headers))
        return self.columns[role]

    def take_one(self, role: str, column: str) -> str:
        return self.take(role, column)[0]

    def only(self, role: str, usual: Iterable[str]) -> list[str]:
        """The free column that has one of a role's usual names, if there is one."""
        found = self.headers(key for key in self.free if key in usual)
        if len(found) > 1:
            raise self.error(
                f"the columns {', '.join(found)} could each be the {role}. Name one with --{role}."
            )
        return found

    def case_names(self, columns: Sequence[str]) -> list[str]:
        """Several columns may name a case, as an exam and a side do. With none, a row is one."""
        parts = [self.table.text(column, required=True) for column in self.take("case", *columns)]
        if not parts:
            return [f"row {row}" for row in self.table.row_numbers]
        return list(map(" / ".join, zip(*parts, strict=True)))

    def case_facts(self, options: Options) -> Columns:
        """The weight, stratum, patient and subgroup of each row's case, where there are any."""
        table, cluster = self.table, options.cluster
        if cluster is None:
            usual = ["patient"] if "patient" in table else ["patient_id", "patientid"]
            found = [key for key in usual if key in table][:1]
        else:
            found = as_list(cluster)
        table.require(*found)
        # No exclusive role: an exam's number may name its two breasts, and also cluster them.
        self.columns["cluster"] = self.headers(found)
        for column in found:
            if self._role_of.setdefault(column_key(column), "cluster") not in ("cluster", "case"):
                self.take("cluster", column)
        facts: Columns = {"patient": table.text(found[0])} if found else {}
        for role, read in (("weight", table.number), ("stratum", table.text)):
            if role in self.free:
                facts[role] = read(self.take_one(role, role))
        if trait := options.subgroup:
            # No exclusive role either: the side or the stratum may divide the cases as well.
            table.require(trait)
            self.columns["subgroup"] = self.headers([trait])
            self._role_of.setdefault(column_key(trait), "subgroup")
            facts["subgroup"] = table.text(trait)
        return facts

    def note_independence(self, cases: Sequence[str]) -> None:
        """Say so where cases that look like one woman's breasts are not clustered."""
        if self.columns["cluster"]:
            return
        if len(self.columns["case"]) > 1:
            exam = self.columns["case"][0]
            exams, count = (
                len({*map(value_key, {*one})}) for one in (self.table.text(exam), cases)
            )
            if exams < count:
                self.notes.append(
                    f"The {count:,} cases are taken as independent, though they share {exams:,} "
                    f"values of {exam}. If those are exams or women, give --cluster {exam}."
                )
        elif sides := self.headers(key for key in self.table.columns if key in SIDE_NAMES):
            self.notes.append(
                f"The cases are taken as independent, though there is a column {sides[0]}. If two "
                "can be one woman's breasts, name her column with --cluster."
            )

    def source(self, kind: str) -> Source:
        return Source(self.table.name, kind, self.columns, self.headers(self.free), self.notes)


def keep_rows(columns: Columns, rows: Sequence[int]) -> Columns:
    return {
        name: keep_rows(values, rows) if name == "scales" else [values[row] for row in rows]
        for name, values in columns.items()
    }
