"""The outcome of an analysis, as objects, as strict JSON and as a sentence."""

from dataclasses import dataclass
from typing import Any, Self

from readerstudy.stats.deferred import Deferred
from readerstudy.stats.estimates import Estimate, Uncertain
from readerstudy.stats.metrics import METRICS
from readerstudy.stats.reads import STANDALONE
from readerstudy.stats.roc import PARTIAL_FPR

_METHODS = {
    "jackknife": "Obuchowski-Rockette-Hillis with jackknife covariance",
    "delong": "Obuchowski-Rockette-Hillis with DeLong covariance",
    "unbiased": "Obuchowski-Rockette-Hillis with unbiased covariance",
    "ustat": "Gallas U-statistics",
    "mle": "Gallas U-statistics with maximum-likelihood moments",
}
_DESIGNS = {
    None: "random readers and cases",
    "readers": "fixed readers and random cases",
    "cases": "random readers and fixed cases",
}
#: The level of a one-sided test that agrees with the 95% interval.
ONE_SIDED = 0.025


def plain(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a result as types that survive strict JSON unchanged."""

    def of(value: Any) -> Any:
        if isinstance(value, dict):
            return plain(value)
        if isinstance(value, list | tuple):
            return [of(one) for one in value]
        return value.as_dict() if hasattr(value, "as_dict") else value

    return {name: of(value) for name, value in fields.items()}


class Plain:
    """A result whose `as_dict` is its fields and no more."""

    def as_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def _is_model(modality: str) -> bool:
    return modality.partition(":")[0] == STANDALONE


@dataclass(frozen=True)
class NonInferiority(Plain):
    """The test that `a` is less than `margin` below `b`."""

    margin: float
    #: One-sided.
    p: float | None
    #: By the 95% interval: ``superior`` (above 0), ``non-inferior`` (above minus the margin),
    #: ``inferior`` (below that), ``inconclusive`` (across it) or ``untestable`` (there is none).
    verdict: str
    p_holm: float | None = None

    @classmethod
    def of(cls, difference: Uncertain, margin: float) -> Self:
        p, p_better = difference.p_above(-margin), difference.p_above(0)
        if p is None or p_better is None:
            verdict = "untestable"
        elif p < ONE_SIDED:
            verdict = "superior" if p_better < ONE_SIDED else "non-inferior"
        else:
            verdict = "inferior" if p > 1 - ONE_SIDED else "inconclusive"
        return cls(margin, p, verdict)


@dataclass(frozen=True, kw_only=True)
class Difference(Estimate):
    """Modality `a` less modality `b`."""

    a: str
    b: str
    #: The two figures, on the readers and cases of this comparison.
    a_estimate: float
    b_estimate: float
    #: Two-sided.
    p: float | None
    #: `p` after Holm's correction across the result's differences.
    p_holm: float | None = None
    noninferiority: NonInferiority | None = None

    def as_dict(self) -> dict[str, Any]:
        return {"a": self.a, "b": self.b, **plain(vars(self))}


@dataclass(frozen=True)
class ReaderSummary:
    """One reader in one modality, or one AI model."""

    modality: str
    reader: str
    n_pos: int
    n_neg: int
    auc: Estimate
    pauc: float | None
    sensitivity: Estimate
    specificity: Estimate

    @property
    def pauc_mcclish(self) -> float | None:
        """The partial AUC on the scale of an AUC: 0.5 for chance and 1 for perfection."""
        chance = PARTIAL_FPR**2 / 2
        if self.pauc is None:
            return None
        return (1 + (self.pauc - chance) / (PARTIAL_FPR - chance)) / 2

    def as_dict(self) -> dict[str, Any]:
        return {**plain(vars(self)), "pauc_mcclish": self.pauc_mcclish}


@dataclass(frozen=True, kw_only=True)
class Result:
    """What `analyze` found. Nothing in it is NaN: `notes` says why a value is `None`.

    A lone AI model is the modality ``standalone``; each of several is ``standalone:NAME``.
    """

    metric: str
    method: str
    fixed: str | None
    scale: str
    threshold: float | None
    weighted: bool
    n_pos: int
    n_neg: int
    differences: list[Difference]
    means: dict[str, Estimate]
    #: The metric by modality, then reader. Under an AI: its figure on that reader's cases.
    per_reader: dict[str, dict[str, float]]
    readers: Deferred[list[ReaderSummary]] = Deferred()  # noqa: RUF009
    #: The F test and variance components behind the first difference (Obuchowski-Rockette only).
    overall: dict[str, float | None]
    components: dict[str, float]
    notes: Deferred[list[str]] = Deferred()  # noqa: RUF009
    margin: float | None = None
    reference: str | None = None
    lead: str | None = None

    @property
    def label(self) -> str:
        """The metric in words, such as "weighted AUC"."""
        return f"{'weighted ' if self.weighted else ''}{METRICS[self.metric].label}"

    @property
    def description(self) -> str:
        """The method in words."""
        weighting = "weighted" if self.weighted else "unweighted"
        return f"{_METHODS[self.method]}; {_DESIGNS[self.fixed]}; {weighting}"

    def as_dict(self) -> dict[str, Any]:
        """Plain types that survive strict JSON unchanged."""
        fields = plain({name: getattr(self, name) for name in vars(self)})
        fields["global"] = fields.pop("overall")
        return {"sentence": self.sentence(), "description": self.description, **fields}

    def sentence(self, difference: Difference | None = None) -> str:
        """The answer in one plain sentence: for the first difference, unless given another.

        Where that is one of several models' and none was chosen to lead, it sums them all up.
        """
        if difference is None and self.differences:
            difference = self.differences[0]
            if self._one_of_many(difference):
                return self._summary(difference.b)
        if difference is None:
            parts = [
                f"{self.figure(mean.estimate)} for {self._who(name)}"
                + (f" (95% CI {self.interval(mean)})" if mean.ci else "")
                for name, mean in self.means.items()
                if mean.estimate is not None
            ]
            if not parts:
                return f"The {self.label} cannot be estimated from these reads."
            return f"The {self.label} was {' and '.join(parts)}; no comparison was possible."
        figures = (
            f"The {self.label} was {self.figure(difference.a_estimate)} for "
            f"{self._who(difference.a)} and {self.figure(difference.b_estimate)} for "
            f"{self._who(difference.b)}, a difference of {self.figure(difference.estimate)}"
        )
        if difference.p is None:
            untested = "non-inferiority" if difference.noninferiority else "significance"
            return f"{figures}, which these reads cannot test for {untested}."
        figures += f" (95% CI {self.interval(difference)}, {self.p_clause(difference.p)})"
        if difference.noninferiority:
            return f"{figures}; {self._verdict(difference, difference.noninferiority)}."
        verdict = (
            "statistically significant" if difference.p < 0.05 else "not statistically significant"
        )
        return f"{figures}, which is {verdict}."

    def figure(self, value: float | None) -> str:
        """A value of the metric, rounded for display."""
        return "-" if value is None else f"{value:z.{4 if METRICS[self.metric].partial else 3}f}"

    def interval(self, estimate: Estimate) -> str:
        return " to ".join(map(self.figure, estimate.ci)) if estimate.ci else "-"

    @staticmethod
    def p_value(p: float | None) -> str:
        if p is None:
            return "-"
        return "< 0.0001" if p < 0.0001 else f"{p:.4f}"

    @classmethod
    def p_clause(cls, p: float | None) -> str:
        shown = cls.p_value(p)
        return f"p {shown}" if shown.startswith("<") else f"p = {shown}"

    def _one_of_many(self, first: Difference) -> bool:
        return (
            _is_model(first.a)
            and first.a not in (STANDALONE, f"{STANDALONE}:{self.lead}")
            and sum(map(_is_model, self.means)) > (2 if _is_model(first.b) else 1)
        )

    def _summary(self, side: str) -> str:
        """Of all the models against `side` or, where that is a model too, against each other."""
        among_models = _is_model(side)
        found = [one for one in self.differences if among_models or one.b == side]
        figures = {one.a: one.a_estimate for one in found}
        figures |= {one.b: one.b_estimate for one in found if among_models}
        low, high = (
            f"{self.figure(figures[name])} ({self._who(name)})"
            for name in (
                min(figures, key=figures.__getitem__),
                max(figures, key=figures.__getitem__),
            )
        )
        text = f"The {self.label} was from {low} to {high} for the {len(figures)} AI models"
        if not among_models:
            text += f" and {self.figure(found[0].b_estimate)} for {self._who(side)}"
        if all(one.p is None for one in found):
            return f"{text}; these reads cannot test the differences."
        text += "; after Holm's correction, "
        sure = [one.a_estimate > one.b_estimate for one in found if (one.p_holm or 1) < 0.05]
        if among_models:
            return f"{text}{len(sure)} of their {len(found)} pairs differed significantly."
        if tests := [one.noninferiority for one in found if one.noninferiority]:
            shown = sum((test.p_holm or 1) < ONE_SIDED for test in tests)
            return f"{text}{shown} of them showed non-inferiority at a margin of {self.margin:g}."
        higher, lower = sum(sure), len(sure) - sum(sure)
        return f"{text}{higher} of them scored significantly higher and {lower} lower."

    def _verdict(self, difference: Difference, test: NonInferiority) -> str:
        a, b = self._who(difference.a), self._who(difference.b)
        margin = f"margin of {test.margin:g} (one-sided {self.p_clause(test.p)})"
        return {
            "superior": f"{a} is non-inferior to {b} at a {margin}, and superior",
            "non-inferior": f"{a} is non-inferior to {b} at a {margin}",
            "inconclusive": f"{a} is not shown to be non-inferior to {b} at a {margin}",
            "inferior": f"{a} is inferior to {b} by more than the {margin}",
        }[test.verdict]

    def _who(self, modality: str) -> str:
        kind, _, model = modality.partition(":")
        if kind == STANDALONE:
            return "the AI" if model in ("", "AI") else model
        who = "the reader" if len(self.per_reader[modality]) == 1 else "the mean reader"
        arms = {reader.modality for reader in self.readers} - {STANDALONE}
        return who if len(arms) == 1 else f"{who} ({modality})"
