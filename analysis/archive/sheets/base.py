"""What a table of the archive is, and the columns that several of them share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from analysis.sealed import SealedStudy
from readerstudy.tables import write_csv

Rows = Iterable[Sequence[object]]
Source = Callable[[SealedStudy], Rows]

# A large table is never held whole.
ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Sheet:
    about: str
    # The meaning of each column, in the order of a row's values.
    columns: dict[str, str]
    rows: Source

    def csv(self, study: SealedStudy) -> Iterator[bytes]:
        rows: Iterator[Any] = chain([list(self.columns)], self.rows(study))
        for first in rows:
            yield write_csv(first, islice(rows, ROWS_AT_ONCE)).encode()


REGISTERED: dict[str, Sheet] = {}


def sheet(name: str, about: str, /, **columns: str) -> Callable[[Source], Source]:
    def register(rows: Source) -> Source:
        REGISTERED[name] = Sheet(about, columns, rows)
        return rows

    return register


READER = "The reader's code, as in readers.csv."
MODALITY = "The arm in which the case was read: unaided, aided or training."
CASE = "The case's code, as in cases.csv."
PATIENT = "The woman's pseudonym."
TRUTH = "1 for cancer, otherwise 0."
STRATUM = "The stratum from which the case was drawn."
WEIGHT = "Its cohort weight, times women available in its stratum over women drawn from it."
POSITION = (
    "The case's place in this reader's own order, from 1 and through training and all rounds."
)
SCREENING = "Screening BI-RADS: 0 (recall), 1 (negative) or 2 (benign). It is not ordinal."
FORCED = "Forced diagnostic BI-RADS: 1, 2, 3, 4A, 4B, 4C or 5. Read it as text."
SCORE = "Suspicion of malignancy, 0 to 100."
REVISION = "The number of the revision, as in revisions.csv."
OUTCOME = "normal, benign (biopsied), cancer, or negative (no cancer, biopsy unknown)."
RECORD = "The key of this row's sealed record in records.jsonl."
BOX = {
    "image": "The SHA-256 of the stored image.",
    "x": "The box's left edge, in the image's stored pixels.",
    "y": "The box's top edge, in the image's stored pixels.",
    "width": "The box's width in pixels.",
    "height": "The box's height in pixels.",
}
