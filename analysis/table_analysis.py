"""From a table of reads and a user's options to every finding asked for, with no database."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from readerstudy import stats
from readerstudy.stats.formats.raters import READERS


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the `analyze` command, by their names there. See docs/analyze.md."""

    metric: str = "auc"
    method: str = "jackknife"
    scale: str = "score"
    threshold: float | None = None
    weighted: bool = False
    fixed: str | None = None
    margin: float | None = None
    reference: str | None = None
    lead: str | None = None

    rates: bool = False
    prevalence: float | None = None
    not_enriched: bool = False
    time: bool = False
    agreement: bool = False
    subgroups: str | None = None
    subgroups_of: str | None = None

    #: Each entry is ``[MODALITY=]COLUMNS``, where commas separate the columns.
    readers: Sequence[str] | None = None
    #: In these two, each entry is ``COLUMNS``. `None` leaves a column to be recognised.
    ai: Sequence[str] | None = None
    case: Sequence[str] | None = None
    truth: str | None = None
    cluster: str | None = None
    sheet: str = ""


@dataclass(frozen=True)
class Outcome:
    """What was not asked for is `None` or empty."""

    reads: stats.Reads
    source: stats.Source
    #: Its notes begin with those on how the file was read.
    result: stats.Result
    rates: stats.Rates | None = None
    time: stats.ReadingTime | None = None
    #: For each of the readers' modalities, on each scale that they used.
    agreement: list[stats.Agreement] = field(default_factory=list)
    subgroups: stats.Subgroups | None = None

    def as_dict(self) -> dict[str, Any]:
        found = self.result.as_dict() | {"input": self.source.as_dict()}
        further = {"rates": self.rates, "time": self.time, "subgroups": self.subgroups}
        found |= {name: one.as_dict() for name, one in further.items() if one}
        if self.agreement:
            found["agreement"] = [one.as_dict() for one in self.agreement]
        return found


def analyze_table(file: Path | str | bytes, options: Options, *, name: str = "") -> Outcome:
    """`file` is a path, or a file's bytes with the `name` that errors should call them.

    Raises `TableError` or `StatsError`, both fit to show to a user.
    """
    if options.subgroups_of and not options.subgroups:
        raise stats.StatsError("--subgroups-of needs a column. Name it with --subgroups.")
    reads = _read(file, name, options)
    assert reads.source is not None
    asked = ("metric", "method", "scale", "threshold", "weighted", "fixed", "margin", "reference")
    question = {key: getattr(options, key) for key in (*asked, "lead")}
    subgroups = None
    if options.subgroups:
        subgroups = stats.analyze_subgroups(
            reads, reads.subgroup, describes=options.subgroups_of, **question
        )
    result = subgroups.overall if subgroups else stats.analyze(reads, **question)
    # Each comparison runs in the direction of the first, which a margin may have set.
    common: dict[str, Any] = {"weighted": options.weighted, "reference": result.reference}
    rates = None
    if options.rates or options.not_enriched or options.prevalence is not None:
        rates = stats.screening_rates(
            reads,
            threshold=options.threshold,
            prevalence=options.prevalence,
            enriched=not options.not_enriched,
            lead=options.lead,
            **common,
        )
    return Outcome(
        reads,
        reads.source,
        replace(result, notes=[*reads.source.notes, *result.notes]),
        rates,
        stats.reading_time(reads, **common) if options.time else None,
        _agreement(reads) if options.agreement else [],
        subgroups,
    )


def _read(file: Path | str | bytes, name: str, options: Options) -> stats.Reads:
    arms: dict[str, list[str]] = {}
    for given in options.readers or []:
        arm, _, names = given.rpartition("=")
        arms.setdefault(arm.strip() or READERS, []).extend(_names([names]))
    return stats.Reads.from_file(
        file,
        name=name,
        sheet=options.sheet,
        scales=options.scale,
        readers=arms or None,
        ai=None if options.ai is None else _names(options.ai),
        truth=options.truth,
        case=None if options.case is None else _names(options.case),
        cluster=options.cluster,
        subgroup=options.subgroups,
    )


def _names(lists: Sequence[str]) -> list[str]:
    return [name.strip() for text in lists for name in text.split(",") if name.strip()]


def _agreement(reads: stats.Reads) -> list[stats.Agreement]:
    arms = np.array([series.modality for series in reads.series])
    found = [
        stats.reader_agreement(
            reads,
            scale=scale,
            modality=arm,
            weighting="quadratic" if scale == "birads_forced" else None,
        )
        for arm in dict.fromkeys(arms[~reads.is_ai].tolist())
        for scale, grid in {"recall": reads.recall, **reads.ratings}.items()
        if ((~np.isnan(grid[arms == arm])).sum(axis=0) > 1).any()
    ]
    if not found:
        raise stats.StatsError("agreement needs a case that two readers read in one modality.")
    return found
