"""Opening a study: from here on it stands on its own copy of the cases."""

from django.db import transaction

from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.models import Job
from studies import ai_rules, exposure, protocol, scheduling
from studies.actions.ai import score_study
from studies.actions.copying import copy_cases
from studies.actions.queues import enrol
from studies.models import Arm, Protocol, Round, Sample, Study
from studies.progress import reader_grants
from studies.sampling import separation


def obstacles(study: Study) -> list[str]:
    """What keeps a draft from opening."""
    found = []
    sample = study.sample
    if sample is None:
        found.append("Draw the sample.")
    elif study.show_context and sample.unapproved_contexts().exists():
        found.append("Approve the clinical context, or switch it off.")
    found += sample_obstacles(study, sample)
    readers = [grant.user for grant in reader_grants(study)]
    if not readers:
        found.append("Add a reader.")
    elif len(readers) < study.blocks:
        found.append(f"{study.blocks} blocks need at least as many readers.")
    found += exposure.conflicts(study, readers)
    if study.is_aided and not study.scorer:
        found.append("Choose the AI that aids the readers.")
    return found + ai_rules.draft_obstacles(study)


def sample_obstacles(study: Study, sample: Sample | None) -> list[str]:
    """Those that another draw would remove."""
    found = list(separation.conflicts(study))
    if sample and len(sample.exam_codes) < study.blocks:
        found.append(f"{study.blocks} blocks need at least as many cases.")
    return found


@transaction.atomic
def open_study(*, study: Study, seen: int | None = None, by: Actor) -> Job:
    """Freeze the protocol and the cases, give each reader a queue, and start the chosen AI.

    `seen` is the length of the study's trail on the page that a person decided by.
    Returns the job that makes the display files. Reading need not wait for it.
    """
    require(by, Permission.MANAGE_STUDY, study.scope)
    study.hold(Study.State.DRAFT)
    study.collection.scope.hold()
    if found := obstacles(study):
        raise RefusedError(" ".join(["The study cannot open yet.", *found]))
    if seen not in (None, trail.head(study.scope)[0]):
        raise RefusedError("The study changed after that page was shown. Check it, and open again.")
    sample = study.samples.latest("pk")
    frozen = Protocol.objects.create(
        study=study, version=1, content=protocol.compose(study, sample)
    )
    arms = {code: code == scheduling.AIDED for code in scheduling.arms(study.design)}
    rounds = scheduling.rounds(study.design)
    if study.training:
        # Readers who will use the AI practise with it.
        arms[scheduling.TRAINING] = study.is_aided
        rounds.insert(0, scheduling.TRAINING_ROUND)
    records = [
        frozen,
        *(Arm.objects.create(study=study, code=code, aided=aided) for code, aided in arms.items()),
        *(Round.objects.create(study=study, number=number) for number in rounds),
        *copy_cases(study, sample),
    ]
    point = ai_rules.point_in_use(study)
    study.state = Study.State.OPEN
    study.save(update_fields=["state"])
    details = {"state": study.state, "protocol": frozen.version, "cases": len(sample.exam_codes)}
    old = {"state": Study.State.DRAFT}
    trail.record(study.scope, "study opened", by=by, old=old, new=details, records=records)
    enrol(study, [grant.user for grant in reader_grants(study)], by)
    if study.scorer:
        score_study(study=study, scorer=study.scorer, threshold=study.threshold, point=point, by=by)
    return start_job(kind="image preparation", scope=study.scope, subject_id=study.pk, by=by)
