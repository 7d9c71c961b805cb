"""Decide which comparisons a study calls for, run them, and say what failed."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress

import numpy as np

from readerstudy.stats.cases import Cases, Floats
from readerstudy.stats.estimates import Comparison, Estimate, Uncertain
from readerstudy.stats.gallas import GALLAS_METHODS, gallas
from readerstudy.stats.metrics import Metric, measure, unbiased
from readerstudy.stats.multiplicity import holm
from readerstudy.stats.obuchowski import obuchowski_rockette
from readerstudy.stats.reads import STANDALONE, Reads, StatsError
from readerstudy.stats.result import Difference, NonInferiority
from readerstudy.stats.selection import MIN_PER_CLASS, Selection
from readerstudy.tables import value_key

#: Gives each row's figure, and the covariance matrix of those figures.
Measure = Callable[[Metric, Floats, Cases, str], tuple[Floats, Floats]]

# In simulation a partial area's test had a level of 9% with 15 healthy women, and 7% with 30.
MIN_FOR_PARTIAL = 30
FEW_READERS = 5


@dataclass(frozen=True)
class Question:
    metric: Metric
    method: str = "jackknife"
    fixed: str | None = None
    #: The readers' modality that the others are measured against.
    reference: str | None = None
    margin: float | None = None
    measure: Measure = measure
    #: The AI model that is compared before the others.
    lead: str | None = None


@dataclass(frozen=True)
class Answer:
    differences: list[Difference]
    means: dict[str, Estimate]
    per_reader: dict[str, dict[str, float]]
    #: The model behind the first difference.
    first: Comparison
    notes: list[str]


@dataclass(frozen=True)
class _Family:
    """Modalities that are compared in one model, with a grid of modalities, readers and cases."""

    modalities: list[str]
    readers: list[str]
    grid: Floats
    fixed: str | None


def reference_arm(reads: Reads, named: str | None, *, needed: bool) -> str | None:
    """The modality as the reads spell it. Where one is `needed`, ``unaided`` is the default."""
    if named is None and not needed:
        return None
    arms = {value_key(arm): arm for arm, _ in reads.series if arm != STANDALONE}
    if named is None and len(arms) < 2:
        return None
    if arm := arms.get(value_key("unaided" if named is None else named)):
        return arm
    problem = (
        "a non-inferiority test has a direction, and no modality is called unaided"
        if named is None
        else f"the reference {named!r} is no modality of the readers"
    )
    choices = f"Name one as the reference: {', '.join(arms.values())}."
    raise StatsError(f"{problem}. {choices if arms else 'These reads have only an AI.'}")


def lead_model(reads: Reads, named: str | None) -> str | None:
    """The model as the reads spell it."""
    if named is None:
        return None
    models = {value_key(model): model for arm, model in reads.series if arm == STANDALONE}
    if model := models.get(value_key(named)):
        return model
    choices = f"Use one of: {', '.join(models.values())}." if models else "These reads have none."
    raise StatsError(f"the lead {named!r} is no AI model. {choices}")


def compare(data: Selection, question: Question) -> Answer:
    """The readers' modalities with each other, each AI with the mean reader, then the models."""
    metric = question.metric
    notes: list[str] = []
    differences: list[Difference] = []
    means: dict[str, Estimate] = {}
    per_reader: dict[str, dict[str, float]] = {}
    comparisons = []
    arms = {arm for arm, _ in data.series} - {STANDALONE}
    for family in _families(data, question, notes):
        comparison = _compare(family, data, question, notes)
        comparisons.append(comparison)
        differences += _differences(family, comparison, question, arms)
        for name, mean, figures in zip(
            family.modalities, comparison.means, comparison.per_reader, strict=True
        ):
            means.setdefault(name, mean.estimate(metric.maximum, metric.minimum))
            own = zip(family.readers, figures, strict=True)
            per_reader.setdefault(name, {who: value for who, value in own if math.isfinite(value)})
    if question.margin is not None and not all(one.noninferiority for one in differences):
        notes.append(
            "Non-inferiority is tested only for an AI against the readers, and for another "
            "modality against the reference."
        )
    first = next((one for one in comparisons if one.differences), Comparison([], [], {}))
    return Answer(with_holm(differences), means, per_reader, first, notes)


def with_holm(differences: Sequence[Difference]) -> list[Difference]:
    """Adjust the two-sided tests as one family, and the tests of non-inferiority as another."""
    one_sided = iter(holm(one.noninferiority.p for one in differences if one.noninferiority))
    return [
        replace(
            one,
            p_holm=p,
            noninferiority=one.noninferiority
            and replace(one.noninferiority, p_holm=next(one_sided)),
        )
        for one, p in zip(differences, holm(one.p for one in differences), strict=True)
    ]


def _families(data: Selection, question: Question, notes: list[str]) -> Iterator[_Family]:
    metric, fixed = question.metric, question.fixed
    grid = data.grid(metric)
    rows = _measurable(data, metric, notes)
    models = dict(sorted(rows.pop(STANDALONE, {}).items(), key=lambda one: one[0] != question.lead))
    # Where only one of several models can be measured, it must not pass for "the AI".
    answers = np.hstack([data.ratings[data.is_ai], data.recall[data.is_ai]])
    several = (~np.isnan(answers)).any(axis=1).sum() > 1 or question.lead not in (None, *models)
    labels = [f"{STANDALONE}:{name}" for name in models] if several else [STANDALONE]

    def of_readers(arms: list[str], readers: list[str]) -> _Family:
        places = np.array([[rows[arm].get(reader, -1) for reader in readers] for arm in arms])
        cells = grid[places]
        cells[places < 0] = np.nan
        return _Family(arms, readers, cells, fixed)

    crossed: list[str] = []
    if len(rows) > 1:
        everyone = list(dict.fromkeys(reader for arm in rows.values() for reader in arm))
        crossed = [reader for reader in everyone if all(reader in arm for arm in rows.values())]
        if question.method in GALLAS_METHODS:
            crossed = everyone
        if others := [reader for reader in everyone if reader not in crossed]:
            notes.append(
                "Obuchowski-Rockette compares modalities through readers who read in all of them, "
                f"which leaves out {', '.join(others)}. The method ustat uses every reader."
            )
        if crossed:
            yield of_readers(list(rows), crossed)
    for arm, readers in rows.items() if models or not crossed else ():
        family = of_readers([arm], list(readers))
        # The AI is no further reader. It stands beside each one, on that reader's cases.
        for label, row in zip(labels, models.values(), strict=False):
            both = np.stack(np.broadcast_arrays(grid[row], family.grid[0]))
            shared = ~np.isnan(both).any(axis=0)
            able = data.cases.fewest(shared, metric.classes) > 0
            if able.any():
                names = list(compress(family.readers, able))
                yield _Family([label, arm], names, np.where(shared, both, np.nan)[:, able], fixed)
        if not models:
            yield family
    if len(models) > 1 or (models and not rows):
        for pair in combinations(range(len(models)), min(len(models), 2)):
            scores = grid[np.array(list(models.values()))[list(pair)], None]
            yield _Family([labels[model] for model in pair], ["AI"], scores, "readers")


def _measurable(data: Selection, metric: Metric, notes: list[str]) -> dict[str, dict[str, int]]:
    """The row of each series that has cases of each class that the metric needs."""
    lacking = [kind for kind in metric.classes if kind not in data.cases.truth]
    if lacking:
        kind = "with" if lacking[0] else "without"
        notes.append(f"There is no case {kind} disease, so there is no {metric.label}.")
        return {}
    fewest = data.cases.fewest(~np.isnan(data.grid(metric)), metric.classes)
    if not fewest.all():
        notes.append(
            f"Left out, with no reads from which to estimate the {metric.label}: "
            f"{data.names(np.flatnonzero(fewest == 0))}."
        )
    rows: dict[str, dict[str, int]] = {}
    for row in np.flatnonzero(fewest).tolist():
        modality, reader = data.series[row]
        rows.setdefault(modality, {})[reader] = row
    return rows


def _compare(family: _Family, data: Selection, question: Question, notes: list[str]) -> Comparison:
    metric, method = question.metric, question.method
    grid, cases, read = family.grid, data.cases, ~np.isnan(family.grid)
    keep = np.asarray(read.any(axis=(0, 1)))
    if not keep.all():
        grid, cases, read = grid.compress(keep, axis=2), cases[keep], read.compress(keep, axis=2)
    flat = grid.reshape(-1, grid.shape[2])
    pooled = method in GALLAS_METHODS and not family.fixed
    if pooled:
        comparison = gallas(grid, cases, mle=method == "mle")
    else:
        # Two models have no readers to pool, and Gallas's variance is then the unbiased one.
        if method in ("unbiased", *GALLAS_METHODS):
            figures, covariance = unbiased(grid, cases)
        else:
            figures, covariance = question.measure(metric, flat, cases, method)
        comparison = obuchowski_rockette(figures.reshape(grid.shape[:2]), covariance, family.fixed)

    readers = read.any(axis=2).sum(axis=1).min()
    if family.fixed != "readers" and readers < 2:
        obstacle = (
            "With one reader, the variation between readers is unknown, so there is no interval "
            "or p-value for readers in general. Fixed readers give a test of this reader alone."
        )
    elif cases.fewest(np.asarray(read.any(axis=1)), metric.classes).min() < MIN_PER_CLASS:
        obstacle = (
            f"With fewer than {MIN_PER_CLASS} patients in a class, an interval or p-value for the "
            f"mean {metric.label} could not be trusted, so none is given."
        )
    elif metric.partial and round(cases.effective_women(~cases.truth), 6) < MIN_FOR_PARTIAL:
        obstacle = (
            f"With fewer than {MIN_FOR_PARTIAL} patients without disease, or weights that leave "
            f"them worth fewer, the {metric.label} rests on one or two false positives. Its test "
            "would be too often significant, so there is no interval or p-value."
        )
    elif not pooled and cases.fewest(read.reshape(flat.shape), metric.classes).min() < 2:
        obstacle = (
            "A reader has only one patient in a class, so the variation between cases is unknown "
            "and there is no interval or p-value. Leave that reader out, or add reads."
        )
    else:
        notes.extend(_variance_notes(family, comparison))
        if family.fixed != "readers" and readers < FEW_READERS:
            notes.append(
                f"With fewer than {FEW_READERS} readers, the variation between readers is poorly "
                "known: p-values tend to be too small, and intervals too narrow. In simulations "
                "with 3 readers, a test at the 5% level was falsely significant 7% of the time."
            )
        return comparison
    notes.append(obstacle)
    return Comparison(
        comparison.per_reader,
        [Uncertain(mean.value) for mean in comparison.means],
        {pair: Uncertain(one.value) for pair, one in comparison.differences.items()},
    )


def _variance_notes(family: _Family, comparison: Comparison) -> Iterator[str]:
    names = family.modalities
    for name, mean in zip(names, comparison.means, strict=True):
        if not mean.usable:
            yield f"The variance for {name} is estimated as zero or less, so it has no interval."
    for (a, b), difference in comparison.differences.items():
        if not difference.usable:
            yield (
                f"The variance of {names[a]} minus {names[b]} is estimated as zero or less, so "
                "there is no interval or p-value."
            )


def _differences(
    family: _Family, comparison: Comparison, question: Question, arms: set[str]
) -> Iterator[Difference]:
    names, reach = family.modalities, question.metric.maximum - question.metric.minimum
    for (a, b), found in comparison.differences.items():
        turned = names[a] == question.reference
        first, second = (b, a) if turned else (a, b)
        difference = replace(found, value=-found.value) if turned else found
        if not math.isfinite(difference.value):
            continue
        directed = names[second] in arms and (
            names[second] == question.reference or names[first] not in arms
        )
        margin = question.margin if directed else None
        yield Difference(
            **vars(difference.estimate(reach, -reach)),
            a=names[first],
            b=names[second],
            a_estimate=float(comparison.means[first].value),
            b_estimate=float(comparison.means[second].value),
            p=difference.p(),
            noninferiority=None if margin is None else NonInferiority.of(difference, margin),
        )
