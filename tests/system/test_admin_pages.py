"""An admin's and a user's own pages, in Chromium, on a new laboratory."""

import re
import sqlite3
from base64 import b32decode
from contextlib import closing

import pytest
from django_otp.oath import totp
from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.system.portal import PASSWORD, Portal


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    with Portal(tmp_path_factory.mktemp("laboratory")).up() as portal:
        portal.script("admin")
        yield portal


def fill(page, button, **fields):
    for name, value in fields.items():
        page.locator(f"main [name={name}]").fill(value)
    page.get_by_role("button", name=button, exact=True).click()


def follow(page, *links):
    for link in links:
        page.get_by_role("link", name=link, exact=True).click()


def test_from_an_invitation_to_an_approved_threshold_and_a_disabled_user(laboratory, open_page):
    admin = open_page(laboratory.url)
    fill(admin, "Sign in", username="admin-script", password=PASSWORD)
    follow(admin, "Settings", "Users")
    admin.get_by_label("Pathologist").check()
    fill(admin, "Invite", username="nia", full_name="Nia <b>Example")

    nia = open_page(admin.locator("#link").inner_text())
    fill(nia, "Set password", password=PASSWORD, again=PASSWORD)
    nia.get_by_title("Your account").click()
    follow(nia, "Two-step sign-in")
    key = b32decode(nia.locator("#key").inner_text().replace(" ", ""))
    fill(nia, "Turn on", code=f"{totp(key):06}", password=PASSWORD)
    expect(nia.locator("#codes")).to_be_visible()
    fill(nia, "Sign out")
    fill(nia, "Sign in", username="nia", password=PASSWORD)
    fill(nia, "Sign in", code=f"{totp(key, drift=1):06}")

    follow(admin, "Thresholds")
    fill(admin, "Propose", critical_anc="0,75", reason="Local policy")
    nia.reload()
    follow(nia, "Thresholds to approve")
    fill(nia, "Approve")
    expect(nia.get_by_role("row", name="ANC is critical under")).to_contain_text("0.75")

    follow(admin, "Reference intervals")
    admin.get_by_label("Remove").first.check()
    fill(admin, "Save")
    follow(admin, "Users", "nia")
    fill(admin, "Disable")
    nia.reload()
    expect(nia.get_by_role("heading", name="Sign in")).to_be_visible()
    follow(admin, "Audit trail")
    for said in ("Disabled the user nia", "Removed the reference interval WBC 9–30", "from 0.5 ×10⁹/L to 0.75"):
        expect(admin.get_by_role("table")).to_contain_text(said)


def test_an_idle_page_stops_showing_its_patient_and_loses_no_upload(laboratory, open_page, tmp_path):
    script = laboratory.script("staff")
    page = open_page(f"{laboratory.url}/smears/{(smear := script.register())}/")
    page.clock.install()
    fill(page, "Sign in", username="staff-script", password=PASSWORD)
    patient = page.get_by_role("heading", name="Script, A")

    def time_out():
        expect(patient).to_be_visible()
        with closing(sqlite3.connect(laboratory.folder / "wbcportal.sqlite3")) as database, database:
            database.execute("DELETE FROM django_session")
        page.clock.fast_forward(20_000)
        expect(patient).to_be_hidden()

    time_out()
    expect(page).to_have_url(re.compile("/sign-in/"))
    fill(page, "Sign in", username="staff-script", password=PASSWORD)

    expect(patient).to_be_visible()
    page.route("**/images/", lambda route: route.abort())
    [(name, data)] = drawn(lymphocyte=1)
    (tmp_path / name).write_bytes(data)
    with page.expect_request("**/images/"):
        page.locator("input[type=file]:not([webkitdirectory])").first.set_input_files(tmp_path / name)
    time_out()
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_role("dialog")).to_be_in_viewport(ratio=1)
    page.unroute("**/images/")
    with page.context.expect_page() as opened:
        page.get_by_role("dialog").get_by_role("link").click()
    fill(opened.value, "Sign in", username="staff-script", password=PASSWORD)
    expect(patient).to_be_visible()
    expect(page.locator("#status")).to_have_text("To review")
    assert script.smear(smear)["differential"]["counts"] == {"lymphocyte": 1}


def test_every_page_of_an_admins_fits_a_phone(laboratory, open_page):
    page = open_page(laboratory.url, viewport={"width": 360, "height": 740})
    fill(page, "Sign in", username="admin-script", password=PASSWORD)
    follow(page, "Settings")
    expect(page.get_by_role("link", name="Status")).to_be_visible()
    widths = {}
    for address in page.locator("nav a").evaluate_all("links => links.map(link => link.href)"):
        page.goto(address)
        widths[address] = page.evaluate("document.documentElement.scrollWidth")
    assert len(widths) > 10
    assert widths == dict.fromkeys(widths, 360)


def test_the_apis_docs_work_under_the_strict_policy_and_fetch_nothing_from_elsewhere(laboratory, open_page):
    page, fetched = open_page("about:blank"), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{laboratory.url}/api/v1/docs/")
    page.get_by_text("/api/v1/patients/", exact=True).click()
    expect(page.get_by_text("Idempotency-Key").first).to_be_visible()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.get_by_text("Authentication credentials were not provided")).to_be_visible()
    assert [url for url in fetched if not url.startswith((laboratory.url, "data:"))] == []
