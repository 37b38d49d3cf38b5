"""Every way of adding files on the smear's page, in Chromium."""

from io import BytesIO

from PIL import Image
from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.support.zips import altered, zipped
from tests.system.browser import button, drop, enter, folder_of, tiles
from tests.system.portal import PASSWORD
from wbcportal.lab.disk import FULL

COPY = """bytes => navigator.clipboard.write(
  [new ClipboardItem({"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])"""


def test_archives_pastes_outages_and_another_patients_image(portal, open_page, tmp_path):
    files, pasted = drawn(seed=21, lymphocyte=5), BytesIO()
    Image.open(BytesIO(drawn(seed=22, eosinophil=1)[0][1])).save(pasted, "PNG")
    (folder := tmp_path / "smear" / "more").mkdir(parents=True)
    folder_of(folder, [files[0], ("a.zip", altered(zipped(files[1:4]), 2, flags=1)), (".DS_Store", b"x")])
    with portal.up():
        script = portal.script("staff")
        other, smear = script.upload(script.register(), files[:1]), script.register()
        page = open_page(f"{portal.url}/smears/{smear}/", permissions=["clipboard-write"])
        enter(page, "staff-script", PASSWORD)
        expect(page.get_by_text("Drop this smear's folder")).to_be_visible()

        drop(page, folder.parent)
        alert = page.get_by_role("alert").filter(has_text="cannot be signed")
        expect(alert).to_contain_text("These may be another patient's images")
        expect(alert).to_contain_text(f"{files[3][0]}: The file is locked with a password")
        expect(alert.get_by_role("link")).to_have_attribute("href", f"/smears/{other}/")
        button(page, "Add them anyway…").click()
        page.get_by_label("Why do they belong").fill("The other slide was mislabelled")
        button(page, "Add them").click()
        expect(tiles(page, "Lymphocyte")).to_have_count(3)
        button(page, "Go on without them").click()
        expect(alert).to_have_count(0)

        page.get_by_label("The images I add are of selected cells").check()
        page.evaluate(COPY, list(pasted.getvalue()))
        page.keyboard.press("ControlOrMeta+v")
        expect(tiles(page, "Eosinophil")).to_have_count(1)
        images = script.call("GET", f"smears/{smear}/images/").json()
        assert [image["selected"] for image in images] == [False, False, False, True]

        # The disk is full; then the file arrives, but the network goes before its answer does.
        page.route("**/images/", lambda route: route.fulfill(status=507, json={"detail": FULL}), times=1)
        drop(page, folder_of(tmp_path, files[4:]) / files[4][0])
        expect(alert).to_contain_text("disk is full")
        calls = []

        def outage(route):
            if route.request.method == "POST" and not calls:
                script.post(f"smears/{smear}/images/", files={"file": files[4]}, data={"position": 0})
            if calls or route.request.method == "POST":
                calls.append(route.request.method)
            return route.abort() if 0 < len(calls) < 4 else route.continue_()

        page.route("**/api/v1/smears/**", outage)
        button(page, "Send again").click()
        expect(page.get_by_text("1 of 1 file stored")).to_be_visible()
        expect(tiles(page, "Lymphocyte")).to_have_count(4)
        assert len(list(portal.folder.glob(f"files/smears/{smear}/originals/*"))) == 5
