"""Choosing a threshold on validation cases, and reading an AI's curve at the readers' specificity.

A case is positive at the threshold or above, and a threshold is always one of the scores given.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from readerstudy.stats.arrays import Labels, one_of
from readerstudy.stats.bounds import require_between
from readerstudy.stats.cases import Bools, Cases, Floats
from readerstudy.stats.reads import Numbers, Reads, StatsError
from readerstudy.stats.result import Plain
from readerstudy.stats.selection import MIN_PER_CLASS, counted, weigh
from readerstudy.stats.sides import Sides

AIMS = {
    "superior_specificity": "superior specificity with non-inferior sensitivity",
    "noninferior": "non-inferior sensitivity and specificity",
    "superior": "superior sensitivity and specificity",
    "sensitivity": "a stated sensitivity",
    "specificity": "a stated specificity",
    "rule_out_npv": "ruling out at a stated NPV",
    "rule_out_sensitivity": "ruling out at a stated sensitivity",
}
#: The aims that are set against a reader: how many margins sensitivity and specificity may lose.
AGAINST_READER = {"superior_specificity": (1, 0), "noninferior": (1, 1), "superior": (0, 0)}
#: No screening population has a greater share of cancers, even over a window of years.
MAX_SCREENING_PREVALENCE = 0.05
#: In standard errors: with this much room, a test on as many new cases has a power of 85%.
_AMPLE = 3
#: Sums of weights that differ by less than this differ by rounding alone.
_SLACK = 1e-10


class Point(NamedTuple):
    threshold: float | None
    sensitivity: float
    specificity: float


@dataclass(frozen=True, kw_only=True)
class Choice(Plain):
    """A threshold and its figures on the cases that chose it, which flatter it."""

    aim: str
    #: `None` where the aim cannot be met, and so are the AI's figures. `sentence` says why.
    threshold: float | None = None
    sentence: str
    target: float | None = None
    margin: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    npv: float | None = None
    #: The share of cases that score below the threshold.
    below: float | None = None
    reader_sensitivity: float | None = None
    reader_specificity: float | None = None
    n_pos: int
    n_neg: int
    weighted: bool
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Matched(Plain):
    """A reader's point, and the AI's best point that is at least as specific, on the same cases."""

    reader_sensitivity: float
    reader_specificity: float
    ai_sensitivity: float
    ai_specificity: float
    #: `None` where the AI is that specific only by recalling nobody.
    threshold: float | None
    n_pos: int
    n_neg: int


@dataclass(frozen=True)
class MatchedModel(Plain):
    model: str
    modality: str
    #: At the mean reader's specificity.
    mean: Matched
    readers: dict[str, Matched]


@dataclass(frozen=True)
class AtReaderSpecificity(Plain):
    """Descriptive only: these thresholds were fitted to the very cases that they describe."""

    comparisons: list[MatchedModel]
    weighted: bool
    description: str
    notes: list[str]


def percent(share: float, places: int = 1) -> str:
    """With more places where rounding would claim all or none."""
    while places < 6 and 0 < share < 1 and round(100 * share, places) in (0, 100):
        places += 1
    return f"{100 * share:.{places}f}%"


def looks_enriched(cases: Cases) -> bool:
    return bool(np.average(cases.truth, weights=cases.weight) > MAX_SCREENING_PREVALENCE + _SLACK)


class Tradeoff:
    """The rates at each threshold, from recalling nobody down to recalling everyone."""

    def __init__(self, score: Floats, truth: Bools, weight: Floats) -> None:
        levels, level = np.unique(-score, return_inverse=True)
        self.thresholds = np.append(np.inf, 0.0 - levels)
        # The weight below each threshold, summed from the lowest score so that none is exactly 0.
        self.missed, self.cleared = (
            np.append(np.bincount(level, weight * own)[::-1].cumsum()[::-1], 0)
            for own in (truth, ~truth)
        )
        self.sensitivity = 1 - self.missed / self.missed[0]
        self.specificity = self.cleared / self.cleared[0]

    def point(self, index: int) -> Point:
        threshold = float(self.thresholds[index]) if index else None
        return Point(threshold, float(self.sensitivity[index]), float(self.specificity[index]))

    def at_sensitivity(self, least: float) -> int:
        """The most specific threshold that is at least this sensitive."""
        return int(np.argmax(self.sensitivity >= least - _SLACK))

    def at_specificity(self, least: float) -> int:
        """The most sensitive threshold that is at least this specific; of equals, the lowest."""
        return int(np.flatnonzero(self.specificity >= least - _SLACK)[-1])

    def npv(self) -> Floats:
        """For each threshold but the last, below which there is no case."""
        return np.asarray(self.cleared[:-1] / (self.cleared + self.missed)[:-1])


class _UnmetError(Exception):
    """Why no threshold meets the aim."""


def choose_threshold(
    truth: Numbers,
    score: Numbers,
    *,
    aim: str,
    reader: Numbers | None = None,
    target: float | None = None,
    margin: float = 0.05,
    weight: Numbers | None = None,
    patient: Labels | None = None,
) -> Choice:
    """The threshold that best meets `aim`, one of `AIMS`. Give it validation cases only.

    Args:
        truth: 1 for disease.
        score: The AI's, where higher is more suspicious; `None` for a failure.
        aim: The three in `AGAINST_READER` need `reader`, and the others `target`.
        reader: The benchmark's decisions; a case with `None` is left out.
        target: A share, such as 0.9. For a stated sensitivity or specificity it defaults to the
            reader's own.
        margin: For non-inferiority: 0.05 is 5 points.
        weight: Above 0.
        patient: Equal labels mark one woman's cases.
    """
    one_of("aim", aim, AIMS)
    require_between("the margin", margin, 0, 1)
    _check_target(aim, target, reader is not None)
    answers = {"score": score} if reader is None else {"score": score, "reader": reader}
    sides = Sides.check("auc", truth, answers, weight, patient=patient)
    if not np.isin(sides.answers[1:], (0, 1)).all():
        raise StatsError("reader must hold 1 for positive, 0 for negative or None.")
    cases, notes = sides.cases, sides.notes
    known: dict[str, Any] = {
        "aim": aim,
        "margin": float(margin) if any(AGAINST_READER.get(aim, ())) else None,
        "n_pos": int(cases.truth.sum()),
        "n_neg": int((~cases.truth).sum()),
        "weighted": weight is not None,
        "notes": notes,
    }
    if sides.clusters(sides.among) < MIN_PER_CLASS:
        sentence = (
            f"No threshold can be chosen from {counted(known['n_pos'], 'case')} with cancer and "
            f"{known['n_neg']:,} without: it takes at least {MIN_PER_CLASS} women of each kind."
        )
        return Choice(**known, target=target, sentence=sentence)

    curve = Tradeoff(sides.answers[0], cases.truth, cases.weight)
    own = None if reader is None else _reader_point(sides.answers[1] == 1, cases)
    if own:
        known |= {"reader_sensitivity": own.sensitivity, "reader_specificity": own.specificity}
        target = getattr(own, aim, None) if target is None else target
    known["target"] = None if target is None else float(target)
    goal = _goal(aim, target, margin)
    try:
        if target is not None:
            index = _at_target(curve, aim, target)
        else:
            assert own
            index = _against(curve, own, np.multiply(AGAINST_READER[aim], margin), cases, notes)
    except _UnmetError as why:
        return Choice(**known, sentence=f"No threshold gives {goal} on these cases. {why}")

    point, below = curve.point(index), curve.cleared + curve.missed
    if aim.startswith("rule_out") and looks_enriched(cases):
        notes.append(
            "These cases hold more cancers than a screening population, so their NPV and share "
            "ruled out are not a population's."
        )
    share = float(below[index] / below[0])
    npv = float(curve.npv()[index])
    if aim.startswith("rule_out"):
        figures = (
            f"ruled out {percent(share)} of cases, with an NPV of {percent(npv, 2)} and a "
            f"sensitivity of {percent(point.sensitivity)}"
        )
    else:
        figures = f"had {_rates(point)}" + (f", and the reader {_rates(own)}" if own else "")
    sentence = f"At the threshold {point.threshold:.6g}, chosen for {goal}, the AI {figures}."
    return Choice(**known, **point._asdict(), npv=npv, below=share, sentence=sentence)


def _check_target(aim: str, target: float | None, has_reader: bool) -> None:
    if aim in AGAINST_READER:
        if not has_reader:
            raise StatsError(f"the aim of {AIMS[aim]} needs a reader's decisions.")
        if target is not None:
            raise StatsError(f"the aim of {AIMS[aim]} takes a margin, not a target.")
    elif target is not None:
        require_between("the target", target, 0, 1, closed=True)
    elif aim.startswith("rule_out") or not has_reader:
        raise StatsError(f"the aim of {AIMS[aim]} needs a target, such as 0.99.")


def _goal(aim: str, target: float | None, margin: float) -> str:
    if target is None:
        return AIMS[aim] + f" (margin {100 * margin:g} points)" * any(AGAINST_READER[aim])
    rate = "an NPV" if aim.endswith("npv") else f"a {aim.removeprefix('rule_out_')}"
    return f"{'ruling out at ' * aim.startswith('rule_out')}{rate} of at least {100 * target:.5g}%"


def _rates(point: Point) -> str:
    return (
        f"a sensitivity of {percent(point.sensitivity)} and a specificity of "
        f"{percent(point.specificity)}"
    )


def _reader_point(recalled: Bools, cases: Cases) -> Point:
    right, truth = recalled == cases.truth, cases.truth
    sensitivity, specificity = (
        float(np.average(right[own], weights=cases.weight[own])) for own in (truth, ~truth)
    )
    return Point(None, sensitivity, specificity)


def _at_target(curve: Tradeoff, aim: str, target: float) -> int:
    if aim == "rule_out_npv":
        npv = curve.npv()
        if npv[0] >= target - _SLACK:
            raise _UnmetError(
                f"Ruling out every case already gives {percent(npv[0], 2)}, so that target needs "
                "no AI. State a higher one."
            )
        if npv.max() < target - _SLACK:
            raise _UnmetError(f"The highest NPV is {percent(npv.max(), 2)}.")
        return int(np.argmax(npv >= target - _SLACK))
    index = curve.at_specificity(target) if aim == "specificity" else curve.at_sensitivity(target)
    if curve.sensitivity[index] == 0:
        raise _UnmetError("The AI would find no cancer.")
    if curve.specificity[index] == 0:
        raise _UnmetError("The AI would recall every case without cancer.")
    return index


def _against(curve: Tradeoff, reader: Point, losses: Floats, cases: Cases, notes: list[str]) -> int:
    """The threshold whose weaker claim has the most room, in standard errors of the reader's rate.

    That gives both tests their best chance together on new cases. Once the room is ample, more of
    it is not worth losing to the reader, so of those thresholds the one that gains most is taken.
    """
    gains = np.array(
        [curve.sensitivity - reader.sensitivity, curve.specificity - reader.specificity]
    )
    classes = zip(reader[1:], (cases.truth, ~cases.truth), strict=True)
    errors = np.array([[_standard_error(rate, cases, own)] for rate, own in classes])
    useful = (curve.sensitivity > 0) & (curve.specificity > 0)
    weaker = np.where(useful, ((gains + losses[:, None]) / errors).min(axis=0), -np.inf)
    gains /= errors
    ranks = (gains.sum(axis=0), gains.min(axis=0), np.minimum(weaker, _AMPLE))
    index = int(np.lexsort(ranks)[-1])
    if weaker[index] <= 1e-6:
        as_specific = curve.sensitivity[curve.at_specificity(reader.specificity)]
        as_sensitive = curve.specificity[curve.at_sensitivity(reader.sensitivity)]
        raise _UnmetError(
            f"The reader had {_rates(reader)}. At that specificity the AI's sensitivity is "
            f"{percent(as_specific)}, and at that sensitivity its specificity is "
            f"{percent(as_sensitive)}."
        )
    if weaker[index] < 2:
        notes.append(
            "The aim is met by less than two standard errors, so a test set of this size may well "
            "not confirm it."
        )
    return index


def _standard_error(rate: float, cases: Cases, own: Bools) -> float:
    """Of a rate among Kish's effective number of women, shrunk so that it is never zero."""
    women = cases.effective_women(own)
    shrunk = (rate * women + 2) / (women + 4)
    return float(np.sqrt(shrunk * (1 - shrunk) / (women + 4)))


def ai_at_reader_specificity(reads: Reads, weighted: bool = False) -> AtReaderSpecificity:
    """Each model's sensitivity at the specificity of the mean reader and of each reader.

    It gives no test and no interval: those would ignore that the threshold was fitted here.
    """
    is_ai, notes = reads.is_ai, list[str]()
    scores = reads.ratings["score"]
    decided = ~np.isnan(reads.recall) & ~is_ai[:, None]
    read = np.asarray(decided.any(axis=0))
    models = np.flatnonzero(is_ai & ~np.isnan(scores[:, read]).all(axis=1))
    keep = read & ~np.isnan(scores[models]).any(axis=0)
    comparisons = []
    if not (len(models) and keep.any()):
        notes.append("It takes cases with both an AI's score and a reader's recall decision.")
    else:
        if unscored := int((read & ~keep).sum()):
            notes.append(
                f"Left out for readers and AI alike: {counted(unscored, 'case')} that the AI has "
                "no score for."
            )
        cases = weigh(reads, keep, weighted, [])
        arms: dict[str, dict[str, Floats]] = {}
        for row in np.flatnonzero(~is_ai).tolist():
            modality, reader = reads.series[row]
            if len(np.unique(cases.truth[decided[row, keep]])) == 2:
                arms.setdefault(modality, {})[reader] = reads.recall[row, keep]
            else:
                notes.append(
                    f"{reader} ({modality}) is left out, having no decisions on cases both with "
                    "and without disease."
                )
        for row in models.tolist():
            score = scores[row, keep]
            for modality, readers in arms.items():
                each = {name: _matched(score, one[None], cases) for name, one in readers.items()}
                mean = _matched(score, np.array(list(readers.values())), cases)
                comparisons.append(MatchedModel(reads.series[row].reader, modality, mean, each))
    description = (
        f"The AI's highest {'weighted ' * weighted}sensitivity at a threshold that is at least as "
        "specific as the reader, on the same cases. Descriptive only: the threshold is fitted to "
        "these cases, so it has no test or interval and is no operating point."
    )
    return AtReaderSpecificity(comparisons, bool(weighted), description, notes)


def _matched(score: Floats, recalls: Floats, cases: Cases) -> Matched:
    """For the mean of these readers. The AI is averaged over their sets of cases, as they are."""
    truth, shares = cases.truth, ~np.isnan(recalls) * cases.weight
    for own in (truth, ~truth):
        shares[:, own] /= shares[:, own].sum(axis=1, keepdims=True) * len(recalls)
    right = (shares * (recalls == truth)).sum(axis=0)
    sensitivity, specificity = (min(float(right[own].sum()), 1.0) for own in (truth, ~truth))
    weight = shares.sum(axis=0)
    read = weight > 0
    curve = Tradeoff(score[read], truth[read], weight[read])
    ai = curve.point(curve.at_specificity(specificity))
    sizes = int((read & truth).sum()), int((read & ~truth).sum())
    return Matched(sensitivity, specificity, ai.sensitivity, ai.specificity, ai.threshold, *sizes)
