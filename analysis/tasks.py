import tempfile

from django.conf import settings

from analysis import store
from analysis.actions import require_finished_ai
from analysis.archive.writing import write_archive
from analysis.clinical import job as _comparison_job  # noqa: F401 (it declares its own kind)
from analysis.findings.exploring import Options, explore
from analysis.models import Analysis, Exploration, Explored, Export
from analysis.results import analyse
from analysis.sealed import changes_results
from analysis.snapshot import Snapshot
from analysis.upload import job as _table_job  # noqa: F401 (it declares its own kind)
from readerstudy.accounts.permissions import Permission
from readerstudy.audit import trail
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from readerstudy.version import VERSION


@job_kind("analysis", Permission.CONCLUDE_STUDY)
def run_analysis(claim: Claim) -> None:
    if not Analysis.objects.filter(job=claim.job).exists():
        require_finished_ai(claim.job.scope.study)
        _store_analysis(claim, _snapshot(claim))


@job_kind("exploration", Permission.CONCLUDE_STUDY)
def run_exploration(claim: Claim) -> None:
    job = claim.job
    asked = Exploration.objects.get(pk=job.subject_id)
    if Explored.objects.filter(exploration=asked).exists():
        return
    snapshot = _snapshot(claim)
    claim.progress("analysing")
    inputs, findings = explore(snapshot, Options(**asked.options), asked.seed)
    with claim.batch():
        found = Explored.objects.create(
            exploration=asked,
            events=len(snapshot.events),
            inputs=inputs,
            software=VERSION,
            findings=findings,
        )
        trail.record(
            job.scope,
            "exploration stored",
            by=job.actor,
            subject=f"exploration {asked.pk}",
            new={"inputs": inputs},
            records=[found],
        )


@job_kind("export", Permission.EXPORT)
def run_export(claim: Claim) -> None:
    job = claim.job
    if Export.objects.filter(job=job).exists():
        return
    snapshot = _snapshot(claim)
    if snapshot.current_analysis() is None:
        _store_analysis(claim, snapshot)
    claim.progress("writing the archive")
    # In the data folder, because a shared temporary folder is no place for a study's truth.
    with tempfile.TemporaryFile(dir=settings.HOME) as file:
        write_archive(snapshot, file, settings.HOME)
        size = file.tell()
        sha256 = store.save(file)
    with claim.batch():
        details = {
            "sha256": sha256,
            "size": size,
            "head": snapshot.head,
            "interim": snapshot.interim,
        }
        export = Export.objects.create(study=snapshot.study, job=job, **details)
        subject = export.filename
        trail.record(
            job.scope, "export made", by=job.actor, subject=subject, new=details, records=[export]
        )


def _snapshot(claim: Claim) -> Snapshot:
    claim.progress("checking the records")
    return Snapshot(claim.job.scope.study)


def _store_analysis(claim: Claim, snapshot: Snapshot) -> None:
    """Leaves the snapshot at the analysis's own event, with nothing between it and its inputs."""
    job = claim.job
    claim.progress("analysing")
    snapshot.catch_up()
    findings = analyse(snapshot)
    with claim.batch():
        # Only if a read came in that very moment. Trying again without the lock might never end.
        if any(map(changes_results, snapshot.catch_up())):
            findings = analyse(snapshot)
        analysis = Analysis.objects.create(
            study=snapshot.study,
            job=job,
            events=len(snapshot.events),
            software=VERSION,
            **findings._asdict(),
        )
        # No figure goes into the event: the console may export a study that is still blinded.
        details = {"inputs": findings.inputs, "interim": snapshot.interim}
        trail.record(
            job.scope,
            "results stored",
            by=job.actor,
            subject=f"job {job.pk}",
            new=details,
            records=[analysis],
        )
        snapshot.catch_up()
