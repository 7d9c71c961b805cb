"""Runs a job for a command, showing its progress."""

import threading
import time

from django.db import connection
from django.utils import timezone
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import SILENCE, Claim
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_claim, run_job


def harmless(text: str, keep: str = "") -> str:
    """A file's name, a cell or a scorer's log must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter in keep else "?" for letter in text)


def progress_bar() -> Progress:
    """On standard error, so that standard output stays fit for a pipe."""
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    return Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True))


def run_in_terminal(job: Job, title: str, *, work: bool = True) -> None:
    """Run the job in this process, or without `work` only watch it.

    Raises RefusedError unless it succeeds.
    """
    ended = threading.Event()
    with progress_bar() as bar:
        task = bar.add_task(title, total=None)

        def watch() -> None:
            while not ended.wait(0.25):
                now = Job.objects.get(pk=job.pk)
                description = f"{title}: {now.stage}" if now.stage else title
                description += f", {now.time_left}" if now.time_left else ""
                bar.update(
                    task, description=description, completed=now.done, total=now.total or None
                )
            connection.close()

        watcher = threading.Thread(target=watch, daemon=True)
        if bar.console.is_terminal:
            watcher.start()
        try:
            # The loop goes round only if a worker took the job over.
            while _run(job, work).is_active:
                time.sleep(0.5)
        finally:
            ended.set()
        if watcher.is_alive():
            watcher.join()
        if job.state != Job.State.DONE:
            raise RefusedError(job.error or f"The {job.kind} was cancelled.")
        bar.update(task, description=title, completed=1, total=1)


def _run(job: Job, work: bool) -> Job:
    if work:
        run_job(job.pk)
    job.refresh_from_db()
    if work and job.state == Job.State.RUNNING and kind_named(job.kind).shared:
        # Behind a silent job there is nobody, so it is this command's to finish or to fail.
        others = timezone.now() - job.heartbeat < SILENCE
        run_claim(Claim(job, joined=others), alone=True)
        job.refresh_from_db()
    return job
