"""Writes planned women to the library. The caller holds the collection's scope."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from cases.importing.history import add_course, add_details
from cases.importing.library import Change, Shelf, in_chunks
from cases.importing.plan import Entry, Plan, PlannedWoman
from cases.models import Biopsy, ClinicalRead, Collection, Exam, Exclusion, Image

# The fields from which outcomes are derived.
_COURSE = {"pathology", "biopsy_date", "followed_until", "exam_type"}


def store_women(
    collection: Collection, women: Sequence[PlannedWoman]
) -> tuple[Counter[Change], dict[Entry, Image]]:
    """All that the import knows of them. Returns what changed, and the new images."""
    shelf = Shelf(collection, women)
    images = shelf.add()
    add_course(shelf)
    add_details(shelf)
    if changes := +shelf.changes:
        _withhold(shelf)
    return changes, images


def store_course(collection: Collection, plan: Plan) -> Counter[Change]:
    """The biopsies and follow-up of all the women who are already stored.

    They go in at once: with half of them, a cancer whose biopsy was yet to come would be normal.
    """
    changes: Counter[Change] = Counter()
    if any(table.fields & _COURSE for table in plan.tables):
        for women in in_chunks(plan.women + plan.known):
            shelf = Shelf(collection, women)
            add_course(shelf)
            changes += shelf.changes
    return changes


def _withhold(shelf: Shelf) -> None:
    """No study may draw an exam whose outcome or exclusion this change may have outdated."""
    exams = Exam.objects.filter(
        Q(outcome__derived=True)
        | Q(work_up=True)
        | Exists(Biopsy.objects.filter(patient=OuterRef("patient")))
        | Exists(ClinicalRead.objects.filter(exam=OuterRef("pk"))),
        patient__in=shelf.patients.values(),
        outcome__isnull=False,
        exclusion="",
    )
    exams.update(exclusion=Exclusion.IMPORTING)
