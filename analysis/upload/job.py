"""The job that analyses an uploaded table."""

import hashlib
import json
import zlib
from contextlib import suppress

from analysis.models import TableAnalysis, UploadedTable
from analysis.table_analysis import Options
from analysis.text_report import printable
from analysis.upload.actions import JOB, MB
from analysis.upload.work import Task, analyse
from readerstudy.accounts.permissions import Permission
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from readerstudy.jobs.processes import Children
from readerstudy.version import VERSION

# Below this, starting a process would take longer than the work.
CHILD_BYTES = 5 * MB


# An administrator can stop or resume it, as any job of the site, and sees nothing of it.
@job_kind(JOB, Permission.MANAGE_ACCOUNTS)
def run_table_analysis(claim: Claim) -> None:
    own = TableAnalysis.objects.filter(job=claim.job, findings="", problem="")
    if not (analysis := own.select_related("table").first()):
        return
    claim.progress("analysing")
    table = analysis.table
    task = Task(_checked(table), table.name, Options(**analysis.options))
    if table.size > CHILD_BYTES:
        with Children() as children:
            (found,) = children.map(analyse, [task])
    else:
        found = analyse(task)
    if isinstance(found, str):
        columns = {"problem": found}
    else:
        findings = json.dumps(found._asdict(), allow_nan=False)
        columns = {"findings": findings, "sentence": printable(found.result["sentence"])}
    with claim.batch():
        own.update(software=VERSION, **columns)


def _checked(table: UploadedTable) -> bytes:
    with suppress(zlib.error):
        data = zlib.decompress(table.content)
        if hashlib.sha256(data).hexdigest() == table.sha256:
            return data
    raise RefusedError("The stored file was altered. Delete it, and upload it again.")
