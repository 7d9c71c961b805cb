"""Who may see the gallery, which shows images together with their truth."""

from itertools import chain

from django.db.models import F

from analysis.actions import require_no_overlap, require_unblinded
from analysis.gallery.selection import NothingToShowError, Stored
from analysis.models import Analysis
from cases.twins import with_twins
from readerstudy.accounts.models import User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.errors import RefusedError
from studies.models import Study, StudyCase


class ReaderBarredError(RefusedError):
    code = "reader_barred"


def require_gallery(study: Study, user: User) -> None:
    require(user, Permission.OVERSEE, study.scope)
    require_unblinded(study)
    if is_barred(study, user):
        raise ReaderBarredError(
            "You have been a reader of some of these women in a study that is open, so their "
            "cases stay hidden from you until it is locked."
        )


def is_barred(study: Study, user: User) -> bool:
    """Whether the person has a place in an open study of these women, this one or another.

    A place outlasts its role, so this holds for a withdrawn reader, whatever they are now.
    """
    places = user.enrolments.filter(study__state=Study.State.OPEN)
    reading = list(places.values_list("study", flat=True))
    if not reading or study.pk in reading:
        return bool(reading)
    women = with_twins(study.cases.values_list("exam__patient", flat=True))
    theirs = StudyCase.objects.filter(study__in=reading).values_list("exam__patient", flat=True)
    return not set(theirs).isdisjoint(chain.from_iterable(women.values()))


def stored_gallery(study: Study) -> tuple[Analysis, Stored, list[str]]:
    """The latest analysis, without its large columns; what it stored for the gallery; notices."""
    notices = require_no_overlap(study)
    analyses = study.analyses.defer("results", "curves").annotate(stored=F("results__discordance"))
    analysis = analyses.order_by("pk").last()
    if analysis is None:
        raise NothingToShowError("Run the analysis: the gallery lists its cases.")
    return analysis, analysis.stored, notices
