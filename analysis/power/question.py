"""What a person asks of the power page, and the variability that it rests on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from django.db.models import F, QuerySet
from django.shortcuts import get_object_or_404

from analysis.actions import require_no_overlap, require_unblinded
from analysis.upload.actions import analyses_of
from readerstudy import stats
from readerstudy.accounts.models import User
from readerstudy.accounts.permissions import overseen_by
from readerstudy.errors import RefusedError
from readerstudy.stats.bounds import require_between, require_count
from readerstudy.stats.formats.raters import READERS
from readerstudy.stats.power import MAX_CASES
from readerstudy.stats.selection import counted
from studies.models import Study

SOURCES = {
    "typed": "Expected figures",
    "components": "Published variances",
    "file": "A pilot file",
    "study": "A study of this site",
}
DESIGNS = {"two_arms": "Two arms, such as aided and unaided", "standalone": "AI against readers"}
TYPED_METRICS = {"auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}
COMPONENTS = ("var_modality_reader", "var_error", "cov1", "cov2", "cov3", "pilot_cases")
EXAMPLE_EFFECT, EXAMPLE_PREVALENCE = 0.05, 0.25


@dataclass(frozen=True, kw_only=True)
class Question:
    """docs/power.md describes each field. Those of another source or design are not used."""

    source: str = "typed"
    design: str = "two_arms"
    metric: str = "auc"
    figure: float = 0.8
    prevalence: float | None = None
    # The examples for two arms are those of Van Dyke et al. (1993), rounded.
    difference_sd: float = 0.02
    r1: float = 0.43
    r2: float = 0.43
    r3: float = 0.3
    reader_sd: float = 0.04
    r_readers: float = 0.5
    r_ai: float = 0.4

    var_modality_reader: float | None = None
    var_error: float | None = None
    cov1: float | None = None
    cov2: float | None = None
    cov3: float | None = None
    pilot_cases: int | None = None

    # A study's slug, or the id of an uploaded table's analysis; and the key of one comparison.
    study: str = ""
    analysis: int | None = None
    comparison: str = ""

    effect: float | None = None
    margin: float | None = None
    readers: int = 10
    cases: int | None = None
    target: float = 0.8
    alpha: float = 0.05
    fixed: str | None = None
    blocks: int = 1

    @property
    def rests_on_examples(self) -> bool:
        """Whether nobody has changed the example's SD or correlations."""
        alone = self.design == "standalone"
        names = ("reader_sd", "r_readers", "r_ai") if alone else ("difference_sd", "r1", "r2", "r3")
        unchanged = all(getattr(self, name) == getattr(Question, name) for name in names)
        return self.source == "typed" and unchanged

    def completed(self) -> Self:
        """With the defaults that depend on other fields. A pilot gives its own."""
        for name, offered in {
            "source": SOURCES,
            "design": DESIGNS,
            "metric": TYPED_METRICS,
        }.items():
            if getattr(self, name) not in offered:
                raise RefusedError(f"{name} is one of: {', '.join(offered)}.")
        effect, prevalence = self.effect, self.prevalence
        if effect is None and self.margin is not None:
            effect = 0
        elif effect is None and self.source in ("typed", "components"):
            effect = EXAMPLE_EFFECT
        if prevalence is None and self.source == "typed":
            prevalence = EXAMPLE_PREVALENCE
        return replace(self, effect=effect, prevalence=prevalence)


class Basis(NamedTuple):
    variability: stats.Variability
    effect: float
    # In words: the measure, the new side, the other side, and where the variances come from.
    measure: str
    new: str
    old: str
    origin: str


class Pilot(NamedTuple):
    name: str
    # From `pilots.pilots`.
    comparisons: list[dict[str, Any]]
    # How its file was read, or that its study has changed.
    notes: list[str]


def pilot_studies(user: User) -> QuerySet[Study]:
    studies = Study.objects.filter(scope__in=overseen_by(user)).select_related("scope")
    return studies.order_by("scope__name")


def pilot_of(question: Question, user: User) -> Pilot | None:
    if question.source == "file":
        if question.analysis is None:
            raise RefusedError("Upload a pilot's table of reads, or choose one of yours.")
        analysis = get_object_or_404(analyses_of(user), pk=question.analysis)
        if not analysis.found:
            raise RefusedError("That file's analysis has no result.")
        notes = [*analysis.found["source"], *analysis.found["result"]["input"]["notes"]]
        return Pilot(analysis.table.name, analysis.found["pilots"], notes)
    if question.source != "study":
        return None
    if not question.study:
        raise RefusedError("Choose an unblinded study that has been analysed.")
    study = get_object_or_404(pilot_studies(user), scope__slug=question.study)
    require_unblinded(study)
    analyses = study.analyses.defer("results", "curves").annotate(pilots=F("results__pilots"))
    latest = analyses.order_by("pk").last()
    if latest is None:
        raise RefusedError(f"Run the analysis of {study.scope.name} first.")
    stale = ["The study has changed since its last analysis, which this rests on."]
    synthetic = " (simulated)" if study.protocol.content["synthetic"] else ""
    notes = [*stale * latest.is_stale(), *require_no_overlap(study)]
    return Pilot(study.scope.name + synthetic, latest.pilots, notes)


def basis_of(question: Question, pilot: Pilot | None) -> Basis:
    """`question` is completed."""
    if pilot:
        return _from_pilot(question, pilot)
    assert question.effect is not None
    variability, origin = (_typed if question.source == "typed" else _published)(question)
    alone = question.design == "standalone"
    sides = ("the AI", "the mean reader") if alone else ("the new arm", "the other arm")
    measure = stats.METRICS[question.metric].label
    return Basis(variability, question.effect, measure, *sides, origin)


def sides_of(comparison: dict[str, Any]) -> tuple[str, str]:
    kind, _, model = comparison["a"].partition(":")
    if kind != stats.STANDALONE:
        return f"the {comparison['a']} arm", f"the {comparison['b']} arm"
    arm = "" if comparison["b"] == READERS else f" ({comparison['b']})"
    return model if model not in ("", "AI") else "the AI", f"the mean reader{arm}"


def _from_pilot(question: Question, pilot: Pilot) -> Basis:
    offered = {one["key"]: one for one in pilot.comparisons}
    if not offered:
        raise RefusedError(f"{pilot.name} compares neither two arms nor an AI with readers.")
    if question.comparison and question.comparison not in offered:
        raise RefusedError(f"comparison is one of: {', '.join(offered)}.")
    chosen = offered[question.comparison or next(iter(offered))]
    if chosen["problem"]:
        raise stats.StatsError(chosen["problem"])
    effect, parts = question.effect, chosen["variability"]
    notes = [*parts["notes"]]
    if effect is None:
        effect = round(chosen["estimate"], 4)
        notes.append(
            "The true difference is the pilot's own estimate, which chance has moved. Plan for "
            "the smallest difference that would matter."
        )
    origin = (
        f"The variances come from the pilot {pilot.name}, with "
        f"{counted(chosen['readers'], 'reader')} and {parts['cases']:,} cases, in which the "
        f"difference was {chosen['estimate']:z.4f}."
    )
    variability = stats.Variability(**{**parts, "notes": tuple(notes)})
    return Basis(variability, effect, chosen["measure"], *sides_of(chosen), origin)


def _typed(q: Question) -> tuple[stats.Variability, str]:
    assert q.effect is not None
    assert q.prevalence is not None
    require_between("figure", q.figure, 0, 1)
    require_between("effect", q.effect, -q.figure, 1 - q.figure)
    shared: dict[str, Any] = {"prevalence": q.prevalence, "metric": q.metric}
    figures = (
        f"We assume a mean reader's {stats.METRICS[q.metric].label} of {q.figure:g}, "
        f"{100 * q.prevalence:.3g}% of cases with cancer, "
    )
    if q.design == "standalone":
        return stats.Variability.for_standalone(
            reader_figure=q.figure,
            ai_figure=q.figure + q.effect,
            reader_sd=q.reader_sd,
            r_readers=q.r_readers,
            r_ai=q.r_ai,
            **shared,
        ), (
            f"{figures}a standard deviation of {q.reader_sd:g} between readers, and correlations "
            f"of errors of {q.r_readers:g} between two readers and {q.r_ai:g} between a reader "
            "and the AI."
        )
    middle = q.figure + q.effect / 2
    return stats.Variability.for_two_arms(
        figure=middle, difference_sd=q.difference_sd, r1=q.r1, r2=q.r2, r3=q.r3, **shared
    ), (
        f"{figures}a standard deviation of {q.difference_sd:g} between readers' differences, and "
        f"correlations r1 = {q.r1:g}, r2 = {q.r2:g} and r3 = {q.r3:g}."
    )


def _published(q: Question) -> tuple[stats.Variability, str]:
    given = {name: getattr(q, name) for name in COMPONENTS}
    if absent := [name for name, value in given.items() if value is None]:
        raise RefusedError(f"Give the components of a published study: {', '.join(absent)}.")
    cases = require_count("pilot_cases", given.pop("pilot_cases"), 2, MAX_CASES)
    variability = stats.Variability.from_components(**given, cases=cases, prevalence=q.prevalence)
    listed = ", ".join(f"{name} = {value:g}" for name, value in given.items())
    return variability, f"We assume the components {listed}, from a study of {cases:,} cases."
