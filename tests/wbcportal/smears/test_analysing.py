from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest
from django.apps import apps
from hypothesis import given
from hypothesis import strategies as st

from analysis import pipeline
from analysis.imaging import quality
from analysis.imaging.rendering import to_jpeg
from analysis.labels import Label
from analysis.results import Layout
from analysis.synthetic import draw_smear, draw_unusable
from tests.support.drawings import drawn
from wbcportal.jobs.worker import drain
from wbcportal.smears import packing
from wbcportal.smears.findings import match
from wbcportal.smears.models import Image, Original

pytestmark = pytest.mark.slow

MIXED = drawn(segmented_neutrophil=6, lymphocyte=4, monocyte=2)
FIELDS = drawn(Layout.FIELDS, segmented_neutrophil=9, lymphocyte=5)


def by_file(person, smear):
    names = {image["id"]: image["name"] for image in person.get(f"smears/{smear}/images/")}
    return sorted((names[cell["image"]], cell["label"], cell["box"], cell["outline"]) for cell in person.cells(smear))


def test_the_portal_and_the_command_line_agree(staff, tmp_path):
    for name, data in MIXED + drawn(Layout.FIELDS, 1, eosinophil=5):
        (tmp_path / name).write_bytes(data)
    files = [(path.name, path.read_bytes()) for path in tmp_path.iterdir()]
    smear = staff.analysed(files, patient=staff.patient(birth_date=None))  # the command line knows no age
    result = pipeline.analyse([tmp_path]).as_json()
    cells = [(Path(i["path"]).name, c["label"], c["box"], c["outline"]) for i in result["images"] for c in i["cells"]]
    assert by_file(staff, smear) == sorted(cells)
    assert staff.smear(smear)["differential"] == result["differential"] | {"manual": False}


def test_results_do_not_depend_on_the_order_or_pace_of_the_upload(staff, no_pause, monkeypatch):
    at_once = staff.analysed(MIXED)
    monkeypatch.setattr("wbcportal.smears.examining.SLICE_IMAGES", 5)
    slowly = staff.register()
    for name, data in reversed(MIXED):
        staff.upload(slowly, name, data)
        drain()
    assert by_file(staff, slowly) == by_file(staff, at_once)


def test_another_layout_is_another_analysis_that_keeps_ids_and_labels(staff):
    smear = staff.analysed(FIELDS)
    before = staff.cells(smear)
    assert len(before) == 14
    staff.relabel(smear, before[:1], "basophil")
    assert staff.send(f"smears/{smear}/", "patch", layout="single-cells").json()["status"] == "analysing"
    drain()
    assert staff.smear(smear)["differential"]["leukocytes"] <= len(FIELDS) + 1
    staff.send(f"smears/{smear}/", "patch", layout="auto")
    drain()
    after = staff.cells(smear)
    assert [cell["id"] for cell in after] == [cell["id"] for cell in before]
    assert [cell["label"] for cell in after] == ["basophil"] + [cell["label"] for cell in before[1:]]
    assert staff.smear(smear)["differential"]["leukocytes"] == 14


def test_a_smear_of_unusable_images_is_not_assessed_and_says_why(staff):
    smear = staff.analysed([(f"{n}.jpg", drawing.jpeg()) for n, drawing in enumerate(draw_unusable())])
    assert staff.smear(smear)["flags"]["message"] == "Not assessed: no image is usable"
    assert all(image["status"] == "unusable" and image["message"] for image in staff.get(f"smears/{smear}/images/"))


def test_a_poor_image_that_may_show_a_blast_keeps_the_smear_from_being_cleared(staff):
    sharp, blast = (
        next(draw_smear({label: 3}, layout=Layout.FIELDS)) for label in (Label.SEGMENTED_NEUTROPHIL, Label.BLAST)
    )
    partly = np.hstack([sharp.pixels[:, :640], cv2.GaussianBlur(sharp.pixels[:, 640:], (0, 0), 9)])
    smear = staff.analysed([("partly.jpg", to_jpeg(partly)), ("dark.jpg", to_jpeg(blast.pixels // 6))])
    images = [(image["status"], image["message"]) for image in staff.get(f"smears/{smear}/images/")]
    assert images == [("ok", quality.PARTLY_BLURRED), ("unusable", f"{quality.TOO_DARK} {quality.MAY_SHOW_BLAST}")]
    assert staff.smear(smear)["flags"]["message"] == f"Not assessed: {quality.BLAST_UNCOUNTED}"

    Image.objects.update(may_show_blast=False)  # as when only the message said so
    import_module("wbcportal.smears.migrations.0013_may_show_blast").fill(apps, None)
    assert list(Image.objects.order_by("pk").values_list("may_show_blast", flat=True)) == [False, True]


@pytest.mark.parametrize("upgrade", [False, True], ids=["asked for", "after an upgrade"])
@pytest.mark.parametrize(("label", "status"), [("lymphocyte", "unusable"), ("blast", "ok")])
def test_a_new_analysis_makes_a_suspect_image_usable_only_by_finding_the_blast(staff, label, status, upgrade):
    smear = staff.analysed(drawn(**{label: 1}))
    Image.objects.update(problem=f"{quality.TOO_THICK} {quality.MAY_SHOW_BLAST}", may_show_blast=True, engine="older")
    if upgrade:
        staff.upload(smear, *drawn(seed=1, monocyte=1)[0])
    else:
        staff.send(f"smears/{smear}/reanalyse/")
    drain()
    assert staff.get(f"smears/{smear}/images/")[0]["status"] == status
    assert Image.objects.filter(may_show_blast=True).exists() == (status == "unusable")


def lose_a_file(staff, files):
    smear = staff.register(expected_images=len(files))
    for name, data in files:
        staff.upload(smear, name, data)
    path = Path(Original.objects.filter(smear=smear).first().file.path)
    data = path.read_bytes()
    path.unlink()
    drain()
    return smear, lambda: path.write_bytes(data)


def test_one_broken_image_fails_the_smear_visibly_and_retry_mends_it(staff):
    smear, restore = lose_a_file(staff, drawn(segmented_neutrophil=35, lymphocyte=20))
    state = staff.smear(smear)
    assert (state["status"], state["flags"]["aml"]) == ("failed", "not_assessed")
    assert staff.sign(smear, comment="x").status_code == 409
    restore()
    staff.send(f"smears/{smear}/retry/")
    drain()
    assert staff.smear(smear)["flags"]["message"] == "No blasts seen in 55 cells"


def test_a_broken_image_hides_no_blast_on_the_others_and_can_be_excluded(staff, pathologist):
    smear, _ = lose_a_file(staff, drawn(blast=5))
    state = staff.smear(smear)
    assert (state["status"], state["flags"]["aml"], state["referred"]) == ("failed", "aml_suspected", True)
    broken = next(image for image in staff.get(f"smears/{smear}/images/") if image["status"] == "failed")
    pathologist.send(f"smears/{smear}/images/{broken['id']}/exclude/", reason="Lost")
    drain()
    assert staff.smear(smear)["status"] == "ready"


points = st.tuples(st.integers(100_000, 110_000), st.integers(0, 10_000)).map(list)


@given(st.lists(st.lists(points, max_size=9), min_size=1, max_size=4))
def test_outlines_come_back_as_they_were_packed(rings):
    box = (105_000, 5000, 105_100, 5100)
    assert packing.unpack_rings(packing.pack_rings([np.array(ring) for ring in rings], box), box) == rings


def test_the_stored_layout_of_outlines():
    assert packing.pack_rings([np.array([[11, 22], [9, 20]])], (10, 20, 12, 23)).hex() == "020001000200ffff0000"


@given(st.permutations(range(8)), st.integers(-4, 4))
def test_boxes_are_matched_by_overlap_in_any_order(order, shift):
    old = [[20 * n, 0, 20 * n + 22, 22] for n in range(8)]
    assert match(old, [[edge + shift for edge in old[n]] for n in order]) == dict(enumerate(order))


def test_a_microscopes_profile_sets_the_scale_unless_the_red_cells_contradict_it(staff, admin):
    for name, scale in {"100x": 0.105, "40x": 0.25, "nanometres": 105}.items():
        admin.browser.post("/microscopes/", {"microscope-name": name, "microscope-microns_per_pixel": scale})
    right, wrong = (microscope["id"] for microscope in staff.get("microscopes/"))
    smear = staff.analysed(MIXED, microscope=wrong)
    assert all("microscope profile" in image["message"] for image in staff.get(f"smears/{smear}/images/"))
    assert staff.smear(smear)["flags"]["aml"] == "not_assessed"

    staff.send(f"smears/{smear}/", "patch", microscope=right)
    drain()
    assert {image["calibration"]["microns_per_pixel"] for image in staff.get(f"smears/{smear}/images/")} == {0.105}
    assert all(7 < cell["measurements"]["diameter_um"] < 22 for cell in staff.cells(smear))

    assert staff.browser.post(f"/microscopes/{right}/retire/").status_code == 403
    admin.browser.post(f"/microscopes/{right}/retire/")
    assert staff.order(microscope=right).status_code == 400
    assert staff.smear(smear)["microscope"] == right
