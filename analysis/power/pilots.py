"""What an analysis keeps, so that its study can later serve as a pilot without its reads."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from readerstudy import stats
from readerstudy.stats.gallas import GALLAS_METHODS

# For each result. Each costs one more analysis.
MAX_COMPARISONS = 30


def pilots(analysed: Iterable[tuple[stats.Reads, stats.Result]]) -> list[dict[str, Any]]:
    """For each comparison with readers in it: its `variability`, or else the `problem`."""
    return [one for pair in analysed for one in islice(_comparisons(*pair), MAX_COMPARISONS)]


def _comparisons(reads: stats.Reads, result: stats.Result) -> Iterator[dict[str, Any]]:
    measure = result.label + ("" if result.scale == "score" else f" on {result.scale}")
    for one in result.differences:
        if one.b.partition(":")[0] == stats.STANDALONE:
            continue
        variability = problem = None
        try:
            variability = stats.Variability.from_pilot(
                reads,
                compare=(one.a, one.b),
                metric=result.metric,
                method="unbiased" if result.method in GALLAS_METHODS else result.method,
                scale=result.scale,
                threshold=result.threshold,
                weighted=result.weighted,
            ).as_dict()
        except stats.StatsError as error:
            problem = str(error)
        yield {
            "key": f"{result.metric}/{result.scale}/{one.a}/{one.b}",
            "measure": measure.replace("birads_forced", "forced BI-RADS"),
            "a": one.a,
            "b": one.b,
            "estimate": one.estimate,
            "readers": len(result.per_reader[one.a].keys() & result.per_reader[one.b].keys()),
            "variability": variability,
            "problem": problem,
        }
