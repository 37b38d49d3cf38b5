import io
import zipfile

from analysis.labels import Label

ADDRESS = "/demo/smear.zip"


def test_the_demo_gives_new_drawn_fields_each_time(staff, settings, monkeypatch):
    settings.DEMO = True
    monkeypatch.setattr("wbcportal.pages.demo.COUNTS", {Label.LYMPHOCYTE: 2})
    archives = [zipfile.ZipFile(io.BytesIO(staff.browser.get(ADDRESS).getvalue())) for _ in range(2)]
    first, second = (archive.read("drawn-01.jpg") for archive in archives)
    assert first != second
    assert first.startswith(b"\xff\xd8")


def test_a_laboratory_is_offered_no_drawn_images(staff):
    assert staff.browser.get(ADDRESS).status_code == 404
    assert "About the demo" not in staff.browser.get("/").text
