"""An import's two jobs. What may quote a source goes to its page, never to a job's error."""

from readerstudy import handover
from readerstudy.accounts.permissions import Permission
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from scoring.imported.actions import PREVIEW_JOB, STORING_JOB
from scoring.imported.preview import Preview
from scoring.imported.storing import store
from scoring.models import ResultImport


def _batch(claim: Claim) -> ResultImport:
    batches = ResultImport.objects.select_related("collection__scope")
    if not (batch := batches.filter(pk=claim.job.subject_id, job=claim.job).first()):
        raise RefusedError("The import was changed or discarded since. See its page.")
    return batch


@job_kind(PREVIEW_JOB, Permission.MANAGE_COLLECTION)
def preview_results(claim: Claim) -> None:
    Preview(claim, _batch(claim)).work()


@job_kind(STORING_JOB, Permission.MANAGE_COLLECTION)
def store_results(claim: Claim) -> None:
    batch = _batch(claim)
    if batch.state == ResultImport.State.CONFIRMED:
        store(claim, batch)
    handover.remove_folder(batch.staging)
