import pytest
from django.db import connection

from benchmarks.pages import goals
from benchmarks.pages.figures import Figure, Size
from benchmarks.pages.sites import TINY, Run
from benchmarks.report import Report
from readerstudy.cli import COMMANDS
from tests.routes import routes


@pytest.mark.skipif(connection.vendor != "sqlite", reason="it makes a site of its own")
def test_every_route_job_and_command_is_timed_or_excused(tmp_path):
    """For a new one that fails here, see `writes`, `commands` and `goals` in benchmarks/pages."""
    figures = Run(rounds=0).measure(TINY, tmp_path / "site")
    timed = {step.partition(",")[0] for step in figures}
    assert timed.isdisjoint(goals.UNTIMED)
    named = {step.split()[-1] for step in timed | goals.UNTIMED.keys() if ":" in step}
    assert named == {name for name, _ in routes()}
    assert {f"command {name}" for name in COMMANDS} <= timed | goals.UNTIMED.keys()
    assert timed >= goals.THROUGH_ALL


@pytest.mark.parametrize(
    ("step", "large", "missed"),
    [
        ("GET cases:exams", Figure(9, 2, 5), ""),
        ("GET cases:exams", Figure(1, 2.1, 5), "GET cases:exams"),
        ("GET cases:exams", Figure(1, 1, 6), "GET cases:exams, queries"),
        ("GET scoring:scores_csv", Figure(1, 10, 5), ""),
        ("job export", Figure(1, 10, 50, 1000), ""),
        ("job export", Figure(1, 14, 5, 100), "job export"),
        ("job export", Figure(1, 1, 5, 1001), "job export, memory"),
    ],
)
def test_a_step_may_grow_only_as_its_work_does(step, large, missed):
    report, sizes = Report(), (Size(100, 2, 10), Size(1000, 4, 50))
    goals.judge(report, sizes, {step: Figure(1, 1, 5, 100)}, {step: large})
    assert "".join(miss.rpartition(": ")[0] for miss in report.missed) == missed
