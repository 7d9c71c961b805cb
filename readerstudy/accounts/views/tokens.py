"""Making and revoking API tokens. These are pages alone, so no token can reach them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from readerstudy.accounts import tokens
from readerstudy.accounts.forms import PasswordForm
from readerstudy.accounts.models import Scope, Token, User
from readerstudy.accounts.permissions import overseen_by, require_manager
from readerstudy.pages import Request, back, explained, form_page, posted


class TokenForm(PasswordForm):
    name = forms.CharField(
        label="What it is for", max_length=100, help_text="It goes into the audit trail."
    )
    access = forms.ChoiceField(
        label="It may",
        initial="read",
        widget=forms.RadioSelect,
        choices=[("read", "Read"), ("write", "Read, and make changes in your name")],
    )
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=tokens.MAX_DAYS, initial=30
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        scopes = overseen_by(user).exclude(kind=Scope.Kind.SITE).order_by("kind", "name")
        self.fields["scope"] = forms.ModelChoiceField(
            scopes,
            label="Limit it to",
            required=False,
            empty_label="No limit: wherever you have a role",
            help_text="A collection includes its studies.",
        )
        self.order_fields(["name", "access", "scope", "days"])


@sensitive_post_parameters()
def make(request: Request) -> HttpResponse:
    user = request.user
    require_manager(user)
    form = TokenForm(user, posted(request))
    if form.is_valid():
        typed = form.cleaned_data
        with explained(form):
            token, secret = tokens.make_token(
                **{name: typed[name] for name in ("name", "days", "scope")},
                writes=typed["access"] == "write",
                confirmation=form.confirm(user),
                by=user,
            )
            context = {"token": token, "secret": secret}
            return render(request, "readerstudy/accounts/token.html", context)
    return form_page(
        request,
        form,
        title="New API token",
        lead="A program that holds it acts in your name. It can never do more than you, nor sign.",
        button="Make token",
        back=reverse("accounts:account"),
    )


@require_POST
def revoke(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    tokens.revoke_token(token=token, by=request.user)
    messages.success(request, f"Token {token.pk} no longer works.")
    return back(request)
