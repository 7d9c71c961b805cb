from cases import displays
from readerstudy.accounts.permissions import Permission
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.kinds import job_kind
from studies import reminders
from studies.actions.reminding import send_reminder
from studies.models import Assignment, Study

job_kind(reminders.JOB, Permission.MANAGE_STUDY)(send_reminder)


@job_kind("image preparation", Permission.MANAGE_STUDY)
def prepare_images(claim: Claim) -> None:
    """Make a study's display files, in the order in which its readers will reach them."""
    study = claim.job.scope.study
    if study.state == Study.State.LOCKED:
        return  # nobody will read them
    queues = Assignment.objects.filter(enrolment__study=study)
    soonest = dict.fromkeys(queues.order_by("position").values_list("case", flat=True))
    exams = dict(study.cases.values_list("pk", "exams"))
    hashes = (image["sha256"] for pk in soonest for exam in exams[pk] for image in exam["images"])

    def stored(done: int, total: int) -> None:
        if done == 1:
            claim.update(stalls=0)  # no later attempt makes that file again
        claim.progress("preparing images", done, total)

    displays.prepare(hashes, stored)
