"""The planned comparison as input for other programs: iMRMC, and those that read OR-DBM's CSV."""

from collections.abc import Iterator

from analysis import reads, roster
from analysis.archive.sheets.base import READER, TRUTH, Rows, Sheet
from analysis.reads import Row
from analysis.sealed import SealedStudy, derived
from readerstudy.stats import STANDALONE

IMRMC, ORDBM = "reads.imrmc", "ordbm.csv"


@derived
def compared(study: SealedStudy) -> list[Row]:
    """The readers' arms. Where they have only one, the AI is a second, repeated for each read."""
    rows = reads.study_reads(study).rows
    human = [row for row in rows if row.modality != STANDALONE]
    ai = {row.case: row for row in rows if row.modality == STANDALONE}
    if reads.is_aided(study) or not ai:
        return human
    return human + [ai[row.case]._replace(reader=row.reader) for row in human]


@derived
def obstacles(study: SealedStudy) -> dict[str, str]:
    """By the name of each file that would mislead, and so is not written, the reason."""
    rows = compared(study)
    if len({row.truth for row in rows}) < 2:
        return dict.fromkeys((IMRMC, ORDBM), "it takes reads of cases with cancer and without")
    cases, readers = {row.case for row in rows}, {row.reader for row in rows}
    arms = {*study.protocol["arms"], *(row.modality for row in rows)}
    if len(rows) < len(cases) * len(readers) * len(arms):
        cause = "it is split-plot" if study.protocol["blocks"] > 1 else "reads are missing"
        return {ORDBM: f"its format needs every reader to read every case in each arm, and {cause}"}
    return {}


def files(study: SealedStudy) -> Iterator[tuple[str, Iterator[bytes]]]:
    for name, write in {IMRMC: _imrmc, ORDBM: ORDBM_SHEET.csv}.items():
        if name not in obstacles(study):
            yield name, write(study)


def _imrmc(study: SealedStudy) -> Iterator[bytes]:
    rows = compared(study)
    truths = dict(sorted({row.case: row.truth for row in rows}.items()))
    cancers = sum(truths.values())
    lines = [
        # Not the study's name: iMRMC looks for its keywords anywhere in the header.
        "Synthetic reader study" if study.protocol["synthetic"] else "Reader study",
        f"N0: {len(truths) - cancers}",
        f"N1: {cancers}",
        f"NR: {len({row.reader for row in rows})}",
        f"NM: {len({row.modality for row in rows})}",
        "BEGIN DATA:",
        *(f"-1,{case},truth,{truth}" for case, truth in truths.items()),
        *(f"{row.reader},{row.case},{row.modality},{row.score}" for row in rows),
    ]
    yield "\n".join([*lines, ""]).encode()


def _ordbm(study: SealedStudy) -> Rows:
    numbers = roster.numbers(study)
    return ((r.reader, r.modality, numbers[r.case], r.truth, r.score) for r in compared(study))


ORDBM_SHEET = Sheet(
    "The planned comparison for OR-DBM MRMC, RJafroc and MRMCaov",
    {
        "reader": READER,
        "treatment": "unaided, aided, or standalone for the AI, which is repeated for each reader.",
        "case": "The case's number, as in cases.csv. RJafroc takes no code.",
        "truth": TRUTH,
        "rating": "The score, as in reads.csv.",
    },
    _ordbm,
)
