"""A site at work: what kills and full disks both act on. Django must be set up for it."""

import html
import json
import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.db import Error, connection
from django.test import Client
from django.utils import timezone

from benchmarks.faults.exams import SCORERS
from benchmarks.faults.findings import Findings
from benchmarks.faults.people import PATIENCE_SECONDS, Coordinator, Readers
from benchmarks.processes import BenchmarkError
from benchmarks.stack import Deployment
from readerstudy.accounts.models import User
from readerstudy.jobs.models import Job
from scoring.models import ScoringRun
from scoring.models.runs import JOB

IMPORT, SCORING = "import", JOB


def wait_for(what: str, holds: Callable[[], object], pause: float = 0.1) -> None:
    """The database may be away meanwhile."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            if holds():
                return
        except Error:
            connection.close()
        time.sleep(pause)
    raise BenchmarkError(f"Waited {PATIENCE_SECONDS} s in vain for {what}.")


@dataclass
class Scene:
    site: Deployment
    readers: Readers
    coordinator: Coordinator
    chance: random.Random
    findings: Findings = field(default_factory=Findings)
    # A job that has given no heartbeat since then may have lost its worker.
    upset_at: datetime = field(default_factory=timezone.now)

    def running(self, kind: str) -> list[Job]:
        """Those that a living worker is at."""
        alive = Job.objects.filter(state=Job.State.RUNNING, outage="", heartbeat__gt=self.upset_at)
        return list(alive.filter(kind=kind))

    def start_scoring(self) -> int:
        active = Job.objects.filter(kind=SCORING, state__in=Job.ACTIVE).values("subject_id")
        taken = set(ScoringRun.objects.filter(pk__in=active).values_list("scorer", flat=True))
        if not (free := [name for name in SCORERS if name not in taken]):
            raise BenchmarkError(f"{len(taken)} scoring runs are stuck.")
        return self.coordinator.start_scoring(free[0])

    def get_busy(self, share: float) -> None:
        """Wait until a run is scoring and an import has done this share of its images.

        At 0 or below, it need only have begun. Jobs that wait for the sweep are left to it.
        """
        starts: dict[str, Callable[[], int]] = {
            IMPORT: self.coordinator.start_import,
            SCORING: self.start_scoring,
        }
        ours: dict[str, int] = {}
        reached = False

        def is_busy() -> bool:
            nonlocal reached
            running = {kind: self.running(kind) for kind in starts}
            for kind, start in starts.items():
                coming = Job.objects.filter(pk=ours.get(kind, 0), state__in=Job.ACTIVE)
                if not running[kind] and not coming.exists():
                    # One that ended between two looks must not be tried for again and again.
                    reached |= kind == IMPORT and kind in ours
                    ours[kind] = start()
            reached |= any(_share_done(job) >= share for job in running[IMPORT])
            return reached and all(running.values())

        wait_for("an import and a scoring run", is_busy)

    def let_jobs_end(self) -> None:
        """One that never does is found by the checks."""
        with suppress(BenchmarkError):
            wait_for("the jobs", lambda: not Job.objects.filter(state__in=Job.ACTIVE).exists(), 0.5)

    def sign_in(self) -> str:
        """A cookie for the coordinator, who has only a token."""
        client, user = Client(), User.objects.get(username="cora")
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        return f"sessionid={client.cookies['sessionid'].value}"

    def told_to_readers(self, since: int) -> list[str]:
        """The causes that they were given, from this place in the ledger's errors on."""
        found = (
            re.search(r': 503 b.*"detail": "(.*?)"', one)
            for one in self.readers.ledger.errors[since:]
        )
        return list(dict.fromkeys(one[1].replace("\\'", "'") for one in found if one))

    def hear(self, outage: str, who: str, words: str, cause: str) -> None:
        """Note what someone was told, which must name the cause."""
        self.findings.told.append((outage, who, words))
        if cause not in words:
            self.findings.faults.append(f"{outage}: {who} is told {words!r}")


def words_of(answer: tuple[int, str]) -> str:
    """The status, and the message of an error, a notice or a job's meter."""
    status, body = answer
    if body.startswith("{"):
        return f"{status}: {json.loads(body).get('detail', body)}"
    text = re.search(r"(?:</h1>\s*<p>|</progress>\s*<span>)(.*?)</", body, re.DOTALL)
    return f"{status}: {html.unescape(text[1]) if text else body[:100]}"


def _share_done(job: Job) -> float:
    return job.done / job.total if job.stage == "reading images" and job.total else 0
