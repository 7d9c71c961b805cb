"""Which ratings, decisions and cases enter an analysis, with a note for all that is left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from readerstudy.stats.cases import Bools, Cases, Floats
from readerstudy.stats.localization import locate
from readerstudy.stats.metrics import Metric
from readerstudy.stats.reads import STANDALONE, Reads, Series, StatsError
from readerstudy.tables import column_key

#: With fewer women than this in a class, the normal theory behind intervals and tests fails.
MIN_PER_CLASS = 5


@dataclass(frozen=True)
class Selection:
    series: tuple[Series, ...]
    is_ai: Bools
    cases: Cases
    ratings: Floats
    recall: Floats
    notes: list[str]
    #: For a localization metric: the ratings, with minus infinity where the lesion was missed.
    located: Floats | None = None

    def grid(self, metric: Metric) -> Floats:
        if metric.localized and self.located is not None:
            return self.located
        return self.recall if metric.binary else self.ratings

    def names(self, rows: Iterable[int]) -> str:
        """The series in these rows, for a note."""
        return ", ".join(f"{self.series[row].reader} ({self.series[row].modality})" for row in rows)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def select(
    reads: Reads, metric: Metric, scale: str, threshold: float | None, weighted: bool
) -> Selection:
    notes: list[str] = []
    is_ai = reads.is_ai
    ratings = _ratings(reads, column_key(scale))
    recall = _recall(reads, threshold, notes)
    answered = ~np.isnan(recall if metric.binary else ratings)
    by_readers, by_models = answered[~is_ai], answered[is_ai]
    needed = "recall decision" if metric.binary else "rating"
    if not answered.any() or (by_readers.size and not by_readers.any()):
        way_out = (
            "Add a recall or birads_screen column; a threshold serves the AI, or readers alone."
            if metric.binary
            else f"Fill in the column {scale}, or choose another scale."
        )
        raise StatsError(f"{metric.label} needs each reader's {needed}s. {way_out}")

    notes.extend(
        f"{reader} ({modality}) counts as a human reader. An AI's modality must be {STANDALONE}."
        for modality, reader in reads.series
        if reader.upper() == "AI" and modality != STANDALONE
    )
    if blank := int((reads.listed[~is_ai] & ~by_readers).sum()):
        notes.append(f"Taken as missing: {counted(blank, 'read')} with no {needed}.")
    keep = np.asarray((by_readers if by_readers.size else answered).any(axis=0))
    if unread := int((~keep).sum()):
        notes.append(f"Left out: {counted(unread, 'case')} with no reader's {needed}.")
    located = None
    if metric.localized:
        located, unplaced = locate(reads, ratings)
        if count := int((keep & unplaced).sum()):
            notes.append(f"Left out: {counted(count, 'cancer')} with no localization by anyone.")
        keep &= ~unplaced
        by_models = ~np.isnan(located[is_ai])
    scored = by_models[by_models[:, keep].any(axis=1)].all(axis=0)
    # Readers' modalities are compared with each other whether or not the AI has a score.
    several = len({series.modality for series in reads.series} - {STANDALONE}) > 1
    if unscored := int((keep & ~scored).sum()):
        notes.append(
            f"Left out {'of comparisons with the AI' if several else 'for readers and AI alike'}: "
            f"{counted(unscored, 'case')} that the AI has no "
            f"{needed if metric.binary else 'score'} for."
        )
    if not (keep & scored).any():
        raise StatsError("no case was scored by every AI model. Analyse the models one at a time.")
    if several and not scored.all():
        unused = np.outer(is_ai, ~scored)
        ratings, recall = np.where(unused, np.nan, ratings), np.where(unused, np.nan, recall)
        located = None if located is None else np.where(unused, np.nan, located)
    else:
        keep &= scored
    cases = weigh(reads, keep, weighted, notes)
    if not keep.all():
        ratings, recall = ratings.compress(keep, axis=1), recall.compress(keep, axis=1)
        located = None if located is None else located.compress(keep, axis=1)
    return Selection(reads.series, is_ai, cases, ratings, recall, notes, located)


def _ratings(reads: Reads, scale: str) -> Floats:
    if scale == "birads_screen":
        raise StatsError(
            "screening BI-RADS is not ordinal (0 is the recall), so it gives no ROC curve. "
            "Use the scale score or birads_forced."
        )
    if scale not in reads.ratings:
        raise StatsError(f"there is no scale {scale!r}. Use one of: {', '.join(reads.ratings)}.")
    if scale == "score":
        return reads.ratings[scale]
    return np.where(reads.is_ai[:, None], reads.ratings["score"], reads.ratings[scale])


def _recall(reads: Reads, threshold: float | None, notes: list[str]) -> Floats:
    is_ai = reads.is_ai
    if threshold is None:
        undecided = [row for row in np.flatnonzero(is_ai) if np.isnan(reads.recall[row]).all()]
        has, gets = ("has", "it gets") if len(undecided) == 1 else ("have", "they get")
        if models := ", ".join(reads.series[row].reader for row in undecided):
            notes.append(
                f"{models} {has} no threshold and no recall decisions, so {gets} no sensitivity "
                "or specificity."
            )
        return reads.recall
    if not math.isfinite(threshold):
        raise StatsError("the threshold must be a finite number.")
    # Readers and AI score on different scales, so one threshold never serves both.
    rows, who = (is_ai, "The AI") if is_ai.any() else (~is_ai, "A read")
    notes.append(f"{who} counts as positive at a score of {threshold:.12g} or more.")
    score = reads.ratings["score"]
    decided = np.where(np.isnan(score), np.nan, score >= threshold)
    return np.where(rows[:, None], decided, reads.recall)


def weigh(reads: Reads, keep: Bools, weighted: bool, notes: list[str]) -> Cases:
    """The kept cases, with the weights that the analysis uses."""
    cases = _weighted(reads, keep, weighted, notes)
    if cases.clustered:
        notes.append(
            f"The {len(cases.truth):,} cases come from {counted(cases.patients, 'patient')}. "
            "Intervals and tests treat each patient's cases as one cluster."
        )
    return cases


def _weighted(reads: Reads, keep: Bools, weighted: bool, notes: list[str]) -> Cases:
    cases = reads.cases[keep]
    missing = np.isnan(cases.weight)
    if not weighted:
        given = cases.weight[~missing]
        if (given != given[:1]).any():
            notes.append("The cases have weights, which this unweighted analysis does not use.")
        return replace(cases, weight=np.ones(len(missing)))
    if missing.any():
        name = reads.case_names[np.flatnonzero(keep)[missing.argmax()]]
        raise StatsError(
            f"a weighted analysis needs a weight for every case, and case {name!r} has none. "
            "Fill in the column weight."
        )
    # Only the ratios matter; equal weights then take the same path as none.
    return replace(cases, weight=cases.weight / cases.weight.max())
