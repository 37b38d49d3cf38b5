"""Whole slides, from their upload to what leaves the laboratory."""

import hashlib
import io
import os
import zipfile
from functools import cache
from uuid import uuid4

import pypdfium2
import pytest
from django.core.files.storage import FileSystemStorage, Storage
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from analysis.labels import Label
from analysis.pipeline import analyse
from tests.support.drawings import drawn
from tests.support.exports import download, made
from tests.support.pyramids import FIELD, NAME, PLACES, damage, draw, film, shows_ink, thick, write_slide
from wbcportal.audit import chain
from wbcportal.inspection.verifying import verify
from wbcportal.jobs import queue, worker
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Site
from wbcportal.smears import slide_files
from wbcportal.smears.models import Original

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause", "own_stores")]
FEW = [PLACES[0], PLACES[3], PLACES[11]]  # the second lies in the margin of the first one's region


@pytest.fixture(autouse=True)
def small(db, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("analysis.imaging.slides.search._PROOF", 0)  # or all of so small a slide would be read
    settings.DATA_DIR = tmp_path
    Site(pk=1, slide_target=20).save()


def images(person, smear, kind):
    return [image for image in person.get(f"smears/{smear}/images/") if image["kind"] == kind]


def boxes(person, smear):
    """In the slide's pixels."""
    corners = {region["id"]: region["place"]["box"][:2] * 2 for region in images(person, smear, "region")}
    return sorted(tuple(map(sum, zip(c["box"], corners[c["image"]], strict=True))) for c in person.cells(smear))


@cache
def sparse():
    return draw([(Label.LYMPHOCYTE, place) for place in FEW])


def small_slide(tmp_path, field=None, **options):
    return write_slide(tmp_path / "small.svs", [[sparse() if field is None else field]], **options).read_bytes()


def test_a_slide_is_counted_as_analyze_counts_it_and_further_on_request(staff, tmp_path):
    path = write_slide(tmp_path / "film.svs", film(1))
    smear = staff.register(expected_images=1)
    assert staff.upload(smear, "film.svs", path.read_bytes()).status_code == 201
    for _ in range(4):
        worker._run(queue.claim("test"))
        assert staff.smear(smear)["status"] == "analysing"
    stat = staff.register(priority="stat", expected_images=1)
    staff.upload(stat, *drawn(lymphocyte=1)[0])
    assert queue.claim("test").subject == stat
    drain()
    [slide], [alone] = images(staff, smear, "slide"), analyse([path], target=20).images
    assert boxes(staff, smear) == sorted(cell.box for cell in alone.cells)
    assert (staff.smear(smear)["status"], slide["message"]) == ("ready", alone.message)

    address = f"smears/{smear}/images/{slide['id']}/"
    read, counted = images(staff, smear, "region"), staff.smear(smear)["differential"]["leukocytes"]
    squares = [region["place"]["square"] for region in read]
    places = [(x + field * FIELD, y) for field in (2, 3, 4) for x, y in PLACES]
    x, y = next((x, y) for x, y in places if not any(a <= x < c and b <= y < d for a, b, c, d in squares))
    staff.send(address + "regions/", x=x, y=y)  # its cells count only once the search has come to it
    drain()
    assert len(staff.cells(smear)) > counted == staff.smear(smear)["differential"]["leukocytes"]

    assert staff.send(address + "more/").json()["status"] == "analysing"
    assert staff.send(address + "more/").status_code == 409
    drain()
    assert staff.smear(smear)["differential"]["leukocytes"] == 3 * len(PLACES)  # although its three fields are alike
    assert "holds only 36 leukocytes" in images(staff, smear, "slide")[0]["message"]
    assert staff.send(address + "more/").status_code == 409

    x, y = 6 * FIELD + PLACES[4][0], PLACES[4][1]  # in the feathered edge
    assert staff.send(address + "regions/", x=x, y=y).status_code == 200
    drain()
    assert any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in boxes(staff, smear))
    assert staff.smear(smear)["differential"]["leukocytes"] == 3 * len(PLACES)  # a square picked by hand is no sample


def test_a_cell_in_a_regions_margin_cannot_be_added_a_second_time(staff, tmp_path):
    smear = staff.analysed([("s.svs", small_slide(tmp_path))])
    [slide], tried = images(staff, smear, "slide"), 0
    for region in images(staff, smear, "region"):
        (left, top, right, bottom), (x0, y0, x1, y1) = region["place"]["box"], region["place"]["square"]
        for x, y in FEW:
            if left + 30 < x < right - 30 and top + 30 < y < bottom - 30 and not (x0 <= x < x1 and y0 <= y < y1):
                path, tried = f"smears/{smear}/images/{region['id']}/cells/", tried + 1
                assert (
                    "already in the gallery"
                    in staff.send(path, edit=str(uuid4()), x=x - left, y=y - top).json()["detail"]
                )
    assert tried
    assert staff.send(f"smears/{smear}/images/{slide['id']}/cells/", edit=str(uuid4()), x=9, y=9).status_code == 409


def test_the_label_and_the_slides_texts_are_in_nothing_that_the_portal_gives(staff, admin, tmp_path):
    data = small_slide(tmp_path, layout="generic")  # whose label OpenSlide takes for a level
    assert NAME.encode() in data
    smear = staff.analysed([("s", data)])
    staff.send(f"smears/{smear}/images/{images(staff, smear, 'slide')[0]['id']}/regions/", x=100, y=900)
    drain()
    staff.mark(smear, staff.cells(smear)[:2], "printed")
    assert staff.sign(staff.smear(smear)["id"], comment="A short count").status_code == 200
    [slide], at = images(staff, smear, "slide"), f"/api/v1/smears/{smear}/"
    paths = [f"images/{image['id']}/picture/" for image in staff.get(f"smears/{smear}/images/")]
    paths += [f"images/{slide['id']}/tiles/{halvings}/0/0/" for halvings in range(12)]
    paths += {f"sheets/{cell['tile']['sheet']}/" for cell in staff.cells(smear)}
    pictures = [staff.api.get(at + path).getvalue() for path in paths]
    with zipfile.ZipFile(io.BytesIO(made(admin, "images"))) as archive:
        exported = [archive.read(name) for name in archive.namelist() if name.endswith(".jpg")]
    assert len(exported) == len(FEW)
    assert not any(shows_ink(Image.open(io.BytesIO(picture))) for picture in pictures + exported)
    [page] = pypdfium2.PdfDocument(staff.pdf(smear))
    printed = " ".join(page.get_textpage().get_text_range().split())
    assert not shows_ink(page.render().to_pil()) and "Whole slide" in printed and "selected cells of 1 image" in printed
    texts = [staff.api.get(at + path).content for path in ("review/", "history/", "reports/", "reports/1/hl7/")]
    assert not any(NAME.encode() in each for each in [*pictures, *exported, *texts, download(admin, "export.csv")])
    assert staff.api.get(f"{at}images/{slide['id']}/tiles/0/2/0/").status_code == 404


def test_a_damaged_tile_fails_the_smear_until_its_regions_are_excluded(staff, tmp_path):
    damage(path := write_slide(tmp_path / "s.svs", [[sparse()] * 3]), *FEW[2])
    smear = staff.analysed([("s.svs", path.read_bytes())])
    state, [slide] = staff.smear(smear), images(staff, smear, "slide")
    assert (state["status"], state["flags"]["aml"]) == ("failed", "not_assessed") and staff.cells(smear)
    tiles = f"/api/v1/smears/{smear}/images/{slide['id']}/tiles/0/"
    assert [staff.api.get(tiles + place).status_code for place in ("1/1/", "0/0/")] == [409, 200]
    for region in images(staff, smear, "region"):
        if region["status"] == "failed":
            staff.send(f"smears/{smear}/images/{region['id']}/exclude/", reason="Damaged")
    drain()
    assert staff.smear(smear)["status"] == "ready"


def test_a_slide_with_no_monolayer_or_no_file_or_no_end_is_not_assessed(staff, tmp_path):
    data = small_slide(tmp_path, thick(sparse(), 5))
    smear = staff.analysed([("thick.svs", data)])
    assert staff.smear(smear)["flags"]["aml"] == "not_assessed"
    assert "No monolayer" in images(staff, smear, "slide")[0]["message"]
    assert "cut short" in staff.upload(smear, "cut.svs", data[: len(data) // 2]).json()["detail"]

    staff.upload(smear, "lost.svs", small_slide(tmp_path))
    Original.objects.get(name="lost.svs").file.delete(save=False)
    drain()
    assert staff.smear(smear)["status"] == "failed"


def test_a_slide_is_moved_refiled_and_excluded_whole_and_verified(staff, tmp_path):
    data = small_slide(tmp_path)
    wrong, right = staff.analysed([("s.svs", data)]), staff.register()
    assert staff.upload(right, "s.svs", data, reason="").json()["filed_under"] == wrong
    for kind, status in [("region", 400), ("slide", 200)]:
        chosen = [images(staff, wrong, kind)[0]["id"]]
        assert staff.send(f"smears/{wrong}/images/move/", images=chosen, to=right, reason="Swap").status_code == status
    drain()
    assert (len(staff.cells(wrong)), len(staff.cells(right))) == (0, len(FEW))
    staff.sign(right, comment="A short count")
    refiled = staff.attest(right, "retract", reason="Mislabelled", patient=staff.patient()).json()["refiled_as"]
    assert boxes(staff, refiled) == boxes(staff, right)
    [slide] = images(staff, refiled, "slide")
    assert staff.api.get(f"/api/v1/smears/{refiled}/images/{slide['id']}/tiles/0/0/0/").status_code == 200
    staff.send(f"smears/{refiled}/images/{slide['id']}/exclude/", reason="Not theirs")
    chain.checkpoint()
    assert not staff.cells(refiled) and not verify().faults
    damage(tmp_path / "files" / Original.objects.first().file.name, 0, 0)
    assert "was changed" in verify().faults[0]


def test_a_slide_sent_in_parts_survives_lost_and_repeated_requests(staff, tmp_path):
    data, smear = small_slide(tmp_path), staff.register(expected_images=1)
    path, half = f"smears/{smear}/transfers/one/", len(data) // 2

    def send(start, end, size=len(data)):  # noqa: B008
        form = {"part": SimpleUploadedFile("part", data[start:end]), "offset": start, "size": size}
        return staff.api.post(f"/api/v1/{path}", form).json()

    assert "10 GB" in send(0, half, size=11 * 2**30)["detail"]
    assert [send(*part)["received"] for part in [(half, None), (0, half), (0, half)]] == [0, half, half]
    assert staff.get(path) == {"received": half}
    assert staff.send(path + "finish/", name="s.svs", size=len(data)).status_code == 409
    send(half, None)
    [file] = [file for file in slide_files.incoming().iterdir() if file.stat().st_size]
    inode = file.stat().st_ino
    first, again = (staff.send(path + "finish/", name="s.svs", size=len(data)) for _ in range(2))
    assert (first.status_code, first.json()) == (201, again.json())
    original = Original.objects.get()
    assert original.sha256 == hashlib.sha256(data).hexdigest()
    assert os.stat(original.file.path).st_ino == inode and not file.exists()  # noqa: PTH116


class Distant(Storage):
    """A store whose files have no path."""

    def __init__(self):
        disk = FileSystemStorage()
        self._open, self._save, self.exists = disk._open, disk._save, disk.exists


def test_from_a_store_that_is_no_disk_the_slides_used_last_are_kept(staff, tmp_path, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": f"{__name__}.Distant"}}
    files = [small_slide(tmp_path, stated=stated) for stated in (0.25, 0.26, 0.27)]
    settings.SLIDE_CACHE_BYTES = 2.5 * len(files[0])
    smear = staff.analysed([("first.svs", files[0])])
    assert len(staff.cells(smear)) == len(FEW)
    for data in files[1:]:
        staff.upload(smear, "later.svs", data)
    first, second, third = Original.objects.order_by("pk")
    paths = [slide_files.local_path(original) for original in (second, first, third)]
    assert [path.exists() for path in paths] == [False, True, True]
    damage(tmp_path / "files" / second.file.name, 0, 0)
    with pytest.raises(OSError, match="not the one that was uploaded"):
        slide_files.local_path(second)
