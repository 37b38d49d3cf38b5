import re
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone
from knox.models import AuthToken

from tests.support.people import PASSWORD, Person
from wbcportal.accounts import users
from wbcportal.accounts.actions import first_user_key, set_password
from wbcportal.accounts.models import User
from wbcportal.audit.models import Event
from wbcportal.ops.installation import password_link
from wbcportal.pages.accounts import BACKEND


def sign_in(name, password=PASSWORD):
    return Client().post("/sign-in/", {"username": name, "password": password})


def test_a_user_name_works_in_any_case(staff):
    assert sign_in("SAM").status_code == 302


def test_wrong_passwords_lock_out_that_user_alone_until_a_reset(staff, pathologist):
    for name in ["sam", "Sam"] * 5:
        sign_in(name, "wrong")
    assert sign_in("sam").status_code == 429
    assert sign_in("pat").status_code == 302
    set_password(staff.user, PASSWORD, by="test")
    assert sign_in("sam").status_code == 302


def test_a_password_typed_as_the_name_is_not_kept(db):
    sign_in("my secret words", "")
    sign_in("my secret words", "x")
    assert [event.summary for event in Event.objects.all()] == ["Refused a password for (unknown)"]


def test_the_first_users_link_works_once(db):
    link = f"/setup/{first_user_key()}/"
    form = {"username": "First", "roles": ["staff", "admin"], "password": PASSWORD, "again": PASSWORD}
    assert Client().post("/setup/guess/", form).status_code == 404
    assert Client().post(link, form | {"password": "password", "again": "password"}).status_code == 200
    assert "First name the laboratory" in Client().post(link, form, follow=True).text
    assert Client().post(link, form | {"username": "second"}).status_code == 404
    assert list(User.objects.values_list("username", "roles")) == [("first", ["staff", "admin"])]


def test_a_password_link_works_once_and_ends_old_sessions(staff):
    set_password(staff.user, None, by="test")
    assert staff.browser.get("/").status_code == 302
    link, form = password_link(staff.user), {"password": "another good one", "again": "another good one"}
    assert Client().post(link, form).status_code == 302
    assert Client().post(link, form).status_code == 404
    assert sign_in("sam", "another good one").status_code == 302


def test_changing_a_password_needs_the_current_one(staff):
    form = {"current": "wrong", "password": "another good one", "again": "another good one"}
    assert "That is not your password" in staff.browser.post("/password/", form).text
    assert staff.browser.post("/password/", form | {"current": PASSWORD}).status_code == 302
    assert staff.browser.get("/").status_code == 200
    assert sign_in("sam", "another good one").status_code == 302


def link_in(response):
    return re.search(r'id="link">http://testserver(\S+)<', response.text)[1]


def actions_of(*prefixes):
    return [event.action for event in Event.objects.order_by("pk") if event.action.startswith(prefixes)]


def test_a_refused_form_leaves_no_password_in_the_database(staff):
    staff.browser.post("/password/", {"current": "nearly it", "password": "the new one!", "again": "the new one!"})
    stored = AccessAttempt.objects.get().post_data
    assert "nearly it" not in stored
    assert "the new one" not in stored


@pytest.mark.parametrize(
    ("password", "fault"),
    [("short", "too short"), ("password1", "too common"), ("93817265041", "numeric"), ("Margarethe1", "too similar")],
)
def test_the_rules_for_a_password(admin, password, fault):
    link = link_in(admin.browser.post("/settings/users/", {"username": "margarethe", "roles": ["staff"]}))
    assert fault in Client().post(link, {"password": password, "again": password}).text
    assert not User.objects.get(username="margarethe").has_usable_password()


def test_wrong_passwords_at_signing_lock_out_signing_and_signing_in_until_an_admin_lifts_it(staff, admin):
    smear = staff.smear_of({"lymphocyte": 100})
    assert [staff.sign(smear, password="wrong").status_code for _ in range(10)] == [400] * 9 + [429]
    assert (staff.sign(smear).status_code, sign_in("sam").status_code) == (429, 429)
    assert staff.smear(smear)["status"] == "ready"
    assert "Locked out" in admin.browser.get("/settings/users/").text
    admin.browser.post(f"/settings/users/{staff.user.pk}/", {"do": "unlock"})
    assert staff.sign(smear).status_code == 200
    assert actions_of("user.locked", "user.unlocked") == ["user.locked_out", "user.unlocked"]


def test_an_invited_user_chooses_their_own_password_once(admin):
    body = {"username": "Nia", "full_name": "Nia Ó Sé", "roles": ["pathologist", "staff"]}
    assert admin.send("users/", **body, password=PASSWORD).status_code == 400
    invited = admin.send("users/", **body).json()
    assert (invited["user"]["roles"], invited["user"]["has_password"]) == (["staff", "pathologist"], False)
    assert "taken" in admin.send("users/", **body).json()["detail"]
    form = {"password": PASSWORD, "again": PASSWORD}
    assert [Client().post(invited["link"], form).status_code for _ in range(2)] == [302, 404]
    assert sign_in("nia").status_code == 302


def test_a_new_link_or_disabling_kills_the_last_link(admin):
    first = link_in(admin.browser.post("/settings/users/", {"username": "nia", "roles": ["staff"]}))
    page = f"/settings/users/{User.objects.get(username='nia').pk}/"
    second = link_in(admin.browser.post(page, {"do": "reset"}))
    assert (Client().get(first).status_code, Client().get(second).status_code) == (404, 200)
    for do in ("disable", "enable"):
        admin.browser.post(page, {"do": do})
        assert Client().get(second).status_code == 404


def test_an_admin_cannot_change_their_own_roles_or_access(admin):
    own = f"users/{admin.user.pk}/"
    assert admin.send(own, "patch", roles=["admin", "pathologist"]).status_code == 403
    assert admin.send(own, "patch", is_active=False).status_code == 403
    for do in ("disable", "reset", "two-step", "unlock"):
        assert admin.browser.post(f"/settings/{own}", {"do": do}).status_code == 403
    admin.browser.post(f"/settings/{own}", {"do": "save", "full_name": "Ada L", "roles": ["pathologist"]})
    assert [admin.get(own)[name] for name in ("full_name", "roles", "is_active")] == ["Ada L", ["admin"], True]


@pytest.mark.parametrize("change", [{"roles": ["staff"]}, {"is_active": False}])
def test_of_two_admins_who_remove_each_other_one_is_left(admin, change):
    other = Person("bob", "admin").user
    users.change(User.objects.get(pk=other.pk), change, by=admin.user)
    with pytest.raises(PermissionDenied):
        users.change(admin.user, change, by=other)  # as read before the first change


def test_disabling_ends_sessions_and_tokens_at_once_and_enabling_revives_neither(staff, admin):
    unused = Client()
    unused.force_login(staff.user, BACKEND)
    assert admin.send(f"users/{staff.user.pk}/", "patch", is_active=False).status_code == 200
    assert (staff.api.get("/api/v1/smears/").status_code, staff.browser.get("/").status_code) == (401, 302)
    assert sign_in("sam").status_code == 200
    with pytest.raises(CommandError, match="disabled"):
        call_command("token", "sam")
    admin.send(f"users/{staff.user.pk}/", "patch", is_active=True)
    assert (staff.api.get("/api/v1/smears/").status_code, unused.get("/").status_code) == (401, 302)
    assert sign_in("sam").status_code == 302


def test_a_form_that_names_one_field_changes_no_other(staff, admin):
    admin.api.patch(f"/api/v1/users/{staff.user.pk}/", "full_name=Sam", "application/x-www-form-urlencoded")
    assert [admin.get(f"users/{staff.user.pk}/")[name] for name in ("full_name", "is_active")] == ["Sam", True]


def test_a_change_of_roles_holds_from_the_next_request(staff, admin):
    admin.browser.post(f"/settings/users/{staff.user.pk}/", {"do": "save", "roles": ["admin"]})
    assert staff.api.get("/api/v1/smears/").status_code == 403
    assert admin.get("audit/?kind=users")["results"][0]["details"] == ["Roles: from Lab staff to Admin."]


def works(token):
    return Client().get("/api/v1/tokens/", headers={"Authorization": f"Token {token}"}).status_code == 200


def test_a_token_needs_the_password_is_stored_hashed_and_expires(staff):
    assert staff.send("tokens/", password="wrong").status_code == 400
    page = staff.browser.post("/tokens/", {"purpose": "Analyser", "days": 2, "password": PASSWORD}).text
    token = re.search(r'id="token">(\w+)<', page)[1]
    assert works(token)
    assert token not in str([*AuthToken.objects.values(), *Event.objects.values(), *Session.objects.values()])
    assert token not in staff.browser.get("/tokens/").text
    stored = AuthToken.objects.filter(token_key=staff.get("tokens/")[-1]["key"])
    assert round((stored.get().expiry - timezone.now()) / timedelta(days=1)) == 2
    stored.update(expiry=timezone.now())
    assert not works(token)


def test_a_token_is_revoked_by_its_owner_or_an_admin(staff, pathologist, admin):
    first, second = (staff.send("tokens/", password=PASSWORD).json()["token"] for _ in range(2))
    keys = [token["key"] for token in admin.get(f"users/{staff.user.pk}/tokens/")[1:]]
    assert pathologist.send(f"tokens/{keys[0]}/", "delete").status_code == 403
    staff.browser.post(f"/tokens/{keys[0]}/revoke/")
    assert (works(first), works(second)) == (False, True)
    assert admin.send(f"tokens/{keys[1]}/", "delete").status_code == 204
    assert not works(second)


@pytest.fixture
def wait(monkeypatch):
    """Lets minutes pass."""
    clock = [time.time()]
    monkeypatch.setattr("wbcportal.lab.middleware.time", SimpleNamespace(time=lambda: clock[0]))
    return lambda minutes: clock.__setitem__(0, clock[0] + 60 * minutes)


def test_an_idle_session_ends_whatever_its_pages_fetch(staff, admin, wait):
    admin.send("settings/", "patch", idle_minutes=5)
    for _ in range(3):
        assert staff.browser.get("/").status_code == 200
        wait(4)
    assert staff.browser.get("/session/", headers={"X-Background": "1"}).json() == {
        "user": staff.user.pk,
        "seconds": pytest.approx(60),
    }
    assert staff.browser.post("/", headers={"HX-Request": "true"}).status_code == 200
    assert staff.browser.get("/api/v1/smears/").status_code == 200
    wait(1.1)
    assert staff.browser.get("/api/v1/smears/").status_code == 401
    assert "after 5 idle minutes" in staff.browser.get("/", follow=True).text
    assert Event.objects.get(action="user.signed_out").summary == "Was signed out after 5 idle minutes"
    assert staff.api.get("/api/v1/smears/").status_code == 200
