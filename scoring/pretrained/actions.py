"""Registering the published weights, which only an administrator may do."""

from pathlib import Path

from django.conf import settings
from django.db import transaction

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import cancel_job, start_job
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from readerstudy.jobs.models import Job
from scoring.networks.mammoscreen.published import NAME, WEIGHTS
from scoring.networks.scorer import missing_extra
from scoring.pretrained import sources, weights

JOB = "download"
MAY_REGISTER = Permission.MANAGE_ACCOUNTS
MEGABYTE = 1_000_000


def last_download() -> Job | None:
    return Scope.site().jobs.filter(kind=JOB).order_by("pk").last()


def register_from_folder(*, folder: Path | None = None, by: Actor) -> None:
    """`folder` comes from the console. Pages and the API use the one in the server's settings."""
    require(by, MAY_REGISTER, Scope.site())
    if not (folder or settings.WEIGHTS_FOLDER):
        raise RefusedError("Name the folder in READERSTUDY_WEIGHTS_FOLDER, and restart the server.")
    folder = Path(folder or settings.WEIGHTS_FOLDER).expanduser()
    found = {each: sources.from_folder(folder, each) for each in WEIGHTS.values()}
    # Before the transaction, which readers would wait on.
    for each, data in found.items():
        weights.save(each, data)
    with transaction.atomic():
        _record("a folder", by)


@transaction.atomic
def start_download(*, by: Actor) -> Job:
    site = Scope.site()
    require(by, MAY_REGISTER, site)
    if missing := missing_extra():
        raise RefusedError(missing)
    site.hold()
    if site.jobs.filter(kind=JOB, state__in=Job.ACTIVE).exists():
        raise RefusedError("The weights are already being downloaded.")
    revisions = {each.repository: each.revision for each in WEIGHTS.values()}
    trail.record(site, "download started", by=by, subject=NAME, new=revisions)
    return start_job(kind=JOB, scope=site, subject_id=0, by=by)


def cancel_download(*, by: Actor) -> None:
    require(by, MAY_REGISTER, Scope.site())
    if not (job := last_download()):
        raise RefusedError("No download has been started.")
    cancel_job(job=job, by=by)


@job_kind(JOB, MAY_REGISTER)
def download(claim: Claim) -> None:
    if missing := missing_extra():
        raise RefusedError(missing)
    total, done = sum(each.size for each in WEIGHTS.values()), 0

    def progress(received: int) -> None:
        claim.progress("downloading megabytes", (done + received) // MEGABYTE, total // MEGABYTE)

    for each in WEIGHTS.values():
        progress(0)
        weights.save(each, sources.from_hub(each, progress))
        done += each.size
    with claim.batch():
        _record("the hub", claim.job.actor)


def _record(source: str, by: Actor) -> None:
    hashes = {each.repository: each.sha256 for each in WEIGHTS.values()}
    new = {"from": source, **hashes}
    trail.record(Scope.site(), weights.REGISTERED, by=by, subject=NAME, new=new)
