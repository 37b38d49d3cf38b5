"""A user's own password, two-step sign-in and API tokens."""

from base64 import b32encode
from textwrap import wrap

import segno
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from wbcportal.accounts import actions, tokens, two_step
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.accounts.sign_ins import confirm_password
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.account_forms import ChangePasswordForm, ConfirmationForm, TokenForm, TwoStepForm

OFFERED_KEY = "two_step_key"  # in the session, until a code shows that the app has it


def change_password(request: HttpRequest) -> HttpResponse:
    user, form = permitted(request, Act.ACCOUNT), ChangePasswordForm(request.POST or None)
    if form.is_valid():
        with faults_on(form):
            confirm_password(request, user, form.cleaned_data["current"], "current")
            actions.set_password(user, form.cleaned_data["password"], by=user)
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed.")
            return redirect("change-password")
    return render(request, "account/password.html", {"form": form})


def second_step(request: HttpRequest) -> HttpResponse:
    user = permitted(request, Act.ACCOUNT)
    return _turn_off(request, user) if two_step.is_on(user) else _turn_on(request, user)


def _turn_on(request: HttpRequest, user: User) -> HttpResponse:
    key, form = request.session.setdefault(OFFERED_KEY, default_key()), TwoStepForm(request.POST or None)
    device = TOTPDevice(user=user, name="app", key=key)
    if form.is_valid():
        with faults_on(form):
            confirm_password(request, user, form.cleaned_data["password"])
            codes = two_step.turn_on(device, form.cleaned_data["code"])
            del request.session[OFFERED_KEY]
            update_session_auth_hash(request, user)
            return render(request, "account/two_step.html", {"codes": codes})
    picture = segno.make(device.config_url).svg_data_uri(scale=4, light="white")
    typed = " ".join(wrap(b32encode(device.bin_key).decode(), 4))
    return render(request, "account/two_step.html", {"form": form, "picture": picture, "key": typed})


def _turn_off(request: HttpRequest, user: User) -> HttpResponse:
    form = ConfirmationForm(request.POST if "off" in request.POST else None)  # and not a reload of turning it on
    if form.is_valid():
        with faults_on(form):
            confirm_password(request, user, form.cleaned_data["password"])
            two_step.turn_off(user, by=user)
            update_session_auth_hash(request, user)
            messages.success(request, "Two-step sign-in is off.")
            return redirect("two-step")
    return render(request, "account/two_step.html", {"form": form})


def own_tokens(request: HttpRequest) -> HttpResponse:
    user, form, issued = permitted(request, Act.ACCOUNT), TokenForm(request.POST or None), None
    if form.is_valid():
        with faults_on(form):
            confirm_password(request, user, form.cleaned_data.pop("password"))
            issued, form = tokens.issue_token(user, **form.cleaned_data, by=user), TokenForm()
    context = {"form": form, "issued": issued, "tokens": tokens.live().filter(user=user)}
    return render(request, "account/tokens.html", context)


@require_POST
def revoke_token(request: HttpRequest, key: str) -> HttpResponse:
    user = permitted(request, Act.ACCOUNT)
    token = get_object_or_404(tokens.live(), token_key=key)
    tokens.revoke(token, by=user)
    messages.success(request, "The token is revoked.")
    return redirect("tokens") if token.user == user else redirect("user", token.user_id)
