"""What the import tests share."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cases.importing.actions import start_import
from cases.importing.report import report_of
from cases.models import Exam, Link
from readerstudy.jobs import pool
from readerstudy.jobs.processes import Children
from readerstudy.jobs.runner import run_job
from tests.cast import CONSOLE, finish


class Threads(Children):
    def __init__(self):
        self.size, self._pool = 1, ThreadPoolExecutor(1)


@pytest.fixture
def no_processes(monkeypatch):
    """Starting processes takes longer than these tests' imports do."""
    monkeypatch.setattr(pool, "Children", Threads)


def begin(collection, source, *tables, by=CONSOLE, beside=None):
    """`tables` are CSV texts, which are saved beside the source."""
    sources = source if isinstance(source, list) else [source]
    folder = (beside or sources[0]).parent
    paths = [folder / f"table{number}.csv" for number in range(1, len(tables) + 1)]
    for path, text in zip(paths, tables, strict=True):
        path.write_text(text)
    return start_import(collection=collection, sources=sources, tables=paths, by=by)


def imported(collection, source, *tables, **options):
    run = begin(collection, source, *tables, **options)
    finish(run.job)
    run.refresh_from_db()
    return report_of(run)


def told(collection, beside, *tables):
    """The report of an import of tables alone."""
    return imported(collection, [], *tables, beside=beside)


def fault(collection, source, *tables, **options):
    """The table fault that stops an import before it stores anything."""
    before = list(Exam.objects.values_list("code", "outcome__value", "patient__split"))
    run = begin(collection, source, *tables, **options)
    run_job(run.job_id)
    run.job.refresh_from_db()
    assert run.job.state == "failed"
    assert list(Exam.objects.values_list("code", "outcome__value", "patient__split")) == before
    assert not run.links.filter(kind=Link.Kind.FILE).exists()
    return run.links.get(kind=Link.Kind.TABLE, fate=Link.Fate.REFUSED).reason


def exams(report):
    return sorted(
        (exam["patient"], exam["outcome"] or "", len(exam["images"])) for exam in report["exams"]
    )


def refusals(report):
    return {file["source"].rpartition("/")[2]: file["reason"] for file in report["refused"]}
