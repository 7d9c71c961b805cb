"""One site of the benchmark of imported results."""

import random
import time

from django.db import connection, transaction

from benchmarks import shelves
from benchmarks.processes import BenchmarkError
from cases.actions import create_collection
from cases.importing.codes import header_key
from cases.models import Link
from readerstudy.accounts.actors import SYSTEM
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job
from readerstudy.tables import write_csv
from scoring.imported import actions
from scoring.imported.options import Label, Reading
from scoring.models import ResultImport

JOINS = {
    "accession, side and view": ("accession", "side", "view"),
    "file name": ("file",),
    "SOP Instance UID": ("sop_uid",),
}


class VendorSite:
    def __init__(self, exams: int) -> None:
        self.exams, self.figures = exams, dict[str, tuple[float, float]]()
        self.collection = create_collection(name="Simulated", synthetic=True, by=SYSTEM)
        shelves.fill(self.collection, exams)
        keys = [
            (
                header_key(self.collection, "accession", f"n{exam}"),
                header_key(self.collection, "uid", f"1.2.826.{image}"),
                image,
            )
            for image, exam in Link.objects.values_list("image", "image__exam")
        ]
        with transaction.atomic(), connection.cursor() as cursor:
            update = "UPDATE cases_image SET accession_key = %s, uid_key = %s WHERE id = %s"
            cursor.executemany(update, keys)
            cursor.execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")

    def _table(self, columns: tuple[str, ...]) -> bytes:
        chance, rows = random.Random(1), []
        facts = Link.objects.values_list(
            "image", "image__exam", "name", "image__side", "image__view"
        )
        for image, exam, name, side, view in facts.iterator():
            names = {"accession": f"N{exam}", "sop_uid": f"1.2.826.{image}", "file": name}
            names |= {"side": side, "view": view}
            box = [chance.randint(20, 900) if image % 10 == 0 else None for _ in range(4)]
            rows.append([*(names[column] for column in columns), round(chance.random(), 6), *box])
        chance.shuffle(rows)
        return write_csv([*columns, "score", "x", "y", "width", "height"], rows).encode()

    def _time(self, step: str, job: Job | None, batch: ResultImport) -> None:
        assert job
        began, used = time.perf_counter(), time.process_time()
        run_job(job.pk)
        self.figures[step] = time.perf_counter() - began, time.process_time() - used
        job.refresh_from_db()
        batch.refresh_from_db()
        if job.error or not batch.summary or batch.summary["scored"] != self.exams:
            raise BenchmarkError(f"{step}: {job.error or batch.problem or batch.summary}")

    def measure(self) -> dict[str, tuple[float, float]]:
        """By step: its seconds, and its CPU seconds."""
        with run_by_caller():
            for join, columns in JOINS.items():
                batch = actions.open_results(collection=self.collection, by=SYSTEM)
                data = self._table(columns)
                actions.add_upload(
                    batch=batch, name="t.csv", size=len(data), pieces=[data], by=SYSTEM
                )
                actions.preview_results(batch=batch, reading=Reading(), by=SYSTEM)
                self._time(f"Preview, by {join}", batch.job, batch)
            assert batch.summary
            label = Label(f"Vendor {batch.pk}", "Vendor", "1")
            actions.confirm_results(
                batch=batch, seen=batch.summary["sha256"], label=label, by=SYSTEM
            )
            self._time("Storing", batch.job, batch)
            assert batch.run
            self._time("The run over the collection", batch.run.job, batch)
        return self.figures
