"""One analysis for each subgroup of cases."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from readerstudy.stats.analysis import analyze
from readerstudy.stats.cases import Bools, Ints
from readerstudy.stats.comparisons import with_holm
from readerstudy.stats.metrics import METRICS
from readerstudy.stats.reads import Reads, StatsError, label_codes
from readerstudy.stats.result import Plain, Result
from readerstudy.stats.selection import counted
from readerstudy.tables import value_key

MAX_SUBGROUPS = 100
_DESCRIBES = ("cases", "cancers")

Labels = Mapping[Any, Hashable] | Iterable[Hashable]


@dataclass(frozen=True)
class Subgroup(Plain):
    label: str
    #: The subgroup's own cases, with disease and without.
    n_pos: int
    n_neg: int
    #: Whether every case of the other class was added to give an ROC curve.
    borrowed: bool
    #: `None` where the subgroup cannot be analysed; a note says why.
    result: Result | None


@dataclass(frozen=True)
class Subgroups(Plain):
    """What `analyze_subgroups` found. Each `p_holm` is adjusted across all the subgroups."""

    overall: Result
    groups: list[Subgroup]
    notes: list[str]


def analyze_subgroups(
    reads: Reads, labels: Labels, *, describes: str | None = None, **options: Any
) -> Subgroups:
    """Run `analyze`, with the same `options`, on the cases of each label.

    Args:
        reads: The study.
        labels: By case name, or one for each of `reads.case_names`. A blank is in no subgroup.
        describes: ``cancers`` for a trait such as grade: the labels of other cases are ignored,
            and each subgroup's ROC curve keeps all cases without disease. ``cases`` for a trait
            such as density. By default, if no label has both classes, each keeps the other class.
        options: As for `analyze`.
    """
    if describes not in (None, *_DESCRIBES):
        raise StatsError(f"describes is {describes!r}. Use one of: {', '.join(_DESCRIBES)}.")
    truth = reads.cases.truth
    described = truth if describes == "cancers" else np.ones_like(truth)
    names, codes = _codes(reads, labels, described)
    overall = analyze(reads, **options)
    mixed = np.intersect1d(codes[truth & (codes >= 0)], codes[~truth]).size > 0
    # A subgroup of density that happens to hold only cancers must not take the others' normals.
    borrow = describes != "cases" and not mixed and not METRICS[overall.metric].binary
    notes = ["Subgroups are exploratory. If only some are significant, they need not differ."]
    groups = []
    for name in sorted(names, key=str.casefold):
        own = codes == names.index(name)
        result = None
        try:
            result = analyze(_of(reads, own | (borrow & (truth != truth[own][0]))), **options)
        except StatsError as error:
            notes.append(f"The subgroup {name} cannot be analysed: {error}")
        n_pos = int(truth[own].sum())
        groups.append(Subgroup(name, n_pos, int(own.sum()) - n_pos, borrow, result))
    if borrow:
        notes.append(
            "Each subgroup has one class only, so its ROC curve keeps all cases of the other."
        )
    if unlabelled := int((np.isin(truth, truth[codes >= 0]) & (codes < 0)).sum()):
        notes.append(f"In no subgroup: {counted(unlabelled, 'case')} with no label.")
    return Subgroups(overall, _adjusted(groups), notes)


def _codes(reads: Reads, labels: Labels, described: Bools) -> tuple[list[str], Ints]:
    """The labels as first spelt, and each case's place among them: -1 for none."""
    if isinstance(labels, Mapping):
        by_case = {value_key(str(case)): label for case, label in labels.items()}
        labels = [by_case.get(value_key(case)) for case in reads.case_names]
    cells = list(labels)
    if len(cells) != len(described):
        raise StatsError(f"labels must hold one value for each of {len(described):,} cases.")
    own = [cell if counts else None for cell, counts in zip(cells, described, strict=True)]
    names, codes = label_codes(own, optional=True)
    if not names:
        raise StatsError("no case has a label. Check that the labels go by the cases' names.")
    if len(names) > MAX_SUBGROUPS:
        raise StatsError(
            f"{len(names):,} subgroups are past the limit of {MAX_SUBGROUPS}. Put the values "
            "into bands."
        )
    return names, codes


def _of(reads: Reads, keep: Bools) -> Reads:
    places = np.flatnonzero(keep).tolist()
    return replace(
        reads,
        case_names=tuple(reads.case_names[place] for place in places),
        cases=reads.cases[keep],
        stratum=tuple(reads.stratum[place] for place in places),
        subgroup=(),
        listed=reads.listed[:, keep],
        ratings={scale: grid[:, keep] for scale, grid in reads.ratings.items()},
        recall=reads.recall[:, keep],
        localized=reads.localized[:, keep],
        seconds=reads.seconds[:, keep],
    )


def _adjusted(groups: list[Subgroup]) -> list[Subgroup]:
    adjusted = iter(
        with_holm([one for group in groups if group.result for one in group.result.differences])
    )

    def of(result: Result) -> Result:
        return replace(result, differences=[next(adjusted) for _ in result.differences])

    return [replace(group, result=group.result and of(group.result)) for group in groups]
