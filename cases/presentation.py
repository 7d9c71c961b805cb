"""What can be shown of a case: its images and earlier exams, as plain values."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypedDict, cast

from cases.imaging.views import WORK_UP
from cases.models import Exam, Image

MAX_PRIORS = 4
DAYS_A_MONTH = 365.25 / 12


class ShownImage(TypedDict):
    sha256: str
    side: str
    view: str
    modifiers: list[str]
    rows: int
    columns: int
    hanging: dict[str, Any]
    spacing: dict[str, Any] | None
    lossy: bool


class ShownExam(TypedDict):
    # 0 for the case's own exam.
    days_before: int
    images: list[ShownImage]


def is_work_up(modifiers: Sequence[str]) -> bool:
    """An exam with such an image is no prior."""
    return not WORK_UP.isdisjoint(modifiers)


def distance(days: int) -> dict[str, str]:
    """How long before the case's own exam a prior was made: in words, and to fit a button."""
    years, months = divmod(round(days / DAYS_A_MONTH), 12)
    parts = [part for part in ((years, "year", "y"), (months, "month", "mo")) if part[0]]
    words = " ".join(f"{n} {unit}{'s' * (n > 1)}" for n, unit, _ in parts)
    brief = " ".join(f"{n} {unit}" for n, _, unit in parts)
    return {"label": f"{words or 'under a month'} earlier", "brief": brief or "< 1 mo"}


def shown_exams(exams: Sequence[Exam], priors: int = MAX_PRIORS) -> dict[int, list[ShownExam]]:
    """By exam id: the exam itself, then the woman's earlier screening exams, newest first."""
    images = Image.objects.filter(exam__patient__in={exam.patient_id for exam in exams})
    work_ups = {
        exam_id
        for exam_id, called_so, modifiers in images.values_list(
            "exam", "exam__work_up", "modifiers"
        )
        if called_so or is_work_up(modifiers)
    }
    rows = images.exclude(use=Image.Use.ASIDE).values(
        *ShownImage.__annotations__, "use", "exam", "exam__patient", "exam__date"
    )
    by_exam: dict[int, list[ShownImage]] = defaultdict(list)
    screens = defaultdict(set)
    # By hash, so that the order of import shows nowhere.
    for row in sorted(rows, key=lambda row: (row["side"], row["view"], row["sha256"])):
        exam_id, patient, date = row.pop("exam"), row.pop("exam__patient"), row.pop("exam__date")
        if row.pop("use") == Image.Use.STANDARD and date and exam_id not in work_ups:
            screens[patient].add((date, exam_id))
        by_exam[exam_id].append(cast(ShownImage, row))

    shown = {}
    for exam in exams:
        earlier = sorted(
            ((exam.date - date).days, exam_id)
            for date, exam_id in screens[exam.patient_id]
            if exam.date and date < exam.date
        )
        shown[exam.pk] = [
            ShownExam(days_before=days, images=by_exam[exam_id])
            for days, exam_id in [(0, exam.pk), *earlier[:priors]]
        ]
    return shown
