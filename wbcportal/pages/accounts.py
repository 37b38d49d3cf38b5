"""Signing in, and the one-time links."""

import time

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare

from wbcportal.accounts import actions, two_step
from wbcportal.accounts.models import User
from wbcportal.accounts.pairing import CAMERA_ONLY
from wbcportal.accounts.permissions import Act, may
from wbcportal.lab.middleware import seconds_left
from wbcportal.lab.models import Site
from wbcportal.pages.access import faults_on
from wbcportal.pages.account_forms import CodeForm, FirstUserForm, NewPasswordForm, SignInForm

BACKEND = "django.contrib.auth.backends.ModelBackend"
HALFWAY = "halfway"  # in the session, between the password and the code
TIME_FOR_CODE = 600  # seconds


class SignIn(LoginView):
    template_name = "account/sign_in.html"
    form_class = SignInForm
    extra_context = {"has_users": lambda: User.objects.exists()}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return _let_in(self.request, form.get_user(), self.get_success_url())


def _let_in(request: HttpRequest, user: User, to: str = "worklist") -> HttpResponse:
    """Someone who has shown or chosen their password."""
    if CAMERA_ONLY in request.session:
        request.session.flush()
    if not two_step.is_on(user):
        login(request, user, BACKEND)
        return redirect(to)
    request.session.cycle_key()
    request.session[HALFWAY] = [user.pk, user.get_session_auth_hash(), time.time() + TIME_FOR_CODE, to]
    return redirect("sign-in-code")


@login_not_required
def sign_in_code(request: HttpRequest) -> HttpResponse:
    user_id, proof, until, to = request.session.get(HALFWAY, [None, "", 0, ""])
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not user or user.get_session_auth_hash() != proof or time.time() > until:
        return redirect("sign-in")
    form = CodeForm(request.POST or None)
    if form.is_valid():
        wait = two_step.seconds_to_wait(user)
        if authenticate(request, username=user.username, code=form.cleaned_data["code"]):
            del request.session[HALFWAY]
            login(request, user, BACKEND)
            return redirect(to)
        too_soon = f"After a wrong code there is a wait: {wait} more seconds. A recovery code needs none."
        form.add_error("code", too_soon if wait else "That code is wrong, or has been used.")
    return render(request, "account/form.html", {"form": form, "title": "Two-step sign-in", "button": "Sign in"})


@login_not_required
def session(request: HttpRequest) -> JsonResponse:
    """For static/idle.js: who is signed in, and for how much longer if they stay idle."""
    return JsonResponse({"user": request.user.pk, "seconds": seconds_left(request, Site.current())})


@login_not_required
def first_user(request: HttpRequest, key: str) -> HttpResponse:
    if User.objects.exists() or not constant_time_compare(key, actions.first_user_key()):
        return _dead_link(request)
    if settings.LAN_URL and request.META["REMOTE_ADDR"] not in [name.strip("[]") for name in settings.LAN_NAMES]:
        detail = "Open this link on the computer that runs the portal, or run `wbcportal adduser` there."
        return render(request, "error.html", {"title": "Not from the network", "detail": detail}, status=403)
    form = FirstUserForm(request.POST or None)
    if form.is_valid():
        values = form.cleaned_data
        with faults_on(form):
            user = actions.add_first_user(
                values["username"], values["roles"], values["password"], full_name=values["full_name"]
            )
            if not may(user, Act.SETTINGS):
                return _let_in(request, user)
            messages.info(request, "First name the laboratory, and check its time zone and WBC unit.")
            return _let_in(request, user, "site")
    return render(request, "account/form.html", {"form": form, "title": "Make the first user", "button": "Make user"})


@login_not_required
def choose_password(request: HttpRequest, user_id: int, key: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not user or not default_token_generator.check_token(user, key):
        return _dead_link(request)
    form = NewPasswordForm(request.POST or None)
    if form.is_valid():
        with faults_on(form):
            actions.set_password(user, form.cleaned_data["password"], by=user)
            return _let_in(request, user)
    title = f"Choose a password for {user}"
    return render(request, "account/form.html", {"form": form, "title": title, "button": "Set password"})


def _dead_link(request: HttpRequest) -> HttpResponse:
    context = {"title": "This link no longer works", "detail": "It has been used, or it has expired."}
    return render(request, "error.html", context, status=404)
