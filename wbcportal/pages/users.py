"""The admin's pages for users."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from wbcportal.accounts import actions, tokens, two_step, users
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.accounts.sign_ins import locked_out
from wbcportal.pages.access import faults_on, permitted
from wbcportal.pages.account_forms import InvitationForm, UserForm


def everyone(request: HttpRequest) -> HttpResponse:
    admin, form = permitted(request, Act.USERS), InvitationForm(request.POST or None)
    if form.is_valid():
        with faults_on(form):
            return _link(request, users.invite(**form.cleaned_data, by=admin))
    people = User.objects.annotate(apps=Count("totpdevice")).order_by("-is_active", "username")
    return render(request, "settings/users.html", {"form": form, "people": people, "locked": locked_out()})


def one(request: HttpRequest, user_id: int) -> HttpResponse:
    admin, person, do = permitted(request, Act.USERS), get_object_or_404(User, pk=user_id), request.POST.get("do")
    form = UserForm(request.POST if do == "save" else None, initial=vars(person))
    form.fields["roles"].disabled = person == admin
    if do == "reset" and person.is_active:
        users.reset_password(person, by=admin)
        return _link(request, person)
    if done := _change(person, do, form, admin):
        messages.success(request, done)
        return redirect("user", person.pk)
    context = {
        "person": person,
        "form": form,
        "locked": person.username in locked_out(),
        "two_step": two_step.is_on(person),
        "tokens": tokens.live().filter(user=person),
    }
    return render(request, "settings/user.html", context)


def _change(person: User, do: str | None, form: UserForm, admin: User) -> str | None:
    """What was done, if anything."""
    if do == "save" and form.is_valid():
        users.change(person, form.cleaned_data, by=admin)
        return "The changes are saved."
    if do in ("enable", "disable"):
        users.change(person, {"is_active": do == "enable"}, by=admin)
        return f"{person} is {do}d."
    if do == "unlock":
        users.unlock(person, by=admin)
        return f"{person} can sign in again."
    if do == "two-step":
        users.reset_two_step(person, by=admin)
        return f"Two-step sign-in is off for {person}."
    return None


def _link(request: HttpRequest, person: User) -> HttpResponse:
    context = {"person": person, "link": actions.password_link(person, request.build_absolute_uri("/"))}
    return render(request, "settings/link.html", context)
