"""Pages for a person's own account."""

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from readerstudy.accounts import actions, forms, idle, invitations, passwords, vouching
from readerstudy.accounts.codes import renew_recovery_codes
from readerstudy.accounts.history import history_of
from readerstudy.accounts.identity import Confirmation
from readerstudy.accounts.notices import unseen
from readerstudy.accounts.views.sign_in import BACKEND, onward
from readerstudy.pages import Request, explained, form_page, page_of, posted


@login_not_required
@sensitive_post_parameters()
def accept(request: HttpRequest, token: str) -> HttpResponse:
    invited = invitations.find_invitation(token).user
    form = (forms.NewPasswordForm if invited else forms.FoundingForm)(posted(request))
    if form.is_valid():
        typed = {name: value for name, value in form.cleaned_data.items() if name != "repeated"}
        with explained(form):
            with transaction.atomic():
                user = invitations.accept_invitation(token=token, **typed)
                codes = renew_recovery_codes(confirmation=Confirmation(user), by=user)
            auth.login(request, user, BACKEND)
            return render(request, "readerstudy/accounts/codes.html", {"codes": codes})
    if not invited:
        return form_page(request, form, title="Create the first administrator", button="Create")
    lead = (
        f"Your user name is {invited.username}. Choose a password that only you know: "
        "with your user name it is your electronic signature."
    )
    return form_page(
        request, form, title=f"Welcome, {invited.name}", lead=lead, button="Set password"
    )


def account(request: Request) -> HttpResponse:
    user = request.user
    context = {
        "expiry": passwords.expiry(user),
        "required": settings.REQUIRE_TOTP,
        "colleagues": user.colleagues.order_by("name"),
        "recoverable": any(vouching.partners(user).values()),
        "named_by": user.named_by.in_use().order_by("name"),
        "tokens": user.tokens.live().select_related("scope"),
        "page": page_of(request, history_of(user), 20),
    }
    return render(request, "readerstudy/accounts/account.html", context)


@sensitive_post_parameters()
def password(request: Request) -> HttpResponse:
    user = request.user
    form = forms.ChangePasswordForm(posted(request))
    if form.is_valid():
        with explained(form):
            chosen = form.cleaned_data["password"]
            actions.change_password(password=chosen, confirmation=form.confirm(user), by=user)
            auth.update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed.")
            return redirect(onward(request, "accounts:account"))
    expired = passwords.has_expired(user)
    return form_page(
        request,
        form,
        title="Your password has expired" if expired else "Change your password",
        lead="A new password signs you out everywhere else.",
        button="Change password",
        back=None if expired else reverse("accounts:account"),
    )


@sensitive_post_parameters()
def email(request: Request) -> HttpResponse:
    user = request.user
    form = forms.EmailForm(posted(request), initial={"email": user.email})
    if form.is_valid():
        with explained(form):
            address = form.cleaned_data["email"]
            actions.change_email(email=address, confirmation=form.confirm(user), by=user)
            return redirect("accounts:account")
    back = reverse("accounts:account")
    return form_page(request, form, title="Your e-mail address", button="Save", back=back)


@require_POST
def end_sessions(request: Request) -> HttpResponse:
    actions.end_sessions(by=request.user)
    auth.update_session_auth_hash(request, request.user)
    messages.success(request, "You are signed out everywhere else.")
    return redirect("accounts:account")


def notices(request: Request) -> HttpResponse:
    waiting = unseen(request.user)
    form = forms.SeenForm(posted(request))
    if form.is_valid():
        waiting.filter(pk__lte=form.cleaned_data["newest"]).update(seen=True)
        return redirect(onward(request))
    return render(request, "readerstudy/accounts/notices.html", {"notices": list(waiting)})


@login_not_required
def presence(request: HttpRequest) -> HttpResponse:
    """How long until idle sign-out. Asking counts as activity, unless in the background."""
    # A poll may cross the form that renews the session, and must not clear the new cookie.
    request.COOKIES.pop(settings.SESSION_COOKIE_NAME, None)
    left = idle.seconds_left(request) if request.user.is_authenticated else 0
    return JsonResponse({"secondsLeft": left})
