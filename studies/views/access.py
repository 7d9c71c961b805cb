from django.shortcuts import get_object_or_404

from readerstudy.accounts.permissions import Permission, require
from readerstudy.pages import Request
from studies.models import Study


def study_for(request: Request, slug: str, permission: Permission = Permission.OVERSEE) -> Study:
    """The study of a management page; a 404 for anyone without the permission."""
    studies = Study.objects.select_related("scope", "collection__scope")
    study = get_object_or_404(studies, scope__slug=slug)
    require(request.user, permission, study.scope)
    request.place = study.scope
    return study


def seen_in(request: Request) -> int:
    """The number by which a button's page says what it showed; 0, which nothing has, if none."""
    seen = request.POST.get("seen", "")[:12]
    return int(seen) if seen.isdecimal() else 0
