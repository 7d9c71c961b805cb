"""Turns a confirmed preview into records, and starts the run over the collection."""

import hashlib
import json
from dataclasses import asdict
from itertools import islice

from readerstudy import handover
from readerstudy.accounts.actors import Actor
from readerstudy.audit import trail
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim
from scoring.actions import score_collection
from scoring.imported.actions import require_free_name
from scoring.imported.options import Label, Reading
from scoring.imported.preview import GONE, Summary, results_path
from scoring.imported.wording import details_of
from scoring.models import ImportedScore, ImportedScorer, ResultImport

AT_ONCE = 1000


def store(claim: Claim, batch: ResultImport) -> None:
    assert batch.summary
    summary, by = Summary(**batch.summary), claim.job.actor
    if not handover.fetch(path := results_path(batch, summary.results)):
        raise RefusedError(GONE)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != summary.results:
            raise RefusedError(GONE)
        file.seek(0)
        total, done = sum(1 for _ in file), batch.scores.count()
        file.seek(0)
        for lines in batched(islice(file, done, None), AT_ONCE):
            scores = [ImportedScore(batch=batch, **json.loads(line)) for line in lines]
            with claim.batch():
                trail.record(
                    claim.job.scope,
                    "results stored",
                    by=by,
                    subject=f"result import {batch.pk}",
                    new={"exams": len(scores)},
                    records=ImportedScore.objects.bulk_create(scores),
                )
            claim.progress("storing the scores", done := done + len(scores), total)
    with claim.batch():
        _finish(batch, summary, by)


def _finish(batch: ResultImport, summary: Summary, by: Actor) -> None:
    label = Label(**batch.label)
    require_free_name(label.name, batch)
    scorer = ImportedScorer.objects.create(
        batch=batch,
        **asdict(label),
        reading=batch.reading,
        files=summary.files,
        algorithms=summary.algorithms,
        details=details_of(label, Reading(**batch.reading), summary),
        sha256=summary.sha256,
    )
    counts = {name: getattr(summary, name) for name in ("scored", "unscored", "unmatched")}
    trail.record(
        batch.collection.scope,
        "results imported",
        by=by,
        subject=label.name,
        new={"version": label.version, "trained on": label.trained_on, **scorer.details, **counts},
        records=[scorer],
    )
    batch.files.update(path="", headers=[], chosen={})
    batch.state = ResultImport.State.FINISHED
    try:
        batch.run = score_collection(collection=batch.collection, scorer=label.name, by=by)
    except RefusedError as refusal:
        # Such as an overlap that wants a signature. The import itself stands.
        batch.problem = str(refusal)
    batch.save(update_fields=["state", "run", "problem"])
