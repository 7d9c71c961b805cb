"""The job that answers a comparison."""

import hashlib

from analysis.clinical.inputs import read_inputs
from analysis.clinical.results import Evaluation
from analysis.models import Comparison, ComparisonResult
from analysis.models.clinical import JOB
from readerstudy.accounts.permissions import Permission
from readerstudy.audit import trail
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from readerstudy.version import VERSION
from scoring.models import OperatingPoint
from scoring.points import guards


@job_kind(JOB, Permission.MANAGE_COLLECTION)
def run_comparison(claim: Claim) -> None:
    comparison = Comparison.objects.get(pk=claim.job.subject_id)
    if comparison.answer:
        return
    claim.progress("reading the cases")
    overrides = guards.require_usable(comparison.collection, comparison.run, comparison.cohort)
    inputs = read_inputs(comparison)
    points = {use: OperatingPoint.objects.get(pk=pk) for use, pk in comparison.points.items()}
    # Again, since women may have joined the split while the job waited.
    guards.require_unlearned(comparison.run, set(inputs.exams.woman_id.tolist()))
    for point in points.values():
        guards.require_unseen(point, inputs.exams.woman)
    results = Evaluation(comparison, points, inputs).results(overrides, claim.progress)
    sha256 = hashlib.sha256(inputs.table.encode()).hexdigest()
    with claim.batch():
        result = ComparisonResult.objects.create(
            comparison=comparison,
            inputs=sha256,
            software=VERSION,
            sentence=results["windows"][0]["sentence"],
            results=results,
            table=inputs.table,
        )
        # No figure: those who may read the trail may not see the truth.
        trail.record(
            claim.job.scope,
            "comparison stored",
            by=claim.job.actor,
            subject=f"comparison {comparison.pk}",
            new={"inputs": sha256},
            records=[result],
        )
