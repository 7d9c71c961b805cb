"""The navigation of a collection's pages."""

from typing import Any

from django import template
from django.urls import reverse

from readerstudy.accounts.permissions import Permission, permissions_of

register = template.Library()

# Each tab's page, its label, and the other pages that lie under it.
TABS = (
    ("collection", "Overview", ()),
    ("exams", "Exams", ("exam", "search", "correct_outcome", "edit_context")),
    ("contact_sheet", "Contact sheet", ("correct_image",)),
    ("truth", "Truth and cohorts", ("terms", "cohort", "new_cohort", "splits")),
    ("context", "Clinical context", ()),
    ("import_list", "Imports", ("import", "import_mapping", "erase_links")),
)
WITHOUT_TRUTH = ("collection", "import_list")


@register.inclusion_tag("cases/tabs.html", takes_context=True)
def collection_tabs(context: template.RequestContext) -> dict[str, Any]:
    request, scope = context["request"], context["collection"].scope
    manages = Permission.MANAGE_COLLECTION in permissions_of(request.user, scope)
    match = request.resolver_match
    here = match.url_name if match.app_name == "cases" else ""
    tabs = [
        (reverse(f"cases:{page}", args=[scope.slug]), label, here in (page, *under))
        for page, label, under in TABS
        if manages or page in WITHOUT_TRUTH
    ]
    if manages:
        # Every page of `scoring` that has these tabs lies under this one.
        ai = reverse("scoring:collection", args=[scope.slug])
        tabs.append((ai, "AI", match.app_name == "scoring"))
        clinic = reverse("analysis:clinical", args=[scope.slug])
        tabs.append((clinic, "AI against the clinic", request.path.startswith(clinic)))
    tabs += [
        (reverse("accounts:team", args=[scope.pk]), "Team", match.app_name == "accounts"),
        (reverse("audit:trail", args=[scope.pk]), "Audit trail", match.app_name == "audit"),
    ]
    return {"tabs": tabs}
