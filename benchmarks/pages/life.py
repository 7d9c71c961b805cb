"""Builds a simulated site by taking it through its life, and times each large step once.

Only the exams and the reads are written in bulk. All else is asked of the API, and each job that
this starts is run and timed too.
"""

import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile

from analysis import store as archives
from benchmarks.pages import shelves, simulation
from benchmarks.pages.addresses import Addresses, require, send
from benchmarks.pages.figures import Figures, Size
from benchmarks.pages.meter import measure_apart
from benchmarks.processes import BenchmarkError
from cases.actions import approve_contexts, create_collection
from cases.importing.actions import add_table, open_import
from cases.models import Exam, Image
from readerstudy.accounts.grants import grant_role
from readerstudy.accounts.identity import Confirmation
from readerstudy.jobs.actions import cancel_job
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from scoring.imported import actions as results
from studies.actions.design import create_study, edit_draft
from studies.actions.follow_up import flag_case, raise_query
from studies.actions.readers import add_reader
from studies.actions.signing import unblind_study
from studies.queue import waiting
from tests import cast, dicoms
from tests.scoring.ensemble import trainings

SCORER = "Example detector"
TABLE = b"patient,outcome\nnobody,cancer"
# The last reader's last cases: one is read and queried, one is flagged, and the others are due.
LEFT = 4


def design(cases: int) -> dict[str, Any]:
    strata = [
        {"name": "No cancer", "outcomes": ["normal", "benign"], "share": 75},
        {"name": "Cancer", "outcomes": ["cancer"], "share": 25},
    ]
    return {"seed": "1", "design": {"strata": strata, "size": cases, "split": "test"}}


class Life:
    def __init__(self, name: str, size: Size, folder: Path) -> None:
        self.size, self.folder, self.figures = size, folder, Figures(folder)
        self.user = cast.person(f"{name}-lead", "administrator", "coordinator")
        self.at = Addresses(name)
        self.collection = create_collection(name=name, synthetic=True, by=self.user)

    def live(self) -> None:
        with run_by_caller():
            with cast.later(days=-30):
                self._fill_library()
                self._compare_with_the_clinic()
                self._open_study()
                self._read_first_round()
            self._read_second_round()
            self._conclude()
            self._leave_drafts()
            # Only now, for `verify` and `backup`: results find their exams by the images' hashes.
            measure_apart(partial(shelves.lend_file, Image.objects.all(), seed=11))

    def _ask(
        self,
        route: str,
        body: Any = None,
        what: str = "",
        jobs_within: Callable[[], AbstractContextManager[object]] = nullcontext,
        **given: object,
    ) -> None:
        """Time the request, and then each job that follows from it."""
        client, url = self.at.client(route), self.at.url(route, **given)
        step = f"{'GET' if body is None else 'POST'} {route}{what and f', {what}'}"
        expected = (
            (302,) if body is not None and not url.startswith("/api/") else (200, 201, 202, 204)
        )
        work = partial(send, client, url, body)
        self.figures.add(step, measure_apart(lambda: require(work(), url, *expected)))
        while job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
            with jobs_within():
                figure = measure_apart(partial(run_job, job.pk))
            job.refresh_from_db()
            if job.state != Job.State.DONE:
                raise BenchmarkError(f"The {job.kind} after {step} {job.state}. {job.error}")
            self.figures.add(f"job {job.kind}{what and f', {what}'}", figure)

    def _fill_library(self) -> None:
        collection = self.collection
        measure_apart(partial(shelves.fill, collection, self.size.exams))
        self._ask("api:splits", {"train": 10, "validation": 20, "test": 70, "seed": "1"})
        self._ask("api:imports", {})
        for number, (side, view) in enumerate(shelves.VIEWS):
            made = dicoms.make_dataset(side=side, view=view, seed=number, PatientID="first")
            upload = f"{number}.dcm", dicoms.to_bytes(made)
            self._ask("api:import_files", upload, pk=collection.imports.latest("pk").pk)
        self._ask("api:start_import", {}, "of one more exam")
        self._ask("api:mask_image", {"regions": [[1, 1, 9, 9]], "reason": "A name"})
        weights = {"benign": 0.64, "normal": 1.24}
        self._ask("api:cohorts", {"name": "Weighted", "split": "test", "weights": weights})

    def _compare_with_the_clinic(self) -> None:
        collection, file, what = self.collection, self.folder / "vendor.csv", "a vendor's results"
        measure_apart(lambda: file.write_bytes(shelves.vendor_results(collection)))
        self._ask("api:result_imports", {})
        self._ask("api:result_files", {"file": SimpleUploadedFile(file.name, file.read_bytes())})
        self._ask("api:result_preview", {})
        summary = collection.result_imports.get().summary
        assert summary
        label = {"seen": summary["sha256"], "vendor": self.at.name, "version": "1"}
        self._ask("api:result_confirm", label, what)
        run = {"run": collection.scope.scoring_runs.get().pk}
        for role in ("first", "second", "consensus"):
            self._ask("api:points", {**run, "benchmark": role, "aim": "sensitivity", "target": 0.8})
        self._ask("api:comparisons", run)
        cohort = collection.cohorts.get().pk
        self._ask("api:comparisons", {**run, "cohort": cohort}, "on a weighted cohort")

    def _open_study(self) -> None:
        at, by = self.at, self.user
        study = create_study(name=at.name, collection=self.collection, by=by)
        edit_draft(study=study, design="crossover", scorer=SCORER, threshold=0.5, by=by)
        self._ask("studies:sample", what="the first time", slug=at.name)
        self._ask("api:sample", design(self.size.cases), slug=at.name)
        sample = study.samples.get()
        drawn = Exam.objects.filter(code__in=sample.shown_codes).values("patient")
        shown = Image.objects.filter(exam__patient__in=drawn)
        measure_apart(partial(shelves.lend_file, shown, seed=10))
        texts = dict(sample.unapproved_contexts().values_list("pk", "context"))
        approve_contexts(collection=self.collection, texts=texts, by=by)
        for number in range(self.size.readers):
            add_reader(study=study, reader=cast.person(f"{at.name}-reader{number}"), by=by)
        grant_role(user=cast.person(f"{at.name}-monitor"), role="monitor", scope=study.scope, by=by)
        self._ask("api:open", {}, "", partial(simulation.scoring, study), slug=at.name)
        assert study.ai
        self._ask("api:release_ai", {"attachment": study.ai.pk})

    def _read_first_round(self) -> None:
        study = self.at.study
        for enrolment in study.enrolments.order_by("pk"):
            cast.agree(study, enrolment.reader)
            measure_apart(partial(simulation.read, enrolment))
        self._ask("viewer:reopen", {}, position=1)

    def _read_second_round(self) -> None:
        study, last = self.at.study, self.at.enrolment
        for enrolment in study.enrolments.order_by("pk"):
            measure_apart(partial(simulation.read, enrolment, LEFT * (enrolment == last)))
        sitting = cast.sit(study, last.reader)
        read = cast.submit(sitting, waiting(last)[0].position).read
        raise_query(read=read, text="Sure?", by=self.user)
        position = waiting(last)[0].position
        flag_case(sitting=sitting, position=position, reason="Blurred", by=last.reader)

    def _conclude(self) -> None:
        study, by = self.at.study, self.user
        unblind_study(study=study, reason="A look", confirmation=Confirmation(by), by=by)
        self._ask("api:analyses", {})
        self._ask("api:explorations", {})
        self._ask("api:exports", {})
        export = study.exports.get()
        with archives.open_checked(export.sha256) as file, zipfile.ZipFile(file) as zipped:
            reads = Path(zipped.extract("reads.csv", self.folder))
        self._ask("api:tables", {"file": SimpleUploadedFile(reads.name, reads.read_bytes())})

    def _leave_drafts(self) -> None:
        """For the routes that need something unfinished."""
        collection, by = self.collection, self.user
        self._ask("api:clone", {"name": self.at.draft_slug})
        self._ask("api:sample", design(self.size.cases), "beside another study")
        self._ask("api:training_set", {"counts": {"normal": 2}, "split": "train"})
        add_table(run=open_import(collection=collection, by=by), name="t.csv", data=TABLE, by=by)
        batch = results.open_results(collection=collection, by=by)
        results.add_upload(batch=batch, name="t.csv", size=len(TABLE), pieces=[TABLE], by=by)
        cancel_job(job=trainings.on_record(collection, by, self.at.name).job, by=by)
        cast.token_of(by)
        cast.person(f"{self.at.name}-spare")
