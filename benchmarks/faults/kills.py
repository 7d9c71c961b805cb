"""Rounds of SIGKILL, each while readers submit, an import runs and a run scores."""

import time
from contextlib import suppress
from datetime import datetime

import psutil
from django.db import connection
from django.utils import timezone

from benchmarks.faults.findings import KILL_COLUMNS
from benchmarks.faults.scene import IMPORT, SCORING, Scene, wait_for, words_of
from benchmarks.processes import is_alive
from benchmarks.readers import Place
from readerstudy.jobs.models import Job
from readerstudy.jobs.sweep import MAX_STALLS

READS_PER_ROUND = 4
ORPHAN_SECONDS = 30
# The readers' answers pass through these, and the jobs run in or on those.
IN_THE_READS_PATH = ("web", "database", "serve")
UNDER_THE_JOBS = ("worker", "database", "serve")
REPLACE_CHILDREN = ("web", "database")


class Kills:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        # Reads that were unacknowledged when a victim in their path died, with the time.
        self.cut_off: dict[Place, datetime] = {}
        self._has_listened = False

    def round(self, victim: str) -> None:
        scene, chance, readers = self.scene, self.scene.chance, self.scene.readers
        # All are drawn first, so that a seed gives the same rounds at any speed.
        share, reads = chance.uniform(-0.25, 0.7), chance.randint(1, 6)
        delay, down = chance.uniform(0, 0.05), chance.uniform(0, 1)
        only_one = chance.random() < 0.5 and victim != "redis"
        pick = chance.random()

        self._spare_a_job_near_its_limit()
        readers.wait()
        listens = victim == "database" and not only_one and not self._has_listened
        cookie = scene.sign_in() if listens else ""
        scene.get_busy(share)
        errors, goal = len(readers.ledger.errors), len(readers.ledger.acknowledged) + reads
        readers.read(READS_PER_ROUND)
        wait_for(
            "a read", lambda: len(readers.ledger.acknowledged) >= goal or readers.are_done, 0.005
        )
        time.sleep(delay)
        at_work = [bool(scene.running(kind)) for kind in (IMPORT, SCORING)]
        # Held open, it would spare SQLite its recovery.
        connection.close()
        facts = [True, only_one, bool(readers.in_flight()), *at_work]
        if not only_one:
            scene.site.kill(victim)
        elif victim in REPLACE_CHILDREN:
            self._kill_child(victim, pick)
        else:
            self._kill_parent(victim)

        scene.findings.kills[victim].update(dict(zip(KILL_COLUMNS, map(int, facts), strict=True)))
        if victim in UNDER_THE_JOBS:
            scene.upset_at = timezone.now()
        if victim in IN_THE_READS_PATH and not (only_one and victim in REPLACE_CHILDREN):
            self.cut_off |= dict.fromkeys(readers.in_flight(), timezone.now())
        if victim == "redis":
            scene.start_scoring()
            scene.findings.counts["jobs started while Redis was away"] += 1
        if listens:
            self._listen(errors, cookie)
        time.sleep(down)
        self._restart(victim)

    def _spare_a_job_near_its_limit(self) -> None:
        """By design, one that is killed five times without progress is given up."""
        near = Job.objects.filter(state__in=Job.ACTIVE, stalls__gte=MAX_STALLS - 2)
        looks = []

        def is_clear() -> bool:
            looks.append(near.exists())
            return not looks[-1]

        wait_for("a job to get on", is_clear)
        self.scene.findings.counts["rounds put off for a job's fourth try"] += looks[0]

    def _kill_child(self, victim: str, pick: float) -> None:
        first = psutil.Process(self.scene.site.pids(victim)[0])
        while True:
            children = first.children()
            with suppress(psutil.NoSuchProcess, IndexError):
                children[int(pick * len(children))].kill()
                return

    def _kill_parent(self, victim: str) -> None:
        """Its children should go by themselves."""
        first = psutil.Process(self.scene.site.pids(victim)[0])
        children = first.children(recursive=True)
        first.kill()
        deadline = time.monotonic() + ORPHAN_SECONDS
        while (left := list(filter(is_alive, [first, *children]))) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.scene.findings.counts["children of a killed parent"] += len(children)
        for orphan in left:
            with suppress(psutil.NoSuchProcess):
                self.scene.findings.faults.append(f"An orphan of {victim}: {orphan.cmdline()}")
                orphan.kill()

    def _listen(self, errors: int, cookie: str) -> None:
        scene, outage = self.scene, "database away"
        wait_for("a reader's try", lambda: scene.told_to_readers(errors) or scene.readers.are_done)
        for words in scene.told_to_readers(errors):
            scene.hear(outage, "a reader", f"503: {words}", "database")
        scene.hear(outage, "any page", words_of(scene.coordinator.page("/", cookie)), "database")
        self._has_listened = True

    def _restart(self, victim: str) -> None:
        site = self.scene.site
        for service in site.services:
            if service != victim and not site.pids(service):
                self.scene.findings.faults.append(
                    f"{service} ended, at or before a kill of {victim}."
                )
            site.launch(service)
        # The worker's health check would take longer than its start. The next round waits for it.
        if victim != "worker":
            site.start(victim)
