"""The first user, and passwords."""

from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare

from wbcportal.accounts import actions
from wbcportal.accounts.models import User
from wbcportal.pages.access import faults_on
from wbcportal.pages.forms import ChangePasswordForm, FirstUserForm, NewPasswordForm, SignInForm

BACKEND = "django.contrib.auth.backends.ModelBackend"

sign_in = LoginView.as_view(
    template_name="sign_in.html", form_class=SignInForm, extra_context={"has_users": lambda: User.objects.exists()}
)


@login_not_required
def first_user(request: HttpRequest, key: str) -> HttpResponse:
    if User.objects.exists() or not constant_time_compare(key, actions.first_user_key()):
        return _dead_link(request)
    form = FirstUserForm(request.POST or None)
    if form.is_valid():
        values = form.cleaned_data
        with faults_on(form):
            user = actions.add_first_user(
                values["username"], values["roles"], values["password"], full_name=values["full_name"]
            )
            login(request, user, BACKEND)
            return redirect("worklist")
    return render(request, "account_form.html", {"form": form, "title": "Make the first user", "button": "Make user"})


@login_not_required
def choose_password(request: HttpRequest, user_id: int, key: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not user or not default_token_generator.check_token(user, key):
        return _dead_link(request)
    form = NewPasswordForm(request.POST or None)
    if form.is_valid():
        actions.set_password(user, form.cleaned_data["password"], by=user)
        login(request, user, BACKEND)
        return redirect("worklist")
    title = f"Choose a password for {user}"
    return render(request, "account_form.html", {"form": form, "title": title, "button": "Set password"})


def change_password(request: HttpRequest) -> HttpResponse:
    form = ChangePasswordForm(request.POST or None)
    if form.is_valid():
        user = authenticate(request, username=request.user.get_username(), password=form.cleaned_data["current"])
        if isinstance(user, User):
            actions.set_password(user, form.cleaned_data["password"], by=user)
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed.")
            return redirect("worklist")
        form.add_error("current", "That is not your password.")
    return render(request, "account_form.html", {"form": form, "title": "Change your password", "button": "Change"})


def _dead_link(request: HttpRequest) -> HttpResponse:
    context = {"title": "This link no longer works", "detail": "It has been used, or it has expired."}
    return render(request, "error.html", context, status=404)
