import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from tests.portal.bench import PASSWORD
from wbcportal.accounts.actions import first_user_key, set_password
from wbcportal.accounts.models import User
from wbcportal.audit.models import Event
from wbcportal.ops.installation import password_link
from wbcportal.smears.models import Smear

PUBLIC = {"sign-in/", "setup/<str:key>/", "password/<id:user_id>/<str:key>/", "api/v1/schema/", "healthz"}
ANY_USER = {"sign-out/", "password/"}
ADMINS = {"cohorts/", "audit/", "settings/", "microscopes/", "api/v1/cohorts/export.csv"}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


@pytest.fixture
def address(staff):
    smear = Smear.objects.get(pk=staff.smear_of({"lymphocyte": 100}))
    ids = {
        "smear_id": smear.pk,
        "patient_id": smear.patient_id,
        "microscope_id": 1,
        "image_id": smear.images.get().pk,
        "cell_id": smear.cells.first().pk,
        "sheet_id": smear.sheets.first().pk,
    }
    return lambda route: "/" + re.sub(r"<\w+:(\w+)>", lambda match: str(ids[match[1]]), route)


def test_every_address_needs_a_sign_in(address):
    assert set(routes()) > PUBLIC
    for route in set(routes()) - PUBLIC:
        for response in (Client().get(address(route)), Client().post(address(route))):
            if route.startswith("api/"):
                assert response.status_code == 401, route
            else:
                assert response.headers["Location"].startswith("/sign-in/"), route


def test_an_admin_sees_no_patient_or_smear(address, admin):
    assert admin.browser.get("/").headers["Location"] == "/cohorts/"
    for route in set(routes()) - PUBLIC - ANY_USER - ADMINS - {"", "microscopes/<id:microscope_id>/retire/"}:
        assert admin.browser.get(address(route)).status_code == 403, route
        assert admin.browser.post(address(route)).status_code == 403, route


def test_only_an_admin_opens_the_admins_pages(staff, pathologist, admin):
    for route in ADMINS:
        assert [person.browser.get("/" + route).status_code for person in (staff, pathologist, admin)] == [
            403,
            403,
            200,
        ]
    assert Event.objects.filter(action="access.refused", actor="sam").count() == len(ADMINS)


def test_a_picture_cannot_be_fetched_through_another_smear(staff):
    first, second = (staff.smear_of({"lymphocyte": 1}) for _ in range(2))
    image = staff.get(f"smears/{first}/images/")[0]["id"]
    assert staff.api.get(f"/api/v1/smears/{first}/images/{image}/picture/").status_code == 200
    assert staff.api.get(f"/api/v1/smears/{second}/images/{image}/picture/").status_code == 404


def test_a_session_needs_its_csrf_token_for_the_api(staff):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = staff.browser.cookies
    assert browser.post("/api/v1/patients/", {"mrn": "1", "family_name": "X"}).status_code == 403


def test_a_disabled_user_is_shut_out_at_once(staff):
    User.objects.update(is_active=False)
    assert staff.api.get("/api/v1/smears/").status_code == 401
    assert staff.browser.get("/").status_code == 302


def test_records_are_not_cached_and_pages_carry_a_strict_policy(staff):
    response = staff.browser.get("/")
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert "unsafe" not in response.headers["Content-Security-Policy"]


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


def test_odd_requests_are_refused_and_do_not_crash(staff, admin):
    assert admin.api.get(f"/api/v1/smears/{10**30}/").status_code == 404
    assert Client().get("/api/v1/smears/", headers={"Authorization": "Token \xff\xfe"}).status_code == 401
    assert staff.api.post("/api/v1/patients/", "[" * 100_000, content_type="application/json").status_code == 400
    assert "too large" in staff.api.post("/api/v1/patients/", {"mrn": "x" * 4_000_000}).json()["detail"]
