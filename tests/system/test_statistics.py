"""The admin's cohorts, exports and validation in Chromium."""

import json
import zipfile

from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.system.accessibility import violations
from tests.system.browser import button, enter
from tests.system.portal import PASSWORD


def test_an_admin_saves_compares_exports_and_validates(portal, open_page, tmp_path):
    with portal.up():
        script = portal.script("pathologist")
        portal.script("admin")
        smears = [script.upload(script.register(), drawn(lymphocyte=3, blast=blasts)) for blasts in (0, 3, 3)]
        for smear in smears:
            script.decide_and_sign(script.finished(smear))
        first = script.smear(smears[0])
        mrn = script.call("GET", f"patients/{first['patient']}/").json()["mrn"]
        page = open_page(portal.url)
        enter(page, "admin-script", PASSWORD)

        def accessible():
            assert violations(page) == []

        page.get_by_text("Only these record numbers").click()
        page.get_by_label("Record numbers").fill(f"{mrn.upper()}\nnobody")
        button(page, "Use this list").click()
        expect(page.get_by_role("status")).to_contain_text("nobody")
        page.get_by_text("Save this cohort").click()
        page.get_by_label("Name", exact=True).fill("One $x$ <b>")
        button(page, "Save").click()
        page.get_by_role("link", name="Clear").click()
        page.get_by_label("Compare with").select_option(label="One $x$ <b>")
        button(page, "Show").click()
        expect(page.locator(".lead")).to_contain_text(["3 signed smears", "1 signed smear from 1 patient: a list of 1"])
        assert len(page.locator(".plot").evaluate_all("all => Promise.all(all.map(each => each.decode()))")) == 3
        accessible()
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.locator(".plot").first.bounding_box()["width"] >= 480
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        page.get_by_text("Workbook, cell images").click()
        page.get_by_label("File").select_option("images")
        button(page, "Start the export").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        accessible()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "cells")
        scored = portal.run("evaluate", str(tmp_path / "cells"), "--json")
        assert json.loads(scored.stdout)["sources"], scored.stderr

        page.get_by_role("link", name="Validation").click()
        expect(page.get_by_role("row", name="Sensitivity: flagged")).to_contain_text("2 of 2")
        accessible()
        page.get_by_text("Add independent manual counts").click()
        counts = f"Accession;Lymphs;Blasts\n{first['accession']};99;1\n".encode()
        page.get_by_label("List of manual counts").set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": counts}
        )
        button(page, "Store the counts").click()
        expect(page.get_by_role("row", name="Sensitivity: flagged")).to_contain_text("0 of 1")
