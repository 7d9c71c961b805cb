"""The faults benchmark's checks pass on sound work, and each can fail."""

import pytest
from django.db.models import QuerySet

from benchmarks.faults import checks
from benchmarks.faults.exams import SCORERS, declare_scorer, make_exams
from cases import store
from cases.importing.actions import start_import
from cases.models import Image, Import, Link, Outcome
from readerstudy.jobs import pool
from readerstudy.jobs.models import Job
from scoring.actions import score_collection
from scoring.models import Score
from tests import cast
from tests.cases.importing import Threads
from tests.tampering import drop_triggers


@pytest.fixture
def faults(collection, cora, tmp_path, settings, monkeypatch):
    monkeypatch.setattr(pool, "Children", Threads)
    settings.HOME = tmp_path
    exams = make_exams(tmp_path / "exams", 2)
    declare_scorer(tmp_path, 0)
    run = start_import(
        collection=collection, sources=[exams.archive], tables=[exams.table], by=cora
    )
    jobs = [cast.finish(run.job).pk]
    scoring = score_collection(collection=collection, scorer=SCORERS[0], by=cora)
    jobs.append(cast.finish(scoring.job).pk)
    files = settings.STORAGES["default"]["OPTIONS"]["location"]
    return lambda *more_jobs: [
        *checks.job_faults([*jobs, *more_jobs]),
        *checks.import_faults(Import.objects.all(), exams.pixels),
        *checks.score_faults(exams.pixels),
        *checks.leftovers(files, tmp_path / "uploads"),
    ]


def test_each_kind_of_harm_is_found(faults):
    assert faults() == []
    assert faults(99999) == ["Job 99999 was acknowledged, and is lost."]
    drop_triggers()
    image, score = Image.objects.first(), Score.objects.first()
    report = Link.objects.filter(kind=Link.Kind.FILE)
    harms = {
        "is failed": lambda: Job.objects.update(state="failed"),
        "1 cases lack their score; 1 are wrong": lambda: (
            QuerySet(Score).filter(pk=score.pk).update(score=score.score / 2)
        ),
        "1 files were left in images": lambda: store.save("0" * 64, b"uncited"),
        "lacks a view or its outcome": lambda: Outcome.objects.update(value="benign"),
        "report does not have each file once": lambda: report.update(fate=Link.Fate.REFUSED),
        "images are not the 8 files": lambda: store.save(image.sha256, b"half"),
    }
    for words, harm in harms.items():
        assert words not in " ".join(faults())
        harm()
        assert words in " ".join(faults())


def test_a_reader_may_meet_an_absent_site_but_no_bare_error():
    fine = ["/a/: ConnectionResetError()", "/a/: 502 b'<html>'", """/a/: 503 b'{"detail": "A."}'"""]
    bare = ["/a/: 500 b'<html>'", "/a/: 503 b'<html>'", "/a/: 400 b''", "/a/: 302 b''"]
    assert list(checks.bare_errors(fine + bare)) == [f"A reader got {error}" for error in bare]
