import pytest

from analysis.clinical.actions import start_comparison
from scoring.points.actions import fix_point
from tests import cast, clinic


@pytest.fixture
def fix(collection, cora):
    known = {"collection": collection, "scorer": clinic.SCORER, "basis": "A manual", "by": cora}
    return lambda threshold, **more: fix_point(threshold=threshold, **known | more)


@pytest.fixture
def compare(collection, cora):
    """Ask for a comparison and run its job; gives the stored result."""

    def compared(run, **options):
        comparison = start_comparison(
            collection=collection, run=run, **{"seed": 1} | options, by=cora
        )
        cast.finish(comparison.job)
        return comparison.answer

    return compared
