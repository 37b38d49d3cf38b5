"""The forms for signing in, for one's own account, and for an admin's users."""

from typing import Any

from django import forms
from django.contrib.auth import forms as auth

from wbcportal.accounts.models import Role
from wbcportal.accounts.tokens import MOST_DAYS


def password_field(label: str, kind: str = "current-password", help_text: str = "") -> forms.CharField:
    return forms.CharField(
        label=label, strip=False, widget=forms.PasswordInput({"autocomplete": kind}), help_text=help_text
    )


def roles_field(initial: list[str]) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=Role.choices,
        initial=initial,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one role."},
    )


class SignInForm(auth.AuthenticationForm):
    error_messages = {"invalid_login": "That user name and password do not match.", "inactive": ""}


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}),
        help_text="The six digits in your authenticator app. Without your phone, give one of your recovery codes.",
    )


class NewPasswordForm(forms.Form):
    password = password_field(
        "Password", "new-password", "At least 8 characters; not a common password, nor like your name."
    )
    again = password_field("Password again", "new-password")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class ChangePasswordForm(NewPasswordForm):
    current = password_field("Current password")
    field_order = ["current"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["password"].label, self.fields["again"].label = "New password", "New password again"

    def clean_password(self) -> str:
        if self.cleaned_data["password"] == self.data.get("current"):
            raise forms.ValidationError("The new password must differ from the current one.")
        return self.cleaned_data["password"]


class UserForm(forms.Form):
    full_name = forms.CharField(max_length=150, required=False, help_text="Printed on signed reports.")
    roles = roles_field([Role.STAFF])


class InvitationForm(UserForm):
    username = auth.UsernameField(label="User name", max_length=150)
    field_order = ["username"]


class FirstUserForm(NewPasswordForm, InvitationForm):
    roles = roles_field(Role.values)
    field_order = ["username", "full_name", "roles"]


class ConfirmationForm(forms.Form):
    password = password_field("Your password")


class TwoStepForm(ConfirmationForm):
    code = forms.CharField(label="The app's code", max_length=40, widget=forms.TextInput({"autocomplete": "off"}))
    field_order = ["code"]


class TokenForm(ConfirmationForm):
    purpose = forms.CharField(label="What it is for", max_length=100)
    days = forms.IntegerField(label="Days that it lasts", min_value=1, max_value=MOST_DAYS, initial=90)
    field_order = ["purpose", "days"]
