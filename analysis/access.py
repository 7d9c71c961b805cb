"""Who may see a study's results, and when."""

from analysis import actions
from readerstudy.accounts.permissions import Permission
from readerstudy.pages import Request
from studies.models import Study
from studies.views.access import study_for


def results_of(request: Request, slug: str, permission: Permission = Permission.OVERSEE) -> Study:
    """The study, once it is unblinded and every overlap with a model's training is signed for."""
    study = study_for(request, slug, permission)
    actions.require_unblinded(study)
    actions.require_no_overlap(study)
    return study
