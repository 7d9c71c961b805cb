"""Who holds which role on the site, a collection or a study."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from readerstudy.accounts import forms, grants
from readerstudy.accounts.models import Grant, Role, Scope
from readerstudy.accounts.permissions import Permission, abilities, require, roles_of
from readerstudy.pages import ReasonForm, Request, explained, form_page, posted


def team(request: Request, pk: int) -> HttpResponse:
    scope = get_object_or_404(Scope, pk=pk)
    require(request.user, Permission.OVERSEE, scope)
    request.place = scope
    roles = [role for role in roles_of(scope.kind) if role != Role.READER]
    form = forms.GrantForm(roles, posted(request))
    if form.is_valid():
        with explained(form):
            grants.grant_role(**form.cleaned_data, scope=scope, by=request.user)
            return redirect("accounts:team", pk)
    held = scope.grants.current().filter(role__in=roles).select_related("user")
    context = {
        "scope": scope,
        "grants": held.order_by("role", "user__name"),
        "form": form,
        "may": abilities(request.user, scope),
    }
    return render(request, "readerstudy/accounts/team.html", context)


def revoke(request: Request, pk: int) -> HttpResponse:
    grant = get_object_or_404(Grant.objects.current().exclude(role=Role.READER), pk=pk)
    require(request.user, Permission.MANAGE_TEAM, grant.scope)
    request.place = grant.scope
    back = reverse("accounts:team", args=[grant.scope_id])
    form = ReasonForm(posted(request))
    if form.is_valid():
        with explained(form):
            grants.revoke_role(grant=grant, **form.cleaned_data, by=request.user)
            return redirect("studies:home" if grant.user == request.user else back)
    title = f"Remove {grant.user.name} as {grant.role} of {grant.scope}"
    return form_page(request, form, title=title, button="Remove", back=back)
