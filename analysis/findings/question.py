"""One question put to a study's table of reads, and its answer as a line of a forest plot."""

from dataclasses import dataclass
from typing import Any, Self

from analysis.reads import StudyReads, is_aided, plan_of
from analysis.sealed import SealedStudy
from readerstudy import stats
from studies.plan import ENDPOINTS, Plan
from studies.scheduling import AIDED, UNAIDED

Plain = dict[str, Any]


@dataclass(frozen=True)
class Question:
    plan: Plan
    # The first side less the second.
    sides: tuple[str, str]
    method: str = "jackknife"
    fixed: str | None = None

    @classmethod
    def planned(cls, study: SealedStudy) -> Self:
        return cls(plan_of(study), (AIDED if is_aided(study) else stats.STANDALONE, UNAIDED))

    def options(self, endpoint: str = "") -> Plain:
        """For `stats.analyze`. The margin belongs to the primary endpoint alone."""
        _, metric, scale = ENDPOINTS[endpoint or self.plan.primary]
        margin = self.plan.margin if endpoint in ("", self.plan.primary) else None
        how = {"weighted": self.plan.weighted, "method": self.method, "fixed": self.fixed}
        return {"metric": metric, "scale": scale, "margin": margin, **how}

    def reads(self, table: StudyReads, endpoint: str = "") -> stats.Reads:
        if not table.rows:
            raise stats.StatsError("there are no reads to analyse.")
        binary = stats.METRICS[self.options(endpoint)["metric"]].binary
        return table.decisions if binary else table.reads

    def ask(self, table: StudyReads, endpoint: str = "") -> stats.Result:
        return stats.analyze(self.reads(table, endpoint), **self.options(endpoint))

    def attempt(self, table: StudyReads, endpoint: str = "") -> stats.Result | None:
        """None where these reads cannot give the endpoint at all, as with no marks."""
        try:
            return self.ask(table, endpoint)
        except stats.StatsError:
            return None

    def difference(self, result: stats.Result | None) -> stats.Difference | None:
        found = result.differences if result else ()
        return next((one for one in found if (one.a, one.b) == self.sides), None)

    def line(self, label: str, result: stats.Result | None) -> Plain:
        """`mean`, of the second side, stands in where nothing is compared."""
        difference, mean = self.difference(result), result and result.means.get(self.sides[1])
        return {
            "label": label,
            "n_pos": result.n_pos if result else 0,
            "n_neg": result.n_neg if result else 0,
            "difference": difference and difference.as_dict(),
            "mean": mean and mean.as_dict(),
        }


def with_holm(lines: list[Plain]) -> list[Plain]:
    """The lines, with `p_holm` adjusted across all of them."""
    tested = [line["difference"] for line in lines if line["difference"]]
    for one, p in zip(tested, stats.holm([one["p"] for one in tested]), strict=True):
        one["p_holm"] = p
    families = [one["noninferiority"] for one in tested if one["noninferiority"]]
    for one, p in zip(families, stats.holm([one["p"] for one in families]), strict=True):
        one["p_holm"] = p
    return lines
