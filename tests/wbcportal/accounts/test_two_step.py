import re
from base64 import b32decode
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.core.management import call_command
from django.test import Client
from django_otp.oath import totp

from tests.support.people import PASSWORD
from wbcportal.accounts.actions import set_password
from wbcportal.audit.models import Event
from wbcportal.ops.installation import password_link


class Phone:
    def __init__(self, person):
        page = person.browser.get("/two-step/").text
        self.key = b32decode(re.search(r'id="key">([A-Z2-7 ]+)<', page)[1].replace(" ", ""))
        for wrong in ({"code": "12345", "password": PASSWORD}, {"code": self.code(), "password": "wrong"}):
            assert "is on" not in person.browser.post("/two-step/", wrong).text
        self.first = self.code()
        page = person.browser.post("/two-step/", {"code": self.first, "password": PASSWORD}).text
        self.recovery = re.search(r'id="codes">([^<]+)<', page)[1].split()

    def code(self, later=0):
        return f"{totp(self.key, drift=later):06}"


@pytest.fixture
def phone(staff):
    return Phone(staff)


def halfway():
    browser = Client()
    response = browser.post("/sign-in/", {"username": "sam", "password": PASSWORD, "next": "/patients/"})
    assert response.headers["Location"] == "/sign-in/code/"
    return browser


def give(browser, code):
    return browser.post("/sign-in/code/", {"code": code})


def test_the_password_alone_opens_nothing(phone):
    browser = halfway()
    assert (browser.get("/").status_code, browser.get("/api/v1/smears/").status_code) == (302, 401)
    code = phone.code(later=1)
    assert give(Client(), code).headers["Location"] == "/sign-in/"
    assert give(browser, f" {code[:3]} {code[3:]}").headers["Location"] == "/patients/"
    assert browser.get("/").status_code == 200


def test_a_code_works_once_and_a_wrong_one_brings_a_wait(phone, settings):
    settings.OTP_TOTP_THROTTLE_FACTOR = 60
    assert "wrong, or has been used" in give(browser := halfway(), phone.first).text
    assert "more seconds" in give(browser, phone.code(later=1)).text


def test_wrong_codes_lead_to_the_lock_out_however_often_the_password_is_right(phone):
    AccessAttempt.objects.all().delete()  # the wrong password while setting up
    assert [give(halfway(), "000000x").status_code for _ in range(9)] == [200] * 9
    browser = halfway()
    assert [give(browser, code).status_code for code in ("0", phone.recovery[0])] == [429, 429]
    assert Event.objects.filter(summary="Refused a sign-in code for sam").count() == 11


def test_a_recovery_code_works_once_and_is_not_stored(staff, phone):
    staff.user.refresh_from_db()
    assert len(set(phone.recovery)) == 8
    assert phone.recovery[0].replace("-", "") not in str(staff.user.recovery_codes)
    assert give(halfway(), phone.recovery[0].upper().replace("-", " ")).status_code == 302
    assert give(halfway(), phone.recovery[0]).status_code == 200


def test_a_password_link_does_not_skip_the_second_step(staff, phone):
    waiting = halfway()
    staff.user.refresh_from_db()
    set_password(staff.user, None, by="test")
    assert give(waiting, phone.recovery[0]).headers["Location"] == "/sign-in/"
    response = (browser := Client()).post(password_link(staff.user), {"password": PASSWORD, "again": PASSWORD})
    assert (response.headers["Location"], browser.get("/").status_code) == ("/sign-in/code/", 302)


@pytest.mark.parametrize("by", ["admin", "command", "self"])
def test_turning_it_off(staff, admin, phone, by):
    assert "is on" in staff.browser.post("/two-step/", {"off": "", "password": "wrong"}).text
    if by == "admin":
        admin.browser.post(f"/settings/users/{staff.user.pk}/", {"do": "two-step"})
    elif by == "command":
        call_command("resettwostep", "sam", stdout=StringIO())
    else:
        staff.browser.post("/two-step/", {"off": "", "password": PASSWORD})
    assert staff.browser.get("/").status_code == (200 if by == "self" else 302)
    assert Client().post("/sign-in/", {"username": "sam", "password": PASSWORD}).headers["Location"] == "/"
    assert Event.objects.filter(action="user.two_step_off").count() == 1


def test_a_site_can_require_it(staff, admin):
    admin.send("settings/", "patch", two_step_required=True)
    for page in ("/", "/tokens/"):
        assert staff.browser.get(page).headers["Location"] == "/two-step/"
    assert staff.browser.post("/api/v1/tokens/", {"password": PASSWORD}).status_code == 401
    Phone(staff)
    assert staff.browser.get("/").status_code == 200
