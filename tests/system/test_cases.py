"""Three cases that an inspector would ask about, played through in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.support.real_images import DATA, needs_real_images
from tests.system.browser import button, enter, region, tiles
from tests.system.portal import PASSWORD, Portal

ROLES = {"night": ["staff"], "day": ["staff"], "doctor": ["pathologist"], "solo": ["staff", "pathologist", "admin"]}


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    with Portal(tmp_path_factory.mktemp("laboratory")).up() as portal:
        for name, roles in ROLES.items():
            portal.run("adduser", name, *(f"--role={role}" for role in roles), "--password-stdin", stdin=PASSWORD)
        yield portal
        assert portal.run("verify").returncode == 0
    assert "Traceback" not in portal.output


@pytest.fixture(scope="module")
def scanner(laboratory):
    return laboratory.script("staff")


@pytest.fixture
def at_work(laboratory, open_page):
    def at_work(name, address="/"):
        page = open_page(laboratory.url + address)
        enter(page, name, PASSWORD)
        return page

    return at_work


def patient(scanner, mrn, name):
    details = {"mrn": mrn, "family_name": name, "given_name": "Test", "birth_date": "1984-02-03", "sex": "F"}
    return scanner.post("patients/", json=details)["id"]


def scanned(scanner, patient, files, **order):
    order |= {"requester": "On-call doctor", "ward": "Emergency", "telephone": "4410"}
    smear = scanner.upload(scanner.register(patient, expected_images=len(files), **order), files)
    return scanner.finished(smear)


def ask(page, name):
    """Opens a dialog, and goes through the cells that have not been on the screen if it demands that."""
    while True:
        button(page, name).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        if not button(page, "Show them").count():
            return page.get_by_role("dialog")
        button(page, "Show them").click()
        page.wait_for_timeout(100)


def fill(dialog, submit, texts, *ticks):
    for label, text in texts.items():
        dialog.get_by_label(label).fill(text)
    for label in ticks:
        dialog.get_by_label(label).check()
    button(dialog, submit).click()
    expect(dialog).to_be_hidden()


def phone(page, whom, outcome):
    fill(ask(page, "Record a call…"), "Record", {"Whom you phoned": whom}, outcome)


def relabel(page, group, label):
    tiles(page, group).first.click()
    button(region(page, "Relabel"), label).click()


@pytest.mark.parametrize("images", ["drawn", pytest.param("real", marks=needs_real_images)])
def test_a_new_apl_at_night_with_no_pathologist_in(scanner, at_work, images):
    files = drawn(seed=7, blast=9, lymphocyte=3)
    if images == "real":
        files = [(path.name, path.read_bytes()) for path in sorted((DATA / "hopkins/test/Patient_73").iterdir())]
    night = at_work("night", "/patients/")
    smear = scanned(scanner, patient(scanner, f"apl-{images}", "Night"), files, wbc=2.1)

    alert = region(night, "Calls to make")
    expect(alert).to_contain_text("New blasts")
    alert.get_by_role("link", name=f"apl-{images}").click()
    if not smear["flags"]["apl"]:
        fill(ask(night, "Refer…"), "Refer", {"What should they look at?": "Bundles of rods"}, "Exclude APL now")
    expect(alert).to_contain_text("Exclude APL now")
    expect(button(night, "Sign…")).to_be_disabled()
    button(alert, "Acknowledge").click()
    expect(alert).not_to_contain_text("Phone now")
    phone(night, "Emergency, 4410", "Not reached")
    fill(ask(night, "Preliminary report…"), "Release", {"Password": PASSWORD})
    expect(night.locator("#status")).to_contain_text("For a pathologist")
    expect(region(night, "Calls")).to_contain_text("To be phoned")
    phone(night, "The haematologist on call", "Reached, and read back")
    expect(region(night, "Calls")).to_contain_text("all closed")
    night.get_by_role("link", name="Preliminary, version 1").click()
    for text in ("Preliminary", "Not yet confirmed by a pathologist", "Exclude APL now", "not reached"):
        expect(night.get_by_role("article")).to_contain_text(text)

    doctor = at_work("doctor", f"/smears/{smear['id']}/")
    expect(doctor.locator("#status")).to_be_visible()
    if smear["flags"]["undecided"]:
        expect(button(doctor, "Sign…")).to_be_disabled()
        button(region(doctor, "Possible blasts"), "Select all").click()
        button(region(doctor, "Relabel"), "Abnormal promyelocyte").click()
    texts = {"Comment": "APL until proved otherwise", "Password": PASSWORD}
    dialog, ticks = ask(doctor, "Sign…"), [re.compile("Confirm: (AML|Blasts)"), "Confirm: Exclude APL now"]
    if scanner.smear(smear["id"])["flags"]["aml"] != smear["flags"]["aml"]:  # graver than what was phoned at night
        texts["Whom you phoned"] = "The haematologist on call"
        ticks.append("Reached, and read back")
    fill(dialog, "Sign", texts, *ticks)
    doctor.get_by_role("link", name="Open the signed report").click()
    for text in ("Final, version 2", "The pathologist confirmed this flag", "The haematologist on call"):
        expect(doctor.get_by_role("article")).to_contain_text(text)


def test_a_smear_found_under_the_wrong_patient_after_signing(scanner, at_work):
    patient(scanner, "R 200", "Right")
    smear = scanned(scanner, patient(scanner, "W100", "Wrong"), drawn(segmented_neutrophil=4, lymphocyte=4), wbc=6)
    day = at_work("day", f"/smears/{smear['id']}/")
    relabel(day, "Lymphocyte", "Monocyte")
    fill(ask(day, "Sign…"), "Sign", {"Comment": "Few cells", "Password": PASSWORD})

    dialog = ask(day, "Wrong patient…")
    dialog.get_by_label("record number").fill("R2")
    expect(dialog).to_contain_text("Nobody has this record number")
    texts = {"record number": "r200", "Reason": "The slides were swapped", "Password": PASSWORD}
    fill(dialog, "Retract and refile", texts, re.compile("The slide is that of Right, Test, born 3 Feb 1984"))
    expect(day.get_by_role("heading", level=1)).to_have_text("Right, Test")
    expect(tiles(day, "Monocyte")).to_have_count(1)
    expect(region(day, "Calls to make")).to_contain_text("Wrong, Test")
    fill(ask(day, "Enter them…"), "Save", {"WBC (": "8.2"})
    fill(ask(day, "Sign…"), "Sign", {"Comment": "Few cells", "Password": PASSWORD})
    expect(day.locator("#status")).to_have_text("Signed")

    region(day, "Calls to make").get_by_role("link", name="Wrong, Test").click()
    expect(day.get_by_role("heading", name="Retracted: this smear has no result")).to_be_visible()
    expect(region(day, "Differential")).to_have_count(0)
    phone(day, "Emergency", "Reached, and read back")
    expect(region(day, "Calls to make")).not_to_contain_text("Wrong, Test")
    day.get_by_role("link", name="Retracted, version 2").click()
    expect(day.get_by_role("article")).to_contain_text("The specimen was not this patient's")


def test_a_laboratory_of_one_person(scanner, at_work):
    patient(scanner, "S2", "Secnod")
    smear = scanned(scanner, patient(scanner, "S1", "First"), drawn(seed=7, blast=9, lymphocyte=3))
    solo = at_work("solo", f"/smears/{smear['id']}/")
    fill(ask(solo, "Wrong patient…"), "Move", {"record number": "S2", "Reason": "Picked wrongly"}, "The slide is that")
    fill(ask(solo, "Correct patient…"), "Correct", {"Family name": "Second", "Reason": "Mistyped"})
    expect(solo.get_by_role("heading", level=1)).to_have_text("Second, Test")

    texts = {"Whom you phoned": "Their doctor", "Comment": "Acute leukaemia", "Password": PASSWORD}
    fill(ask(solo, "Sign…"), "Sign", texts, "Confirm: AML suspected", "Reached, and read back")
    expect(solo.locator("#status")).to_have_text("Signed")
    expect(region(solo, "Calls to make")).not_to_contain_text("Second, Test")

    fill(ask(solo, "Amend…"), "Begin", {"Reason": "A second look"})
    relabel(solo, "Lymphocyte", "Basophil")
    expect(region(solo, "Differential").get_by_role("row", name="Basophils")).to_contain_text("1 of 12")
    fill(ask(solo, "Abandon…"), "Abandon", {"Reason": "It was right"})
    expect(tiles(solo, "Basophil")).to_have_count(0)

    fill(ask(solo, "Amend…"), "Begin", {"Reason": "One cell is a monocyte"})
    relabel(solo, "Lymphocyte", "Monocyte")
    dialog = ask(solo, "Sign…")
    expect(dialog.get_by_label("Comment")).to_have_value("Acute leukaemia")
    fill(dialog, "Sign", {"Password": PASSWORD}, "Confirm: AML suspected")
    expect(solo.get_by_role("list", name="Versions").get_by_role("link")).to_have_text(
        ["Amended, version 2", "Final, version 1"]
    )
