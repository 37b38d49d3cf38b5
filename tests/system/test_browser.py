"""The product in Chromium, on `wbcportal up --demo`."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from analysis.results import Layout
from tests.support.drawings import drawn
from tests.support.real_images import DATA, needs_real_images
from tests.system.browser import MARKUP, button, drop, enter, folder_of, region, tiles
from tests.system.portal import PASSWORD, Portal, query, wait_for


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    samples = tmp_path_factory.mktemp("samples")
    (folder := samples / "test" / "lymphocyte").mkdir(parents=True)
    folder_of(folder, drawn(seed=31, lymphocyte=3))
    with Portal(tmp_path_factory.mktemp("demo")).up("--demo", "--samples", str(samples)) as portal:
        yield portal


@pytest.fixture(scope="module")
def script(demo):
    return demo.script("staff")


@pytest.fixture
def sign_in(demo, open_page):
    def sign_in(role, smear=None):
        page = open_page(demo.url + (f"/smears/{smear}/" if smear else "/"))
        enter(page, role, demo.demo_passwords[role])
        return page

    return sign_in


def register(page, mrn, family_name, accession):
    page.get_by_role("link", name="New smear").first.click()
    page.get_by_label("Record number").fill(mrn)
    page.get_by_label("Family name").fill(family_name)
    page.get_by_label("Date of birth").fill("1961-04-09")
    button(page, "Register patient").click()
    page.get_by_label("Accession").fill(accession)
    page.get_by_label("WBC (").fill("9.5")
    button(page, "Register smear").click()
    expect(page.get_by_text("Drop this smear's folder")).to_be_visible()


def open_signing(page):
    """Goes through the cells that have not been on the screen, as the dialog demands."""
    while True:
        button(page, "Sign…").click()
        expect(page.get_by_role("dialog")).to_be_visible()
        if not button(page, "Show them").count():
            return page.get_by_role("dialog")
        expect(button(page, "Sign")).to_be_disabled()
        button(page, "Show them").click()
        page.wait_for_timeout(100)


def test_the_demos_smears_come_out_as_they_were_drawn(sign_in):
    page = sign_in("pathologist")
    expected = {"AML": "AML suspected", "Normal": "No blasts seen", "Left shift": "No blasts seen Left shift"}
    for name, flags in (expected | {"Unusable": "Not assessed"}).items():
        row = page.get_by_role("row").filter(has_text=f"Synthetic, {name}")
        expect(row).to_contain_text(re.compile("To review|For a pathologist"))
        expect(row.locator("td").first).to_have_text(flags)


def test_samples_are_seeded_into_the_demo_as_smears_that_are_not_synthetic(demo):
    real = "SELECT leukocytes FROM smears_smear WHERE NOT synthetic AND status = 'ready' AND accession LIKE 'SAMPLE-%'"
    assert wait_for(lambda: query(demo.folder / "demo/wbcportal.sqlite3", real), pause=0.2) == [(3,)]
    assert demo.run("token", "staff").returncode == 0  # only the demo runs, so it is meant


def test_the_demo_has_a_named_laboratory_and_a_signed_history(demo):
    database = demo.folder / "demo/wbcportal.sqlite3"
    wait_for(lambda: query(database, "SELECT 1 FROM smears_smear WHERE accession LIKE 'SAMPLE-%'"))  # seeded last
    reports = [
        json.loads(text) for (text,) in query(database, "SELECT snapshot FROM smears_report ORDER BY id LIMIT 3")
    ]
    assert [report["flags"]["aml"] for report in reports] == ["aml_suspected", "no_blasts_seen", "no_blasts_seen"]
    assert reports[0]["patient"] == reports[2]["patient"]
    assert all("Demo haematology laboratory" in str(report) for report in reports)
    assert not query(database, "SELECT 1 FROM smears_call JOIN smears_report USING (smear_id) WHERE closed_at IS NULL")


@pytest.mark.parametrize("images", ["drawn", pytest.param("real", marks=needs_real_images)])
def test_a_leukaemic_smear_from_upload_to_export(demo, sign_in, tmp_path, images):
    folder = DATA / "hopkins/test/Patient_17"
    if images == "drawn":
        folder = folder_of(tmp_path, drawn(seed=7, blast=95, lymphocyte=10, segmented_neutrophil=5))
    count, name = len(list(folder.iterdir())), f"Müller {images} {MARKUP}"

    staff = sign_in("staff")
    register(staff, f"mrn-{images}", name, f"acc-{images}")
    drop(staff, folder)
    expect(region(staff, "Upload").get_by_role("listitem").first).to_be_visible()
    expect(staff.locator("#status")).to_have_text("For a pathologist")
    expect(staff.get_by_text(f"{count} of {count} files stored")).to_be_visible()
    expect(region(staff, "AML flag")).to_contain_text("AML suspected")
    expect(staff.get_by_role("group", name="The cells behind the flag").locator(".picture")).to_have_count(4)
    expect(region(staff, "Differential").get_by_role("row", name="Blasts")).to_contain_text(re.compile(r"%\d+\.\d–"))
    expect(button(staff, "Sign…")).to_be_disabled()
    button(staff, f"Images {count}").click()
    for part in ("image", ".outline", ".nucleus", "text"):
        expect(staff.locator(".fields").locator(part).first).to_be_visible()

    pathologist = sign_in("pathologist")
    first = pathologist.locator("tbody tr").first
    expect(first).to_contain_text(name)
    first.get_by_role("link").click()
    expect(pathologist.get_by_role("heading", level=1)).to_have_text(name)
    tiles(pathologist, "Blast").first.click()
    button(region(pathologist, "Relabel"), "Plasma cell").click()
    expect(region(pathologist, "Differential").get_by_role("row", name="Plasma cells")).to_be_visible()
    if tiles(pathologist, "Possible blasts").count():
        button(region(pathologist, "Possible blasts"), "Select all").click()
        button(region(pathologist, "Relabel"), "Blast").click()
    dialog = open_signing(pathologist)
    expect(dialog).to_contain_text("Comment on the referral and your decision, and on the short count")
    expect(dialog).to_contain_text("As Demo pathologist, you sign that the report is reviewed and released.")
    dialog.get_by_label("Whom you phoned").fill("The ward")
    dialog.get_by_label("Reached, and read back").check()
    dialog.get_by_label("Confirm: AML suspected").check()
    dialog.get_by_label("Comment").fill(f"Agreed {MARKUP}")
    dialog.get_by_label("Password").fill("wrong")
    button(dialog, "Sign").click()
    expect(dialog.get_by_role("alert")).to_have_text("That is not your password.")
    dialog.get_by_label("Password").fill(demo.demo_passwords["pathologist"])
    button(dialog, "Sign").click()
    expect(pathologist.locator("#status")).to_have_text("Signed")
    expect(staff.locator("#status")).to_have_text("Signed")

    button(pathologist, "History").click()
    steps = {"Registered": "staff", f"Uploaded {count} files": "staff", "Blast to Plasma cell": "pathologist"}
    for step, who in (steps | {"To review to Signed": "pathologist"}).items():
        expect(pathologist.get_by_role("row").filter(has_text=step).locator("td").nth(1)).to_have_text(who)
    pathologist.get_by_role("link", name="Open the signed report").click()
    expect(pathologist.locator("main")).to_contain_text(f"Agreed {MARKUP}")

    admin = sign_in("admin")
    expect(admin.get_by_role("row", name="AML suspected").first).to_be_visible()
    with admin.expect_download() as download:
        admin.get_by_role("link", name="Download de-identified CSV").click()
    text = download.value.path().read_text(encoding="utf-8-sig")
    verdicts = [(row["conclusion"], row["verdict"]) for row in csv.DictReader(text.splitlines())]
    assert verdicts.count(("aml_suspected", "confirm")) > 1  # one is of the demo's history
    assert "Müller" not in text
    admin.get_by_role("link", name="Audit trail").click()
    expect(admin.get_by_role("row", name="Blast to Plasma cell").first).to_contain_text("pathologist")


def test_staff_sign_normal_fields_after_acknowledging_a_bad_file(demo, sign_in, tmp_path):
    fields = drawn(Layout.FIELDS, 3, segmented_neutrophil=65, lymphocyte=35, monocyte=5)
    folder = folder_of(tmp_path, [*fields, ("notes.txt", b"not an image"), (".DS_Store", b"x")])
    page = sign_in("staff")
    register(page, "fields", "Fields", "fields")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(folder)
    expect(page.locator("#status")).to_have_text("To review")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")
    expect(region(page, "AML flag")).to_contain_text("Not assessed: 1 file could not be stored")
    expect(button(page, "Sign…")).to_be_disabled()
    button(page, "Go on without them").click()
    expect(region(page, "AML flag")).to_contain_text("No blasts seen in 10")
    expect(page.locator(".tile")).to_have_count(105)
    expect(page.get_by_label("Images are").locator("option:checked")).to_have_text("Automatic: camera fields")
    dialog = open_signing(page)
    dialog.get_by_label("Comment").fill("The missing file was a note.")
    dialog.get_by_label("Password").fill(demo.demo_passwords["staff"])
    button(dialog, "Sign").click()
    expect(page.locator("#status")).to_have_text("Signed")


def test_a_second_opinion_the_other_method_and_how_a_cell_was_measured(script, sign_in):
    smear = script.upload(script.register(expected_images=8), drawn(segmented_neutrophil=4, lymphocyte=4))
    script.finished(smear)
    page = sign_in("staff", smear)
    button(page, "Second opinion").click()
    expect(region(page, "Second opinion")).to_contain_text("It sees 0 blasts in 8 leukocytes")
    tiles(page, "Lymphocyte").first.click()
    expect(region(page, "Relabel")).to_contain_text("Second opinion: Lymphocyte")
    button(page, "How this was measured").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Nucleus area")
    button(dialog, "Classical").click()
    expect(dialog).to_contain_text("knows only")
    assert len(dialog.locator("img").evaluate_all("all => Promise.all(all.map(each => each.decode()))")) > 6
    button(dialog, "Close").click()

    page.get_by_label("Method", exact=True).select_option("classical")
    expect(region(page, "Differential")).to_contain_text("knows only")
    expect(region(page, "Differential").get_by_role("row", name="Immature")).to_contain_text("unknown")
    button(page, "Images 8").click()
    expect(page.get_by_text("AML screen negative")).to_have_count(8)


def test_a_change_under_an_open_signing_dialog_stops_it(script, sign_in):
    smear = script.upload(script.register(expected_images=3), drawn(lymphocyte=3))
    script.finished(smear)
    page = sign_in("staff", smear)
    dialog = open_signing(page)
    script.call("PATCH", f"smears/{smear}/", json={"wbc": 5})
    expect(dialog).to_contain_text("The smear has changed")
    expect(button(dialog, "Sign")).to_be_disabled()


def test_cells_whose_pictures_did_not_load_have_not_been_shown(script, sign_in):
    smear = script.upload(script.register(expected_images=3), drawn(lymphocyte=3))
    script.finished(smear)
    page = sign_in("staff", smear)
    page.route("**/sheets/**", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    button(page, "Sign…").click()
    expect(button(page, "Sign")).to_be_disabled()
    page.unroute("**/sheets/**")
    button(page, "Cancel").click()
    button(page, "Load them again").click()
    expect(button(open_signing(page), "Sign")).to_be_enabled()


def test_edits_and_uploads_outlast_a_dropped_connection(script, sign_in, tmp_path):
    smear = script.upload(script.register(expected_images=3), drawn(lymphocyte=3))
    script.finished(smear)
    page = sign_in("staff", smear)
    tiles(page, "Lymphocyte").first.click()
    page.context.set_offline(True)
    page.keyboard.press("m")
    tiles(page, "Monocyte").click()
    page.keyboard.press("e")
    expect(page.get_by_role("alert")).to_contain_text("2 edits will be sent again")
    page.context.set_offline(False)
    wait_for(lambda: page.wait_for_timeout(50) or script.smear(smear)["differential"]["counts"].get("eosinophil"))
    for _ in range(2):
        page.keyboard.press("Control+z")
    expect(tiles(page, "Lymphocyte")).to_have_count(3)
    expect(page.locator("#saved")).to_have_text("Saved")
    assert script.smear(smear)["differential"]["counts"] == {"lymphocyte": 3}

    page.route("**/images/", lambda route: route.abort())
    drop(page, *folder_of(tmp_path, drawn(seed=2, basophil=1)).iterdir())
    expect(page.get_by_role("alert")).to_contain_text("1 file of this smear's upload has not arrived")
    page.unroute("**/images/")
    button(page, "Send again").click()
    expect(tiles(page, "Basophil")).to_have_count(1)


def test_the_first_start_prints_a_link_that_makes_the_first_user(portal, open_page):
    portal.blank = None
    with portal.up():
        link = re.search(r"\S+/setup/\S+", portal.output)[0]
        page = open_page(link)
        page.get_by_label("User name").fill("founder")
        for label in ("Password", "Password again"):
            page.get_by_label(label, exact=True).fill(PASSWORD)
        button(page, "Make user").click()
        expect(page.get_by_label("Laboratory's name")).to_be_visible()
        page.goto(portal.url)
        expect(page.get_by_role("heading", name="No smears here")).to_be_visible()
        expect(open_page(link).get_by_role("heading")).to_have_text("This link no longer works")

        page = open_page(portal.run("resetpassword", "founder").stdout.splitlines()[-1])
        for label in ("Password", "Password again"):
            page.get_by_label(label, exact=True).fill("a brand new password")
        button(page, "Set password").click()
        expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
