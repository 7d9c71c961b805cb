"""A run over a store that is damaged, or that its worker cannot see."""

import pytest
from django.core.files.storage import default_storage

from cases import store
from scoring.actions import score_collection
from tests import cast
from tests.scoring.runs.conftest import ended


@pytest.fixture
def exams(settings, tmp_path, collection):
    """In a store of their own."""
    default = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": default}
    return cast.fill(collection, normal=3, files=True)


def test_a_missing_or_altered_file_fails_only_its_case(collection, cora, exams, tmp_path):
    lost, altered, whole = exams
    default_storage.delete(store.name_of(lost.images.first().sha256))
    (tmp_path / "files" / store.name_of(altered.images.first().sha256)).write_bytes(b"cut")
    run = score_collection(collection=collection, scorer="Example detector", by=cora)
    assert ended(run.job).state == "done"
    assert {one.case: one.failure[:26] for one in run.scores.all()} == {
        lost.code: "A stored image is missing.",
        altered.code: "A stored image was altered",
        whole.code: "",
    }


def test_a_worker_without_the_store_stops_the_run_and_fails_no_case(
    collection, cora, exams, tmp_path
):
    (tmp_path / "files").rename(tmp_path / "unmounted")
    run = score_collection(collection=collection, scorer="Example detector", by=cora)
    assert "finds no stored image at all" in ended(run.job).error
    assert not run.scores.exists()
