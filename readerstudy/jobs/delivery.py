"""Hands a job's id to Celery."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction
from kombu.exceptions import OperationalError

from readerstudy.celery import app
from readerstudy.jobs import sharing
from readerstudy.jobs.kinds import kind_named
from readerstudy.jobs.models import Job
from readerstudy.jobs.runner import run_job

logger = logging.getLogger(__name__)
_caller_runs: ContextVar[bool] = ContextVar("caller_runs", default=False)


@app.task(name="readerstudy.run_job")
def run_delivered(job_id: int) -> None:
    try:
        job = Job.objects.filter(pk=job_id).first()
        if job and ((kind := kind_named(job.kind)).shared or kind.lengthy):
            sharing.take(job)
        else:
            run_job(job_id, patient=True)
    finally:
        connection.close()


def deliver(job: Job) -> None:
    """Send the id once the transaction commits."""
    if not _caller_runs.get():
        transaction.on_commit(lambda: send(job))


def send(job: Job) -> None:
    try:
        run_delivered.apply_async((job.pk,), queue=kind_named(job.kind).queue, retry=False)
    except OperationalError:
        logger.warning("The broker is unreachable. The sweep will deliver job %s.", job.pk)


@contextmanager
def run_by_caller() -> Iterator[None]:
    """Keep jobs started in this thread from the workers: a command runs its own."""
    token = _caller_runs.set(True)
    try:
        yield
    finally:
        _caller_runs.reset(token)
