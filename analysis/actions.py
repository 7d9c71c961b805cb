"""Starting an analysis or an export, and handing out an archive."""

from dataclasses import asdict

from django.core.files import File
from django.db import transaction

from analysis import store
from analysis.findings.exploring import Options
from analysis.models import Exploration, Export
from readerstudy import chance
from readerstudy.accounts.actors import Actor, Console
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.models import Job
from scoring.overlap import require_cleared
from studies.models import Study

MAX_WAITING = 20


class BlindedError(RefusedError):
    code = "blinded"


def require_unblinded(study: Study) -> None:
    if not study.unblinded:
        raise BlindedError(
            "Results and archives stay hidden until the study is locked, or unblinded by a "
            "signature."
        )


def require_no_overlap(study: Study) -> list[str]:
    """A source may be declared after a model was attached. Returns the notices to print."""
    runs = (chosen.run for chosen in (study.ai, *study.compared) if chosen and chosen.run)
    signed = (one for run in runs for one in require_cleared(study.scope, study.collection, run))
    return list(dict.fromkeys(override.notice for override in signed))


def require_finished_ai(study: Study) -> None:
    run = ai.run if (ai := study.ai) else None
    if run and (done := run.scores.count()) < (total := len(run.inputs)):
        raise RefusedError(
            f"The AI has scored {done:,} of {total:,} cases. Wait for its run, or resume it, "
            "before the analysis."
        )


@transaction.atomic
def start_analysis(*, study: Study, by: Actor) -> Job:
    _hold_for_analysis(study, by)
    return _start("analysis", study, by)


@transaction.atomic
def start_exploration(
    *, study: Study, options: Options, seed: int | None = None, by: Actor
) -> Exploration:
    _hold_for_analysis(study, by)
    if study.scope.jobs.filter(kind="exploration", state__in=Job.ACTIVE).count() >= MAX_WAITING:
        raise RefusedError(f"{MAX_WAITING} exploratory analyses are waiting. Let them end first.")
    asked = asdict(options) | {"readers": list(options.readers)}
    seed = int(chance.new_seed()[:8], 16) if seed is None else seed
    exploration = Exploration.objects.create(study=study, options=asked, seed=seed)
    start_job(kind="exploration", scope=study.scope, subject_id=exploration.pk, by=by)
    trail.record(
        study.scope,
        "exploration started",
        by=by,
        subject=f"exploration {exploration.pk}",
        new={**asked, "seed": seed},
        records=[exploration],
    )
    return exploration


@transaction.atomic
def start_export(*, study: Study, by: Actor) -> Job:
    """Once the job is done, its `export` is the archive."""
    require(by, Permission.EXPORT, study.scope)
    study.hold(Study.State.OPEN, Study.State.LOCKED)
    _require_sight(study, by)
    require_no_overlap(study)
    return _start("export", study, by)


def download_export(*, export: Export, by: Actor) -> "File[bytes]":
    """Open the archive, and record who took it."""
    study = export.study
    require(by, Permission.EXPORT, study.scope)
    _require_sight(study, by)
    # Hashed before the event's transaction, so that readers do not wait for it.
    file = store.open_checked(export.sha256)
    details = {"sha256": export.sha256}
    trail.record(study.scope, "export downloaded", by=by, subject=export.filename, new=details)
    return file


def _hold_for_analysis(study: Study, by: Actor) -> None:
    require(by, Permission.CONCLUDE_STUDY, study.scope)
    study.hold(*Study.State)
    require_unblinded(study)
    require_finished_ai(study)
    require_no_overlap(study)


def _require_sight(study: Study, by: Actor) -> None:
    # Whoever has the server's shell can read the database anyway, and this way leaves a trace.
    if not isinstance(by, Console):
        require_unblinded(study)


def _start(kind: str, study: Study, by: Actor) -> Job:
    """A double click starts one job."""
    waiting = study.scope.jobs.filter(kind=kind, username=by.username, state=Job.State.QUEUED)
    if job := waiting.first():
        return job
    job = start_job(kind=kind, scope=study.scope, subject_id=study.pk, by=by)
    trail.record(study.scope, f"{kind} started", by=by, subject=f"job {job.pk}")
    return job
