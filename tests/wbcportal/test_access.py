"""Who may open each address. A route that the table lacks fails the first test."""

import re
from collections import defaultdict
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from tests.support.people import Person
from wbcportal.accounts.pairing import make_code
from wbcportal.audit.models import Event
from wbcportal.ops.management.commands.up import in_the_clear
from wbcportal.smears.models import Smear

STAFF, PATHOLOGIST, ADMIN = {"staff"}, {"pathologist"}, {"admin"}
BENCH = STAFF | PATHOLOGIST
USERS = BENCH | ADMIN
PUBLIC = USERS | {"nobody"}
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
SMEAR = "api/v1/smears/<id:smear_id>/"

# Who gets past the door, for all methods or for each. An action may refuse more, as for a referred smear.
TABLE = {
    "healthz": PUBLIC,
    # Accounts
    "sign-in/": PUBLIC,
    "setup/<str:key>/": PUBLIC,
    "password/<id:user_id>/<str:key>/": PUBLIC,
    "sign-in/code/": PUBLIC,
    "session/": PUBLIC,
    "sign-out/": USERS,
    "two-step/": USERS,
    "tokens/": USERS,
    "tokens/<slug:key>/revoke/": USERS,
    "password/": USERS,
    # The bench's pages
    "": USERS,  # an admin is sent on to the cohorts
    "patients/": BENCH,
    "patients/find/": BENCH,
    "patients/<id:patient_id>/": BENCH,
    "patients/<id:patient_id>/merge/<id:duplicate_id>/": BENCH,
    "patients/<id:patient_id>/merged/": BENCH,
    "patients/<id:patient_id>/new-smear/": BENCH,
    "smears/next/": BENCH,
    "smears/<id:smear_id>/": BENCH,
    "smears/<id:smear_id>/camera/": BENCH,
    "smears/<id:smear_id>/pair/": PUBLIC,
    "demo/smear.zip": BENCH,
    "authority.crt": PUBLIC,
    "smears/<id:smear_id>/report/": BENCH,
    "smears/<id:smear_id>/report/<id:version>/": BENCH,
    # The admin's pages
    "cohorts/": ADMIN,
    "cohorts/<id:cohort_id>/delete/": ADMIN,
    "cohorts/exports/": ADMIN,
    "validation/": ADMIN,
    "audit/": ADMIN,
    "settings/": ADMIN,
    "settings/users/": ADMIN,
    "settings/users/<id:user_id>/": ADMIN,
    "settings/thresholds/": dict.fromkeys(METHODS, PATHOLOGIST | ADMIN) | {"POST": ADMIN},
    "settings/thresholds/decide/": PATHOLOGIST | ADMIN,
    "site-model/": PATHOLOGIST | ADMIN,
    "site-model/fit/": PATHOLOGIST | ADMIN,
    "site-model/<id:model_id>/": PATHOLOGIST | ADMIN,
    "site-model/<id:model_id>/decide/": PATHOLOGIST,
    "settings/intervals/": ADMIN,
    "settings/phrases/": ADMIN,
    "settings/status/": ADMIN,
    "api/v1/status/": ADMIN,
    "microscopes/": ADMIN,
    "microscopes/<id:microscope_id>/retire/": ADMIN,
    "lis/": ADMIN,
    "lis/<id:delivery_id>/send/": ADMIN,
    "lis/<id:delivery_id>/give-up/": ADMIN,
    # The API: records
    "api/v1/schema/": PUBLIC,
    "api/v1/docs/": PUBLIC,
    "api/v1/patients/": BENCH,
    "api/v1/patients/lookup/": BENCH,
    "api/v1/patients/search/": BENCH,
    "api/v1/smears/lookup/": BENCH,
    "api/v1/smears/search/": BENCH,
    "api/v1/patients/<id:patient_id>/": BENCH,
    "api/v1/microscopes/": BENCH,
    "api/v1/smears/": BENCH,
    SMEAR: BENCH,
    SMEAR + "history/": BENCH,
    # The API: images
    SMEAR + "uploads/": BENCH,
    SMEAR + "uploads/acknowledge/": BENCH,
    SMEAR + "images/": BENCH,
    SMEAR + "images/<id:image_id>/picture/": BENCH,
    SMEAR + "repeats/": BENCH,
    SMEAR + "repeats/<id:cell_id>/count/": BENCH,
    SMEAR + "images/selected/": BENCH,
    SMEAR + "transfers/<slug:key>/": BENCH,
    SMEAR + "transfers/<slug:key>/finish/": BENCH,
    SMEAR + "images/<id:image_id>/tiles/<id:halvings>/<id:column>/<id:row>/": BENCH,
    SMEAR + "images/<id:image_id>/more/": BENCH,
    SMEAR + "images/<id:image_id>/regions/": BENCH,
    SMEAR + "images/<id:image_id>/exclude/": BENCH,
    SMEAR + "sheets/<uuid:sheet_id>/": BENCH,
    SMEAR + "camera/": BENCH,
    SMEAR + "camera/code/": BENCH,
    # The API: review
    SMEAR + "review/": BENCH,
    SMEAR + "cells/": BENCH,
    SMEAR + "cells/<id:cell_id>/explanation/": BENCH,
    SMEAR + "second-opinion/": BENCH,
    SMEAR + "labels/": BENCH,
    SMEAR + "outlines/": BENCH,
    SMEAR + "images/<id:image_id>/cells/": BENCH,
    SMEAR + "cells/<id:cell_id>/alike/": BENCH,
    "api/v1/references/": BENCH,
    "api/v1/references/<id:cell_id>/": PATHOLOGIST,
    SMEAR + "marks/": BENCH,
    SMEAR + "observations/": BENCH,
    SMEAR + "reanalyse/": BENCH,
    SMEAR + "refer/": BENCH,
    SMEAR + "retry/": BENCH,
    # The API: signing
    SMEAR + "void/": BENCH,
    SMEAR + "sign/": BENCH,
    SMEAR + "preliminary/": BENCH,
    SMEAR + "amend/": PATHOLOGIST,
    SMEAR + "amend/abandon/": PATHOLOGIST,
    SMEAR + "retract/": BENCH,
    SMEAR + "move/": BENCH,
    "api/v1/patients/<id:patient_id>/correct/": BENCH,
    "api/v1/patients/duplicates/": BENCH,
    "api/v1/patients/<id:patient_id>/merge/": BENCH,
    "api/v1/patients/<id:patient_id>/unmerge/": BENCH,
    SMEAR + "images/move/": BENCH,
    # Work in bulk
    "import/": BENCH,
    "import/folders/": BENCH,
    "import/held/": BENCH,
    "import/held/<id:file_id>/": BENCH,
    "api/v1/bulk-uploads/": BENCH,
    "api/v1/bulk-uploads/zip/": BENCH,
    "api/v1/bulk-uploads/<id:batch_id>/": BENCH,
    "api/v1/bulk-uploads/<id:batch_id>/confirm/": BENCH,
    "api/v1/bulk-uploads/<id:batch_id>/files/": BENCH,
    "api/v1/held-files/": BENCH,
    "api/v1/held-files/<id:file_id>/picture/": BENCH,
    "api/v1/held-files/file/": BENCH,
    "api/v1/held-files/discard/": BENCH,
    "api/v1/orders/preview/": BENCH,
    "api/v1/orders/import/": BENCH,
    "api/v1/orders/template.xlsx": BENCH,
    # Calls
    "calls/alert/": BENCH,
    "api/v1/calls/": BENCH,
    SMEAR + "calls/": BENCH,
    SMEAR + "calls/acknowledge/": BENCH,
    SMEAR + "calls/attempts/": BENCH,
    SMEAR + "calls/<id:call_id>/close/": BENCH,
    # The API: reports
    SMEAR + "reports/": BENCH,
    SMEAR + "reports/<id:version>/pdf/": BENCH,
    SMEAR + "reports/<id:version>/hl7/": BENCH,
    "api/v1/cohorts/statistics/": ADMIN,
    "api/v1/lis/": ADMIN,
    "api/v1/lis/outbox/": ADMIN,
    "api/v1/lis/outbox/<id:delivery_id>/send/": ADMIN,
    "api/v1/lis/outbox/<id:delivery_id>/give-up/": ADMIN,
    # The API: administration
    "api/v1/cohorts/export.csv": ADMIN,
    "api/v1/cohorts/summary.csv": ADMIN,
    "api/v1/cohorts/dictionary.csv": ADMIN,
    "api/v1/cohorts/": ADMIN,
    "api/v1/cohorts/<id:cohort_id>/": ADMIN,
    "api/v1/cohorts/lists/": ADMIN,
    "api/v1/cohorts/exports/": ADMIN,
    "api/v1/cohorts/exports/<id:export_id>/file/": ADMIN,
    "api/v1/validation/": ADMIN,
    "api/v1/validation/report.pdf": ADMIN,
    "api/v1/validation/manual-counts/": ADMIN,
    "api/v1/audit/": ADMIN,
    "api/v1/audit/export.csv": ADMIN,
    "api/v1/users/": ADMIN,
    "api/v1/users/<id:user_id>/": ADMIN,
    "api/v1/users/<id:user_id>/tokens/": ADMIN,
    "api/v1/users/<id:user_id>/reset-password/": ADMIN,
    "api/v1/users/<id:user_id>/reset-two-step/": ADMIN,
    "api/v1/users/<id:user_id>/unlock/": ADMIN,
    "api/v1/tokens/": USERS,
    "api/v1/tokens/<slug:key>/": USERS,
    "api/v1/settings/": ADMIN,
    "api/v1/settings/thresholds/": PATHOLOGIST | ADMIN,
    "api/v1/settings/thresholds/propose/": ADMIN,
    "api/v1/settings/thresholds/decide/": PATHOLOGIST | ADMIN,
    "api/v1/site-models/": PATHOLOGIST | ADMIN,
    "api/v1/site-models/<id:model_id>/": PATHOLOGIST | ADMIN,
    "api/v1/site-models/<id:model_id>/approve/": PATHOLOGIST,
    "api/v1/site-models/<id:model_id>/reject/": PATHOLOGIST,
    "api/v1/site-models/<id:model_id>/roll-back/": PATHOLOGIST,
    "api/v1/site-models/<id:model_id>/file/": PATHOLOGIST | ADMIN,
    "api/v1/settings/microscopes/": ADMIN,
    "api/v1/settings/microscopes/<id:microscope_id>/retire/": ADMIN,
}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def test_the_table_has_every_route_and_no_other():
    assert set(routes()) == set(TABLE)


@pytest.fixture
def address(staff):
    smear = Smear.objects.get(pk=staff.smear_of({"lymphocyte": 100}))
    ids = defaultdict(
        lambda: 1,
        smear_id=smear.pk,
        patient_id=smear.patient_id,
        image_id=smear.images.get().pk,
        cell_id=smear.cells.first().pk,
        sheet_id=smear.sheets.first().pk,
    )
    return lambda route: "/" + re.sub(r"<\w+:(\w+)>", lambda match: str(ids[match[1]]), route)


def knock(client, person, method, path):
    """Whether a request is let in, as the status or the redirect says. Whatever it did is undone."""
    client.cookies.clear()
    if person:
        client.cookies.load({name: cookie.value for name, cookie in person.browser.cookies.items()})
    with transaction.atomic():
        response = client.generic(method, path)
        audited = Event.objects.filter(action="access.refused").exists()
        transaction.set_rollback(True)
    if response.status_code == 403:
        return "refused" if audited else "refused, but not audited"
    if response.status_code == 401 or response.get("Location", "").startswith("/sign-in/?next="):
        return "asked to sign in"
    return "no such method" if response.status_code == 405 else "let in"


@pytest.mark.slow
@pytest.mark.parametrize("role", sorted(PUBLIC))
def test_every_route_lets_in_those_that_the_table_names_and_no_others(client, address, role):
    person, wrong = None if role == "nobody" else Person("walker", role), []
    for route, row in TABLE.items():
        for method in METHODS:
            allowed = row.get(method, set()) if isinstance(row, dict) else row
            expected = "let in" if role in allowed else "refused" if person else "asked to sign in"
            found = knock(client, person, method, address(route))
            if found not in (expected, "no such method"):
                wrong.append(f"{method} /{route}: {found}")
    assert wrong == []


@pytest.mark.slow
def test_a_phone_that_scanned_a_code_is_nobody_beyond_its_smears_camera_page(client, staff, address):
    phone = SimpleNamespace(browser=Client())
    phone.browser.post(
        address("smears/<id:smear_id>/pair/"), {"code": make_code(Smear.objects.get().pk, by=staff.user)}
    )
    its_own = {
        "smears/<id:smear_id>/camera/",
        "sign-out/",
        *(SMEAR + end for end in ("camera/", "uploads/", "images/")),
    }
    guarded = [route for route, row in TABLE.items() if row != PUBLIC]
    answers = {route: {knock(client, phone, method, address(route)) for method in ("GET", "POST")} for route in guarded}
    assert {route for route, found in answers.items() if found != {"asked to sign in"}} == its_own
    assert knock(client, phone, "GET", f"/api/v1/smears/{staff.register()}/camera/") == "asked to sign in"


def test_an_admins_start_page_shows_no_patient(admin):
    assert admin.browser.get("/").headers["Location"] == "/cohorts/"


def test_a_picture_cannot_be_fetched_through_another_smear(staff):
    first, second = (staff.smear_of({"lymphocyte": 1}) for _ in range(2))
    image = staff.get(f"smears/{first}/images/")[0]["id"]
    assert staff.api.get(f"/api/v1/smears/{first}/images/{image}/picture/").status_code == 200
    assert staff.api.get(f"/api/v1/smears/{second}/images/{image}/picture/").status_code == 404


def test_a_session_needs_its_csrf_token_for_the_api(staff):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = staff.browser.cookies
    assert browser.post("/api/v1/patients/", {"mrn": "1", "family_name": "X"}).status_code == 403


def test_records_are_not_cached_and_pages_carry_a_strict_policy(staff):
    response = staff.browser.get("/")
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert "unsafe" not in response.headers["Content-Security-Policy"]


def test_odd_requests_are_refused_and_do_not_crash(staff, admin):
    assert admin.api.get(f"/api/v1/smears/{10**30}/").status_code == 404
    assert Client().get("/api/v1/smears/", headers={"Authorization": "Token \xff\xfe"}).status_code == 401
    assert staff.api.post("/api/v1/patients/", "[" * 100_000, content_type="application/json").status_code == 400
    assert "too large" in staff.api.post("/api/v1/patients/", {"mrn": "x" * 4_000_000}).json()["detail"]


def test_up_refuses_to_listen_beyond_loopback_without_tls(settings, monkeypatch):
    assert [in_the_clear(host) for host in ("127.0.0.1", "localhost", "::1", "0.0.0.0", "")] == [False] * 3 + [True] * 2
    monkeypatch.setattr("wbcportal.ops.management.commands.up._free", lambda *where: pytest.fail("It would listen."))
    with pytest.raises(CommandError, match="unencrypted"):
        call_command("up", host="0.0.0.0")
    settings.PUBLIC_URL = "https://localhost"
    assert not in_the_clear("0.0.0.0")
