"""Who may see a study's results, and when."""

from datetime import datetime

from analysis import actions
from analysis.rounding import Plain
from readerstudy.accounts.permissions import Permission
from readerstudy.pages import Request
from scoring.overlap import notices_since
from studies.models import Study
from studies.views.access import study_for


def results_of(request: Request, slug: str, permission: Permission = Permission.OVERSEE) -> Study:
    """The study, once it is unblinded and every overlap with a model's training is signed for."""
    return results_and_notices(request, slug, permission)[0]


def results_and_notices(
    request: Request, slug: str, permission: Permission = Permission.OVERSEE
) -> tuple[Study, list[str]]:
    """The same, with the notices of those signatures."""
    study = study_for(request, slug, permission)
    actions.require_unblinded(study)
    return study, actions.require_no_overlap(study)


def with_notices(findings: Plain, study: Study, made_at: datetime) -> Plain:
    """Stored findings with every override, also one that was signed after they were made."""
    later = notices_since(study.scope, made_at)
    return {**findings, "overrides": [*findings.get("overrides", ()), *later]}
