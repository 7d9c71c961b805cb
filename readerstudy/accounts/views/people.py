"""The administrator's pages for accounts."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from readerstudy.accounts import actions, forms, invitations, notices, vouching
from readerstudy.accounts.history import history_of
from readerstudy.accounts.identity import locked_out_names
from readerstudy.accounts.models import Grant, Scope, Token, User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.jobs.models import Job
from readerstudy.pages import ReasonForm, Request, explained, form_page, page_of, posted


def people(request: Request) -> HttpResponse:
    site = Scope.site()
    require(request.user, Permission.MANAGE_ACCOUNTS, site)
    grants = Prefetch("grants", Grant.objects.current().select_related("scope"))
    users = User.objects.order_by("name").prefetch_related(grants, "recovery_codes", "colleagues")
    mails = site.jobs.filter(kind=notices.MAIL_JOB).exclude(state__in=Job.ACTIVE)
    context = {
        "people": users,
        "locked_out": locked_out_names(),
        "site": site,
        "tokens": Token.objects.live().select_related("user", "scope"),
        # If it failed, the mail server needs looking at.
        "last_mail": mails.order_by("pk").last(),
    }
    return render(request, "readerstudy/accounts/people.html", context)


def person(request: Request, pk: int) -> HttpResponse:
    require(request.user, Permission.MANAGE_ACCOUNTS, Scope.site())
    user = get_object_or_404(User, pk=pk)
    context = {
        "person": user,
        "recoverable": user.is_active and vouching.partners(user).get(request.user),
        "page": page_of(request, history_of(user)),
    }
    return render(request, "readerstudy/accounts/person.html", context)


def invite(request: Request) -> HttpResponse:
    require(request.user, Permission.MANAGE_ACCOUNTS, Scope.site())
    form = forms.InviteForm(posted(request))
    if form.is_valid():
        with explained(form):
            return _link_page(request, *invitations.invite(**form.cleaned_data, by=request.user))
    return form_page(
        request,
        form,
        title="Invite a person",
        lead="You get a link to pass on. They choose their own password, which you never see.",
        button="Create invitation",
        back=reverse("accounts:people"),
    )


@require_POST
def renew(request: Request, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    return _link_page(request, user, invitations.renew_invitation(user=user, by=request.user))


def _link_page(request: Request, user: User, token: str) -> HttpResponse:
    link = request.build_absolute_uri(reverse("accounts:accept", args=[token]))
    context = {"person": user, "link": link, "days": invitations.LIFETIME.days}
    return render(request, "readerstudy/accounts/link.html", context)


@require_POST
def lift_lockout(request: Request, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    actions.lift_lockout(user=user, by=request.user)
    messages.success(request, f"{user.name} can sign in again.")
    return redirect("accounts:people")


def set_active(request: Request, pk: int, active: bool) -> HttpResponse:
    require(request.user, Permission.MANAGE_ACCOUNTS, Scope.site())
    user = get_object_or_404(User, pk=pk)
    form = ReasonForm(posted(request))
    if form.is_valid():
        with explained(form):
            actions.set_active(user=user, active=active, **form.cleaned_data, by=request.user)
            return redirect("accounts:people")
    verb = "Reactivate" if active else "Deactivate"
    return form_page(
        request,
        form,
        title=f"{verb} {user}",
        lead="They can then sign in again."
        if active
        else "A deactivated account cannot sign in. Its reads and signatures stay.",
        button=verb,
        back=reverse("accounts:people"),
    )
