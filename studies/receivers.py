"""How studies answer what happens in the packages below them, which cannot import them."""

import time

from django.dispatch import receiver

from cases.masking import image_masked
from cases.models import Collection, Masking
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.grants import role_changing
from readerstudy.accounts.models import Role, Scope
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import resuming
from readerstudy.jobs.models import Job
from readerstudy.jobs.sweep import swept
from scoring.points.signals import listing_sampled
from studies.actions.reminding import queue_due_reminders
from studies.models import Study, StudyCase
from studies.sampling import separation

REMINDER_CHECK_SECONDS = 15 * 60
_next_reminder_check = 0.0


@receiver(image_masked)
def record_masking(*, masking: Masking, reason: str, by: Actor, **_: object) -> None:
    """The study's sealed rows keep the hash that it opened with, which now gives the new pixels."""
    image = masking.image
    hashes = set(image.maskings.values_list("old_sha256", flat=True))
    # By woman, since the image may be in a prior.
    hers = StudyCase.objects.filter(exam__patient=image.exam.patient_id)
    for case in hers.select_related("study__scope").order_by("study"):
        for held in hashes & set(case.hashes):
            case.study.hold(*Study.State)
            if case.study.state == Study.State.LOCKED:
                raise RefusedError(
                    f"The study {case.study.scope.name} shows this image and is locked, so the "
                    "image cannot change. Have the study unlocked, mask, and lock it again."
                )
            trail.record(
                case.study.scope,
                "image masked",
                by=by,
                subject=case.code,
                old={"sha256": masking.old_sha256},
                new={
                    "image": held,
                    "sha256": masking.new_sha256,
                    "regions": masking.regions,
                    "masking": masking.digest(),
                },
                reason=reason,
            )


@receiver(listing_sampled)
def list_sampled_women(*, collection: Collection, **_: object) -> set[str]:
    return separation.sampled(collection)


@receiver(resuming)
def refuse_work_after_the_lock(job: Job, **_: object) -> None:
    """Only the jobs that report on a study outlast its lock."""
    if job.kind not in ("analysis", "export") and hasattr(job.scope, "study"):
        job.scope.study.hold(Study.State.DRAFT, Study.State.OPEN)


@receiver(role_changing)
def keep_readers_after_the_lock(scope: Scope, role: str, **_: object) -> None:
    """A reader's role decides whether their reads count. Other roles only give access."""
    if role == Role.READER:
        scope.study.hold(Study.State.DRAFT, Study.State.OPEN)


@receiver(swept)
def look_for_due_reminders(**_: object) -> None:
    global _next_reminder_check
    if time.monotonic() >= _next_reminder_check:
        _next_reminder_check = time.monotonic() + REMINDER_CHECK_SECONDS
        queue_due_reminders()
