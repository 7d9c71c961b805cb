"""What was chosen for a comparison by someone who could already know how it would come out."""

from collections.abc import Callable, Iterable
from datetime import datetime
from operator import attrgetter

from django.db.models import Q

from analysis.models import Analysis, Comparison, ComparisonResult
from analysis.models.clinical import JOB
from analysis.rounding import listed
from readerstudy.jobs.models import Job
from scoring.models import OperatingPoint

_CHOICES: dict[str, Callable[[Comparison], object]] = {
    "cohort": attrgetter("split", "cohort_id"),
    "operating points": attrgetter("points"),
    "primary window": lambda comparison: comparison.windows[0],
    "margin": attrgetter("margin"),
}


def departures(comparison: Comparison, points: Iterable[OperatingPoint]) -> list[str]:
    """Why the result is exploratory; empty if it is not."""
    found = []
    if _seen_before(comparison, max(point.made_at for point in points)):
        found.append(
            "Exploratory: an operating point was set after results of this model on this "
            "collection had been seen."
        )
    first = _first_asked(comparison)
    if changed := [name for name, of in _CHOICES.items() if of(first) != of(comparison)]:
        found.append(
            f"Exploratory: it differs in its {listed(changed)} from comparison {first.pk}, the "
            "first of this model on these cases."
        )
    return found


def _seen_before(comparison: Comparison, time: datetime) -> bool:
    """A reader study counts too: its results give the model's best thresholds on its women."""
    collection, model = comparison.collection_id, comparison.run.identity["sha256"]
    compared = ComparisonResult.objects.filter(
        comparison__collection=collection, comparison__run__identity__sha256=model
    )
    studied = Analysis.objects.filter(
        study__collection=collection, study__scope__scoring_runs__identity__sha256=model
    )
    return any(results.filter(made_at__lt=time).exists() for results in (compared, studied))


def _first_asked(comparison: Comparison) -> Comparison:
    """The first question is the plan. One that stopped, or was of another split, showed nothing."""
    collection = comparison.collection
    waiting = collection.scope.jobs.filter(kind=JOB, state__in=Job.ACTIVE).values("subject_id")
    asked = collection.comparisons.filter(
        Q(pk__in=waiting) | Q(pk__in=ComparisonResult.objects.values("comparison")),
        Q(split__in=("", comparison.split)) if comparison.split else Q(),
        run__identity__sha256=comparison.run.identity["sha256"],
    )
    return asked.order_by("pk").first() or comparison
