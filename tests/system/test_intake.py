"""A morning's work in bulk: a list and folders in Chromium, and `wbcportal watch` through a kill."""

import subprocess
from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.support.zips import zipped
from tests.system.accessibility import violations
from tests.system.portal import COMMAND, PASSWORD, wait_for

LIST = """Morning round
Accession;MRN;Last name;First name;DOB;Collected;WBC;Bed
A-1;0071;Lefèvre;Åsa;03/04/1961;05/11/2024 08:05;6,1;4
A-2;0072;<b>Muñoz;Inés;01/02/1990;05/11/2024 08:10;{wbc};5
A-3;0073;Third;;;05/11/2024 08:15;;
"""


def save(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


@contextmanager
def watching(portal, folder):
    command = [COMMAND, "watch", str(folder), "--quiet", "2"]
    with subprocess.Popen(command, env=portal.env, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def look(page):
    assert violations(page) == []


def test_from_a_list_to_filed_images(portal, open_page, tmp_path):
    images = [data for _, data in drawn(seed=7, lymphocyte=7)]
    with portal.up(), ExitStack() as watchers:
        script, page = portal.script("staff"), open_page(portal.url)

        def press(name, role="button"):
            page.get_by_role(role, name=name, exact=True).click()

        def names(smear):
            return sorted(image["name"] for image in script.call("GET", f"smears/{smear}/images/").json())

        page.fill("[name=username]", "staff-script")
        page.fill("[name=password]", PASSWORD)
        press("Sign in")
        press("Import", "link")
        page.wait_for_url("**/import/")
        lists = save(tmp_path, {f"{wbc}.csv": LIST.format(wbc=wbc).encode("cp1252") for wbc in (12000, 120)})
        for wbc, heading in [(12000, "1 of 3 rows has a fault"), (120, "Ready to register 3 patients and 3 orders")]:
            page.set_input_files("#file", lists / f"{wbc}.csv")
            page.get_by_label("Choose the right spelling").select_option(label="Lefèvre Åsa Muñoz: Western European")
            expect(page.get_by_text("Is the day or the month first")).to_be_visible()
            page.get_by_label("Day first").check()
            expect(page.get_by_text(heading)).to_be_visible()
        look(page)
        expect(page.get_by_role("row", name="Lefèvre, Åsa")).to_contain_text("3 Apr 1961")
        expect(page.get_by_text("Not used: Bed.")).to_be_visible()
        page.get_by_label("I have checked").check()
        press("Import")
        expect(page.get_by_text("Imported 3 patients and 3 orders.")).to_be_visible()

        # The watcher does its waiting while the pages are used.
        camera = save(tmp_path / "camera", {"A-3/1.jpg": images[4], "A-3/2.jpg": images[5][:2000]})
        watcher = watchers.enter_context(watching(portal, camera))
        press("Import", "link")
        press("Folders of images", "link")
        files = {"A-1/1.jpg": images[0], "A-1/2.jpg": images[1], "A2/1.jpg": images[2], "notes.txt": b"x"}
        page.set_input_files("#folder", save(tmp_path / "round", files))
        expect(page.get_by_role("row", name="A-1")).to_contain_text("Lefèvre, Åsa")
        look(page)
        press("Confirm and upload")
        expect(page.get_by_text("Finished: 2 filed, 2 held")).to_be_visible()
        page.set_input_files("#zip", save(tmp_path, {"a.zip": zipped([("A-2/z.jpg", images[3])])}) / "a.zip")
        expect(page.get_by_role("row", name="A-2")).to_contain_text("<b>Muñoz")
        press("Confirm and upload")
        expect(page.get_by_text("Finished: 1 filed")).to_be_visible()

        wait_for(lambda: names(3), pause=0.2)
        watcher.kill()
        watcher.wait()
        assert "still to come" in script.smear(3)["unfinished"]
        save(camera, whole := {"A-3/1.jpg": images[4], "A-3/2.jpg": images[5], "A-3/3.jpg": images[6]})
        watchers.enter_context(watching(portal, camera))

        page.goto(portal.url)
        press("See the held files", "link")
        press("A2", "link")
        page.fill("#accession", "a-2")
        press("Find")
        expect(page.get_by_text("<b>Muñoz, Inés", exact=True)).to_be_visible()
        look(page)
        press("File 1 file to A-2")
        press("Loose files", "link")
        page.fill("#reason", "No image")
        page.press("#reason", "Enter")
        expect(page.get_by_text("No file is held")).to_be_visible()
        wait_for(lambda: names(2) == ["1.jpg", "z.jpg"], pause=0.2)

        wait_for(lambda: len(names(3)) > 2 and not script.smear(3)["unfinished"], pause=0.2)
        assert names(3) == ["1.jpg", "2.jpg", "3.jpg"]
        assert {f"A-3/{file.name}": file.read_bytes() for file in camera.rglob("*.*")} == whole
