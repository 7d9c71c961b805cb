from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from readerstudy.accounts.identity import Confirmation, confirm_identity
from readerstudy.accounts.models import Role, User


def password_field(
    label: str, autocomplete: str, help_text: str = "", **more: Any
) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label, strip=False, max_length=256, widget=widget, help_text=help_text, **more
    )


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "The user name or the password is wrong.",
    }


class NameForm(forms.Form):
    name = forms.CharField(label="Full name", max_length=150, help_text="As printed on signatures.")
    username = forms.CharField(label="User name", max_length=64, help_text="It never changes.")


def email_field() -> forms.EmailField:
    help_text = "Optional. For notices and reminders; it never gives access to the account."
    return forms.EmailField(
        label="E-mail address", required=False, max_length=254, help_text=help_text
    )


class InviteForm(NameForm):
    email = email_field()
    identity_check = forms.CharField(
        label="How you checked their identity",
        max_length=200,
        help_text="For example: known to me in person, or staff badge seen.",
    )
    roles = forms.MultipleChoiceField(
        label="Site-wide roles",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=[
            (Role.COORDINATOR, "Coordinator: creates collections and studies"),
            (Role.ADMINISTRATOR, "Administrator: manages accounts and exports; can never read"),
        ],
        help_text="Tick neither for a reader, investigator or monitor: a study gives those roles.",
    )


class NewPasswordForm(forms.Form):
    password = password_field("New password", "new-password", "At least 12 characters.")
    repeated = password_field("New password again", "new-password")

    def clean_repeated(self) -> str:
        repeated: str = self.cleaned_data["repeated"]
        if repeated != self.cleaned_data.get("password", repeated):
            raise forms.ValidationError("The two passwords differ.")
        return repeated


class FoundingForm(NewPasswordForm, NameForm):
    pass


class PasswordForm(forms.Form):
    """Asks the signed-in person for their password again."""

    current = password_field("Your password", "current-password")

    def confirm(self, by: User) -> Confirmation:
        return confirm_identity(username=by.username, password=self.cleaned_data["current"], by=by)


class ChangePasswordForm(NewPasswordForm, PasswordForm):
    current = password_field("Current password", "current-password")
    field_order = ["current"]


class CodeForm(forms.Form):
    code = forms.CharField(
        label="Code from your authenticator",
        max_length=16,
        widget=forms.TextInput(
            {"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}
        ),
    )


class AuthenticatorForm(CodeForm, PasswordForm):
    field_order = ["code"]


class SeenForm(forms.Form):
    # The last notice that the page showed: a later one stays unseen.
    newest = forms.IntegerField(min_value=0)


class EmailForm(PasswordForm):
    email = email_field()
    field_order = ["email"]


class SignatureForm(forms.Form):
    """Both parts of an electronic signature, typed afresh."""

    username = forms.CharField(
        label="User name", max_length=64, widget=forms.TextInput({"autocomplete": "off"})
    )
    password = password_field("Password", "off")

    def confirm(self, by: User) -> Confirmation:
        typed = self.cleaned_data
        return confirm_identity(username=typed["username"], password=typed["password"], by=by)


class GrantForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("name"), label="Person", empty_label="Choose…"
    )
    role = forms.ChoiceField()

    def __init__(self, roles: list[str], data: Any) -> None:
        super().__init__(data)
        # No default among several: a role given by a slip has already shown what it may see.
        choices = [("", "Choose…")] * (len(roles) > 1) + [(r, r.capitalize()) for r in roles]
        self.fields["role"] = forms.ChoiceField(choices=choices)
