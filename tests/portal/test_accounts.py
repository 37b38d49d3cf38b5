from django.test import Client

from tests.portal.bench import PASSWORD
from wbcportal.accounts.actions import first_user_key, set_password
from wbcportal.accounts.models import User
from wbcportal.audit.models import Event
from wbcportal.ops.installation import password_link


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
    assert Client().post(link, form).status_code == 302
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
