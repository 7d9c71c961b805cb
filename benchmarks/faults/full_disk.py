"""A disk fills up under readers, an upload and jobs, and is freed again."""

import time

from django.db import connection
from django.utils import timezone

from benchmarks.faults.disks import Disk
from benchmarks.faults.scene import IMPORT, Scene, words_of
from readerstudy.jobs.models import Job

# More than fit in the space that a database has already taken for its log and its pages.
MOST_READS = 60
LISTEN_SECONDS = 120


def fill_and_free(scene: Scene, outage: str, disk: Disk, holds_database: bool) -> None:
    site, readers, coordinator = scene.site, scene.readers, scene.coordinator
    readers.wait()
    cookie, upload = scene.sign_in(), coordinator.open_import()
    jobs: list[Job] = []
    while not jobs:
        scene.get_busy(0.1)
        jobs = scene.running(IMPORT)
    connection.close()
    errors, before = len(readers.ledger.errors), len(readers.ledger.acknowledged)
    disk.fill()
    readers.read(MOST_READS if holds_database else 2)

    deadline, page = time.monotonic() + LISTEN_SECONDS, ""
    while time.monotonic() < deadline:
        disk.keep_full()
        if "disk" not in page:
            page = words_of(coordinator.page(f"/jobs/{jobs[0].pk}/", cookie))
        if "disk" in page and (scene.told_to_readers(errors) or readers.are_done):
            break
        time.sleep(0.3)
    readers.enough.set()
    told = [f"503: {words}" for words in scene.told_to_readers(errors)]
    if holds_database or told:
        for words in told or ["nothing"]:
            scene.hear(outage, "a reader", words, "disk")
    else:
        reads = len(readers.ledger.acknowledged) - before
        scene.hear(outage, "a reader", f"nothing: {reads} reads are stored", "stored")
    disk.keep_full()
    status, answer = coordinator.upload(upload)
    # Its few rows may still fit, if the files are on another disk.
    if status != 200 or disk.folder == site.home:
        scene.hear(outage, "an uploader", words_of((status, answer)), "disk")
    scene.hear(outage, "the import's page", page, "disk")

    disk.free()
    scene.upset_at = timezone.now()
    for service in site.services:
        # PostgreSQL stops when it cannot write its log, and Compose starts it again.
        if service != "database" and not site.pids(service):
            scene.findings.faults.append(f"{outage}: {service} ended.")
        site.launch(service)
    readers.wait()
    coordinator.start_import(upload)
