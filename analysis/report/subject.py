"""A study's stored analysis, with what its report's sections ask of it again and again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.report import plain
from analysis.report.parts import Figure, Part
from analysis.rounding import Plain, digits_of, side_name
from readerstudy.stats import METRICS
from studies.plan import ENDPOINTS
from studies.scheduling import AIDED

EXPLORATORY = "Exploratory"


@dataclass(frozen=True)
class Subject:
    results: Plain
    curves: Sequence[Plain]
    caveats: Sequence[str]

    @property
    def aided(self) -> bool:
        return AIDED in self.results["comparison"]

    @property
    def primary(self) -> Plain | None:
        found: Plain | None = self.results["endpoints"].get(self.results["primary"])
        return found

    @property
    def secondary(self) -> list[Plain]:
        """The lines of those other endpoints that one of the compared sides has."""
        endpoints, sides = self.results["endpoints"], set(self.results["comparison"])
        lines = self.results["secondary"]
        return [line for line in lines if sides & endpoints[line["name"]]["means"].keys()]

    @property
    def sides(self) -> tuple[str, str]:
        first, second = self.results["comparison"]
        return self.name(first), self.name(second)

    @property
    def measure(self) -> str:
        """The primary endpoint, for the middle of a sentence."""
        _, metric, scale = ENDPOINTS[self.results["primary"]]
        weighted, forced = "weighted " * self.results["weighted"], scale != "score"
        return f"{weighted}{METRICS[metric].label}{' on forced BI-RADS' * forced}"

    def name(self, modality: str) -> str:
        return side_name(modality, several_arms=self.aided)

    def standing(self, planned: str) -> str:
        return EXPLORATORY if self.results["exploratory"] else planned

    def difference(self, result: Plain, sides: Sequence[str] = ()) -> Plain | None:
        """That of the planned comparison, unless other sides are given."""
        wanted = list(sides or self.results["comparison"])
        return next((one for one in result["differences"] if [one["a"], one["b"]] == wanted), None)

    def primary_line(self, label: str) -> list[Plain]:
        """The line that others are held against, if there is one."""
        if not (result := self.primary):
            return []
        line = {"label": label, "n_pos": result["n_pos"], "n_neg": result["n_neg"], "strong": True}
        mean = result["means"].get(self.results["comparison"][1])
        return [{**line, "difference": self.difference(result), "mean": mean}]

    def curves_of(self, endpoint: str) -> list[Figure]:
        """The figure of an endpoint that is a whole area, if it has curves."""
        if not (curves := [one for one in self.curves if one["endpoint"] == endpoint]):
            return []
        name = endpoint.replace("auc", "roc").replace("_", "-")
        return [
            plain.curves_figure(self.results["endpoints"][endpoint], curves, self.caveats, name)
        ]

    def forest(
        self,
        name: str,
        title: str,
        caption: str,
        lines: Sequence[Plain],
        *,
        head: str,
        caveat: str = "",
        **changes: Any,
    ) -> Iterator[Part]:
        """A forest plot of the primary endpoint, and its table. Nothing, if it would be empty."""
        means = (line["mean"]["estimate"] for line in lines if line.get("mean"))
        if all(mean is None for mean in means) and not any(x.get("difference") for x in lines):
            return
        digits = digits_of(ENDPOINTS[self.results["primary"]].metric)
        how = {"sides": self.sides, "margin": self.results["plan"]["margin"], "digits": digits}
        how |= changes
        # Where the whole analysis is exploratory, every figure says so already.
        caveats = [*self.caveats, *[caveat] * bool(caveat and not self.results["exploratory"])]
        yield from plain.forests(name, title, caption, lines, caveats, measure=self.measure, **how)
        yield plain.lines_table(title, lines, head=head, **how)
