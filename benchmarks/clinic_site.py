"""One site of the clinical benchmark, and what is timed on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.test import Client

from analysis.clinical.actions import start_comparison
from benchmarks.processes import BenchmarkError
from cases.actions import create_collection
from cases.truth.actions import make_cohort
from cases.truth.cohorts import CohortDesign
from readerstudy.accounts.actors import SYSTEM
from readerstudy.accounts.invitations import accept_invitation, invite
from readerstudy.accounts.models import Role
from readerstudy.jobs.delivery import run_by_caller
from readerstudy.jobs.runner import run_job
from scoring.points.actions import choose_point
from tests.clinic import fill_clinic


class ClinicSite:
    """A simulated double-reading clinic, whose validation split is half as large as its test."""

    def __init__(self, exams: int) -> None:
        roles = [Role.COORDINATOR]
        _, token = invite(username="c", name="C", identity_check="-", roles=roles, by=SYSTEM)
        self.user = accept_invitation(token=token, password="quiet lantern orchard")
        self.collection = create_collection(name="Simulated", synthetic=True, by=self.user)
        clinic: dict[str, Any] = {"prevalence": 0.016, "readers": 50, "repeats": 0.1}
        self.run = fill_clinic(
            self.collection, self.user, validation=exams // 2, test=exams, derived=True, **clinic
        )
        design = CohortDesign("test", typed={"benign": 0.64, "normal": 1.24})
        self.cohort = make_cohort(
            collection=self.collection, name="Weighted", design=design, seed="1", by=self.user
        )
        self.seconds: dict[str, float] = {}

    def time_all(self) -> dict[str, float]:
        known: dict[str, Any] = {"collection": self.collection, "run": self.run, "by": self.user}
        for role in ("first", "second", "consensus"):
            with self._timing("Choose a point"):
                choose_point(**known, benchmark=role)
        choose_point(**known, aim="rule_out_npv", target=0.9995)
        asked: dict[str, dict[str, Any]] = {
            "The job, on a weighted cohort": {"cohort": self.cohort},
            "The job, with two windows": {"windows": [27, 12]},
            "The job": {},
        }
        for work, options in asked.items():
            with run_by_caller(), self._timing("Ask for a comparison"):
                comparison = start_comparison(**known, **options, seed=1)
            with self._timing(work):
                run_job(comparison.job.pk)
        client = Client(SERVER_NAME="127.0.0.1")
        client.force_login(self.user, backend="django.contrib.auth.backends.ModelBackend")
        files = {"The page": "", "SVG": "roc.svg", "PNG": "roc.png", "The inputs": "inputs.csv"}
        # The first round compiles templates and loads the plotting library.
        for work, file in [*files.items()] * 2:
            with self._timing(work):
                if client.get(comparison.get_absolute_url() + file).status_code != 200:
                    raise BenchmarkError(f"{work} failed. {comparison.job.error}")
        return self.seconds

    @contextmanager
    def _timing(self, work: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self.seconds[work] = time.process_time() - began
