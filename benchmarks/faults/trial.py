"""One site's trial: the kills, the full disks, and then the checks. Django must be set up."""

import random
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from django.db.models import F, Sum

from benchmarks import readers_site
from benchmarks.faults import checks
from benchmarks.faults.disks import Disk
from benchmarks.faults.exams import Exams, declare_scorer, make_exams
from benchmarks.faults.findings import Findings
from benchmarks.faults.full_disk import MOST_READS, fill_and_free
from benchmarks.faults.kills import READS_PER_ROUND, Kills
from benchmarks.faults.people import Coordinator, Readers
from benchmarks.faults.scene import Scene
from benchmarks.processes import BenchmarkError
from benchmarks.readers import fill
from benchmarks.report import note
from benchmarks.stack import Deployment
from cases.models import Image, Import
from readerstudy.jobs.models import Job
from scoring.models import Score, ScoringRun
from studies.models import Revision

READERS = 6
WOMEN = 64
SCORER_SECONDS_PER_CASE = 0.1


def run_trial(
    site: Deployment, rounds: list[str], seed: int, disks: Mapping[str, Disk]
) -> Findings:
    chance = random.Random(seed)
    chance.shuffle(rounds)
    exams = make_exams(site.folder / "exams", WOMEN)
    declare_scorer(site.home, SCORER_SECONDS_PER_CASE)
    accounts = fill(site.env, READERS, READS_PER_ROUND * len(rounds) + MOST_READS + 10)
    coordinator = Coordinator(site, readers_site.coordinator_token(), exams)
    with closing(Readers(site, accounts)) as readers:
        scene = Scene(site, readers, coordinator, chance)
        kills, began = Kills(scene), time.monotonic()
        try:
            coordinator.start_import()
            scene.let_jobs_end()
            for number, victim in enumerate(rounds, 1):
                kills.round(victim)
                note(f"{time.monotonic() - began:5.0f} s: {victim}, {number} of {len(rounds)}")
            for name, disk in disks.items():
                outage = f"{type(site).__name__.lower()}, {name}'s disk full"
                fill_and_free(scene, outage, disk, name == "database" or len(disks) == 1)
                note(f"{time.monotonic() - began:5.0f} s: {outage}")
            readers.wait()
        except BenchmarkError as error:
            scene.findings.faults.append(f"The trial broke off. {error}")
            return scene.findings
    scene.let_jobs_end()
    note(f"{time.monotonic() - began:5.0f} s: checking")
    _check(scene, exams)
    _count(scene, kills)
    return scene.findings


def _check(scene: Scene, exams: Exams) -> None:
    site, ledger, faults = scene.site, scene.readers.ledger, scene.findings.faults
    faults += ledger.differences(readers_site.stored(sorted({token for token, _ in ledger.sent})))
    faults += checks.bare_errors(ledger.errors)
    faults += checks.job_faults(scene.coordinator.started)
    faults += checks.import_faults(Import.objects.filter(job__user__isnull=False), exams.pixels)
    faults += checks.score_faults(exams.pixels)
    faults += checks.leftovers(site.home / "files", site.home / "uploads", Path(site.env["TMPDIR"]))
    for service in site.services:
        if errors := site.log(service).count("Internal Server Error"):
            faults.append(f"{service} answered {errors} requests with a bare 500.")
    for victim, seen in scene.findings.kills.items():
        for work in ("reads in flight", "import running", "scoring running"):
            if seen["rounds"] >= 5 and seen[work] < seen["rounds"] / 2:
                faults.append(
                    f"Too few kills of {victim} prove anything: {seen[work]} with {work}."
                )
    verified = site.run("verify", check=False)
    if verified.returncode:
        faults.append(f"verify failed: {verified.stdout}{verified.stderr}")


def _count(scene: Scene, kills: Kills) -> None:
    ledger, imports = scene.readers.ledger, Import.objects.filter(job__user__isnull=False)
    places = ("sitting__enrolment__token", "read__assignment__position")
    unheard = sum(
        (token, position) in kills.cut_off and stored < kills.cut_off[token, position]
        for token, position, stored in Revision.objects.values_list(*places, "submitted_at")
    )
    again = Job.objects.aggregate(again=Sum(F("attempt") - 1, default=0))["again"]
    scene.findings.counts.update(
        {
            "reads acknowledged": len(ledger.acknowledged),
            "of those, stored before a kill and acknowledged after it": unheard,
            "readers' requests that failed and were repeated": len(ledger.errors),
            "imports": imports.count(),
            "images": Image.objects.filter(exam__patient__collection__imports__in=imports).count(),
            "scoring runs": ScoringRun.objects.count(),
            "scores": Score.objects.count(),
            "times that the sweep restarted a job": again,
        }
    )
