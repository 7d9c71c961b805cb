"""A study's reads, checked and laid out as grids with one row a reader and one column a case."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from readerstudy.stats.cases import Bools, Cases, Floats, Ints
from readerstudy.stats.formats.base import (
    BIRADS_FORCED,
    STANDALONE,
    Names,
    Options,
    Source,
    as_list,
)
from readerstudy.stats.formats.recognise import read_columns
from readerstudy.tables import BLANKS, QuotingError, column_key, value_key

__all__ = ["BIRADS_FORCED", "STANDALONE", "Numbers", "Reads", "Series", "Source", "StatsError"]

MAX_SERIES = 1_000
MAX_GRID_CELLS = 20_000_000

Numbers = ArrayLike | Sequence[float | None]


class StatsError(QuotingError, ValueError):
    """The reads contradict themselves, or cannot be analysed as asked. Fit to show to a user."""


class Series(NamedTuple):
    """One reader in one modality."""

    modality: str
    reader: str


@dataclass(frozen=True)
class Reads:
    """Build one with `from_file` or `from_columns`. Grids are for reading; NaN marks a blank."""

    series: tuple[Series, ...]
    case_names: tuple[str, ...]
    #: A weight is NaN where none was given.
    cases: Cases
    stratum: tuple[str, ...]
    #: Which series has a row for which case, even a row with blank answers.
    listed: Bools
    #: A grid for each scale: ``score``, ``birads_forced`` (as 1 to 7) and any others.
    ratings: Mapping[str, Floats]
    #: 1 for a positive decision, 0 for a negative one.
    recall: Floats
    #: 1 where the read's mark hit the lesion, 0 where it did not.
    localized: Floats
    #: How long the read took.
    seconds: Floats
    #: How the file was read, if there was one.
    source: Source | None = None
    #: Each case's label for `analyze_subgroups`, where a column was named for that.
    subgroup: tuple[str, ...] = ()

    @property
    def is_ai(self) -> Bools:
        return np.array([series.modality == STANDALONE for series in self.series])

    @classmethod
    def from_file(
        cls,
        source: Path | str | bytes,
        *,
        name: str = "",
        sheet: str = "",
        scales: Names = (),
        readers: Names | Mapping[str, Names] | None = None,
        ai: Names | None = None,
        truth: str | None = None,
        case: Names | None = None,
        cluster: str | None = None,
        subgroup: str | None = None,
    ) -> Self:
        """Read our long table, OR-DBM's, an .imrmc file, iMRMC's table or a wide table.

        The format, and any column that is not named here, is recognised where that is plain, and
        is an error where it is not. The result's `source` says what was taken.

        Args:
            source: A path, or a file's bytes with the `name` that errors should call them.
            sheet: A workbook's sheet.
            scales: Further numeric columns to keep. For a wide table, what the readers' columns
                hold: ``score``, ``birads_forced`` or ``recall``.
            readers: A wide table's columns of readers, by name or by a pattern with one ``*``.
                For several modalities, a pattern for each, in which ``*`` is the reader.
            ai: A wide table's columns of AI models, likewise; empty for none.
            truth: The column that has 1 for disease.
            case: The columns that together name a case.
            cluster: The column whose equal values mark one woman or exam; empty for none.
            subgroup: The column that divides the cases into subgroups.
        """
        options = Options(as_list(scales), readers, ai, truth, case, cluster, subgroup)
        columns, account = read_columns(source, name, sheet, options)
        try:
            return replace(cls.from_columns(**columns), source=account)
        except StatsError as error:
            raise StatsError(f"{account.name}: {error}") from None

    @classmethod
    def from_columns(
        cls,
        *,
        reader: Iterable[Hashable],
        modality: Iterable[Hashable],
        case: Iterable[Hashable],
        truth: Numbers,
        score: Numbers | None = None,
        recall: Numbers | None = None,
        birads_screen: Numbers | None = None,
        birads_forced: Iterable[Hashable] | None = None,
        localized: Numbers | None = None,
        seconds: Numbers | None = None,
        weight: Numbers | None = None,
        patient: Iterable[Hashable] | None = None,
        stratum: Iterable[Hashable] | None = None,
        subgroup: Iterable[Hashable] | None = None,
        scales: Mapping[str, Numbers] | None = None,
        row_numbers: Sequence[int] | None = None,
    ) -> Self:
        """Build from columns of equal length, one entry a read, with `None` or NaN for a blank.

        `truth` is 1 for disease and a higher `score` is more suspicious. A read is positive where
        `recall` is 1 or, without one, where `birads_screen` is 0. Errors count rows from 1,
        unless `row_numbers` numbers them.
        """
        case = list(case)
        if not case:
            raise StatsError("there are no reads to analyse.")
        rows = _Rows(row_numbers or range(1, len(case) + 1), case)
        series, series_of = rows.series(reader, modality)
        shape = (len(series), len(rows.case_names))

        def grid(values: Floats) -> Floats:
            if np.isnan(values).all():
                # A column that was not given costs no memory.
                return np.broadcast_to(np.float64(np.nan), shape)
            laid_out = np.full(shape, np.nan)
            laid_out[series_of, rows.case_of] = values
            return laid_out

        truths = rows.numbers("truth", truth, allowed=(0, 1))
        rows.refuse(np.isnan(truths), "truth", "it is blank. Give 1 for disease, or 0.")
        weights = rows.numbers("weight", weight)
        rows.refuse(weights <= 0, "weight", "a weight must be above 0.")
        recalls = rows.numbers("recall", recall, allowed=(0, 1))
        screens = rows.numbers("birads_screen", birads_screen, allowed=(0, 1, 2))
        recalls = np.where(np.isnan(recalls) & ~np.isnan(screens), screens == 0, recalls)
        times = rows.numbers("seconds", seconds)
        rows.refuse(times < 0, "seconds", "a reading time cannot be below 0.")
        ratings = {
            column_key(scale): grid(rows.numbers(scale, values))
            for scale, values in {"score": score, **(scales or {})}.items()
        }
        ratings["birads_forced"] = grid(rows.forced_birads(birads_forced))

        # A case with no patient is a woman of her own.
        patients, patient_of = rows.case_labels("patient", patient)
        patient_of = np.where(patient_of < 0, len(patients) + np.arange(shape[1]), patient_of)
        return cls(
            series=series,
            case_names=tuple(rows.case_names),
            cases=Cases(
                rows.per_case("truth", truths) == 1, rows.per_case("weight", weights), patient_of
            ),
            stratum=rows.case_text("stratum", stratum),
            listed=~np.isnan(grid(truths)),
            ratings=ratings,
            recall=grid(recalls),
            localized=grid(rows.numbers("localized", localized, allowed=(0, 1))),
            seconds=grid(times),
            subgroup=() if subgroup is None else rows.case_text("subgroup", subgroup),
        )


def _natural(name: str) -> list[str]:
    """A sort key under which R2 comes before R10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name]


def label_codes(cells: Sequence[Hashable], *, optional: bool) -> tuple[list[str], Ints]:
    """The distinct labels, and each cell's place among them: -1 for a blank.

    A slip of the shift key must not make a second reader or case, so the first spelling of a label
    stands for all of them. Where a label is `optional`, words such as NA are blanks too.
    """
    names: dict[str, tuple[int, str]] = {}
    code_of: dict[Hashable, int] = dict.fromkeys(cells, -1)
    for cell in code_of:
        name = "" if cell is None or cell != cell else str(cell).strip()
        if name and not (optional and name.casefold() in BLANKS):
            code_of[cell] = names.setdefault(value_key(name), (len(names), name))[0]
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
    return [name for _, name in names.values()], codes


class _Rows:
    """Checks the columns of a long table, and names the rows at fault."""

    def __init__(self, row_numbers: Sequence[int], case: Iterable[Hashable]) -> None:
        self.row_numbers = row_numbers
        self.case_names, self.case_of = self.labels("case", case)

    def refuse(self, wrong: Bools, column: str, problem: str) -> None:
        if wrong.any():
            row = self.row_numbers[int(wrong.argmax())]
            raise StatsError(f"row {row}, column {column}: {problem}")

    def check_length(self, column: str, shape: tuple[int, ...]) -> None:
        if shape != (len(self.row_numbers),):
            raise StatsError(
                f"{column} must hold one value for each of {len(self.row_numbers)} reads."
            )

    def labels(
        self, column: str, values: Iterable[Hashable] | None, *, optional: bool = False
    ) -> tuple[list[str], Ints]:
        if values is None:
            return [], np.full(len(self.row_numbers), -1)
        cells = list(values)
        self.check_length(column, (len(cells),))
        names, codes = label_codes(cells, optional=optional)
        if not optional:
            self.refuse(codes < 0, column, "it is blank. Fill it in.")
        return names, codes

    def numbers(self, column: str, values: Numbers | None, allowed: Sequence[int] = ()) -> Floats:
        if values is None:
            return np.full(len(self.row_numbers), np.nan)
        try:
            numbers = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError):
            raise StatsError(f"{column} must hold numbers, with None for a blank.") from None
        self.check_length(column, numbers.shape)
        self.refuse(np.isinf(numbers), column, "it is infinite. Give a finite number.")
        if allowed:
            wrong = ~np.isnan(numbers) & ~np.isin(numbers, allowed)
            self.refuse(wrong, column, f"use one of: {', '.join(map(str, allowed))}.")
        return numbers

    def forced_birads(self, values: Iterable[Hashable] | None) -> Floats:
        names, codes = self.labels("birads_forced", values, optional=True)
        ranks = []
        for code, name in enumerate(names):
            if (category := value_key(name).upper()) not in BIRADS_FORCED:
                problem = f"{name!r} is not known. Use one of: {', '.join(BIRADS_FORCED)}."
                self.refuse(codes == code, "birads_forced", problem)
            ranks.append(BIRADS_FORCED.index(category) + 1)
        return np.array([*ranks, np.nan])[codes]

    def series(
        self, reader: Iterable[Hashable], modality: Iterable[Hashable]
    ) -> tuple[tuple[Series, ...], Ints]:
        """The series in a fixed order, and each row's place among them."""
        readers, reader_of = self.labels("reader", reader)
        modalities, modality_of = self.labels("modality", modality)
        modalities = [STANDALONE if value_key(name) == STANDALONE else name for name in modalities]
        pairs, pair_of = np.unique(modality_of * len(readers) + reader_of, return_inverse=True)
        if len(pairs) > MAX_SERIES or len(pairs) * len(self.case_names) > MAX_GRID_CELLS:
            raise StatsError(
                f"{len(pairs):,} reader-modality pairs by {len(self.case_names):,} cases is past "
                f"the limit of {MAX_SERIES:,} pairs, or {MAX_GRID_CELLS:,} pairs times cases. "
                "Check the reader and modality columns."
            )
        found = [Series(modalities[p // len(readers)], readers[p % len(readers)]) for p in pairs]
        series = sorted(found, key=lambda one: [_natural(name) for name in one])
        series_of = np.array([series.index(one) for one in found])[pair_of]

        cells = series_of * len(self.case_names) + self.case_of
        repeated = np.bincount(cells)[cells] > 1
        if repeated.any():
            first, second = np.flatnonzero(cells == cells[repeated.argmax()])[:2]
            who = series[series_of[first]]
            raise StatsError(
                f"rows {self.row_numbers[first]} and {self.row_numbers[second]} are both the read "
                f"of case {self.case_names[self.case_of[first]]!r} by {who.reader!r} in modality "
                f"{who.modality!r}. Keep one."
            )
        return tuple(series), series_of

    def per_case(self, column: str, values: Floats) -> Floats:
        """Each case's value, which all its rows that give one must agree on."""
        given = np.flatnonzero(~np.isnan(values))
        case_of = self.case_of[given]
        result = np.full(len(self.case_names), np.nan)
        result[case_of] = values[given]
        differs = result[case_of] != values[given]
        if differs.any():
            case = case_of[differs.argmax()]
            own = given[case_of == case]
            other = own[(values[own] != values[own[0]]).argmax()]
            raise StatsError(
                f"rows {self.row_numbers[own[0]]} and {self.row_numbers[other]} disagree on the "
                f"{column} of case {self.case_names[case]!r}. Give a case one {column}."
            )
        return result

    def case_labels(self, column: str, values: Iterable[Hashable] | None) -> tuple[list[str], Ints]:
        names, codes = self.labels(column, values, optional=True)
        per_case = self.per_case(column, np.where(codes < 0, np.nan, codes))
        return names, np.nan_to_num(per_case, nan=-1).astype(np.intp)

    def case_text(self, column: str, values: Iterable[Hashable] | None) -> tuple[str, ...]:
        names, codes = self.case_labels(column, values)
        return tuple(names[code] if code >= 0 else "" for code in codes.tolist())
