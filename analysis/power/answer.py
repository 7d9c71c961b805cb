"""The sample size in words fit for a protocol, the power curves, and the table of sizes."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from analysis.power.question import Basis, Pilot, Question, basis_of
from readerstudy import stats
from readerstudy.errors import RefusedError
from readerstudy.stats.power import MAX_CASES, MAX_READERS, percent
from readerstudy.stats.selection import counted

PANELS = (4, 6, 8, 10, 12, 15, 20, 30)
COLUMNS = 8
CURVE_POINTS = 80


@dataclass(frozen=True)
class Row:
    readers: int
    # For the target. None where it is out of reach.
    cases_needed: int | None
    # At each of `Answer.columns`.
    power: list[float]


@dataclass(frozen=True)
class Answer:
    sentence: str
    # What it assumes, and by which method.
    methods: str
    notes: list[str]
    effect: float
    sample_size: stats.SampleSize
    # Of the question's own number of cases, if it has one.
    planned: stats.Power | None
    variability: stats.Variability
    curves: list[stats.PowerCurve]
    columns: list[int]
    rows: list[Row]

    def as_dict(self) -> dict[str, Any]:
        return {**asdict(self), "reachable": self.sample_size.cases is not None}


def answer(question: Question, pilot: Pilot | None) -> Answer:
    """Raises `RefusedError`. Where one field is at fault, the message begins with its name."""
    try:
        return _answer(question, basis_of(question.completed(), pilot))
    except stats.StatsError as error:
        raise RefusedError(str(error)) from None


def _answer(q: Question, basis: Basis) -> Answer:
    how: dict[str, Any] = {"margin": q.margin, "fixed": q.fixed, "alpha": q.alpha}
    plan = stats.PowerPlan(basis.variability, basis.effect, blocks=q.blocks, **how)
    size = plan.cases_needed(readers=q.readers, target=q.target)
    planned = None if q.cases is None else plan.power(readers=q.readers, cases=q.cases)
    wanted = {*PANELS, q.readers, size.readers_needed or q.readers}
    if q.readers > PANELS[-1]:
        wanted.add(round(1.5 * q.readers))
    panels = sorted({math.ceil(count / q.blocks) * q.blocks for count in wanted})
    needed = {
        count: plan.cases_needed(readers=count, target=q.target).cases
        for count in panels
        if count <= MAX_READERS
    }
    columns = _columns(plan, size, needed, q.cases)
    fewest, last = plan.fewest_cases, columns[-1]
    # Denser at the start, where the curve bends most.
    steps = {fewest + round((last - fewest) * (n / CURVE_POINTS) ** 2) for n in range(CURVE_POINTS)}
    points = sorted({*steps, last, size.cases or last})
    return Answer(
        sentence=_sentence(plan, basis, size, planned),
        methods=f"{basis.origin} {_method(plan)}",
        notes=size.notes,
        effect=basis.effect,
        sample_size=size,
        planned=planned,
        variability=basis.variability,
        curves=[plan.curve(readers=n, cases=points) for n in _drawn(list(needed), size)],
        columns=columns,
        rows=[
            Row(n, cases, plan.curve(readers=n, cases=columns).power) for n, cases in needed.items()
        ],
    )


def _drawn(panels: list[int], size: stats.SampleSize) -> list[int]:
    """The chosen panel, and a smaller and a larger one; or the one that reaches the target."""
    smaller = [count for count in panels if count <= 0.7 * size.readers][-1:]
    larger = [count for count in panels if count >= 1.4 * size.readers][:1]
    return sorted({*smaller, size.readers, *larger, size.readers_needed or size.readers})


def _columns(
    plan: stats.PowerPlan, size: stats.SampleSize, needed: dict[int, int | None], own: int | None
) -> list[int]:
    """Round numbers of cases, to about twice those that matter."""
    reachable = [cases for cases in needed.values() if cases]
    centre = size.cases or max([size.best_cases or 0, *reachable[1:2]]) or 500
    last = min(max(1.8 * centre, 1.2 * (own or 0), 4 * plan.fewest_cases), MAX_CASES)
    unit = 10 ** math.floor(math.log10(last / COLUMNS))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n * (COLUMNS + 2) >= last)
    sizes = range(step, math.ceil(last) + step, step)
    return [cases for cases in sizes if plan.fewest_cases <= cases <= MAX_CASES]


def _sentence(
    plan: stats.PowerPlan, basis: Basis, size: stats.SampleSize, planned: stats.Power | None
) -> str:
    if plan.margin is not None:
        claim = f"non-inferior to that of {basis.old}, by a margin of {plan.margin:g}"
        level = f"one-sided test at a level of {plan.alpha / 2:g}"
    else:
        claim = f"{'lower' if plan.effect < 0 else 'higher'} than that of {basis.old}"
        level = f"two-sided test at a level of {plan.alpha:g}"
    aim = (
        f"to show that the {basis.measure} of {basis.new} is {claim}, if the true difference is "
        f"{plan.effect:zg} ({level})"
    )
    if planned:
        study = _study(plan, planned.readers, planned.cases)
        return f"{study} has {percent(planned.power)} power {aim}. {size.sentence()}"
    target = f"{100 * size.target:g}%"
    if size.cases:
        return f"{_study(plan, size.readers, size.cases)} has at least {target} power {aim}."
    return f"{size.sentence()} This is the power {aim}."


def _study(plan: stats.PowerPlan, readers: int, cases: int) -> str:
    share = plan.variability.prevalence
    cancers = f" ({int(share * cases + 0.5):,} with cancer)" if share else ""
    blocks = f" in {plan.blocks} blocks" if plan.blocks > 1 else ""
    return f"A study of {counted(readers, 'reader')} and {cases:,} cases{cancers}{blocks}"


def _method(plan: stats.PowerPlan) -> str:
    effects = " and ".join(f"{'fixed' if plan.fixed == f else 'random'} {f}" for f in stats.FIXED)
    reading = "every case" if plan.blocks == 1 else "every case of their own block"
    return (
        "Power is that of the Obuchowski-Rockette-Hillis test, by the method of Hillis, Obuchowski "
        f"and Berbaum (2011), with {effects}, where each reader reads {reading}."
    )
