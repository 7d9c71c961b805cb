"""What the stack's site holds. It runs in a process of its own, on that site's database."""

from analysis.actions import start_export
from cases.actions import create_collection
from readerstudy.jobs.delivery import run_by_caller
from tests import cast


def build():
    """A locked study with an archive, and an open one. Returns the addresses that tests need."""
    with run_by_caller():
        cora, rita = cast.person("cora", "coordinator", "administrator"), cast.person("rita")
        collection = create_collection(name="Trial", by=cora)
        for outcome in ["normal", "cancer"] * 2:
            woman = cast.add_woman(collection)
            cast.add_exam(woman, outcome, views=cast.FOUR_VIEWS[:1], files=True)
        study = cast.opened_study(collection, cora, [rita])
        done = cast.opened_study(collection, cora, [ravi := cast.person("ravi")], "Done")
        cast.read_all(done, ravi)
        cast.lock(done, cora)
        cast.finish(start_export(study=done, by=cora))
    export = done.exports.get()
    return {
        "reading": f"/api/v1/reading/{study.enrolments.get().token}/",
        "archive": f"/api/v1/studies/done/exports/{export.pk}/archive.zip",
        "sha256": export.sha256,
    }
