from io import BytesIO

import pytest
from PIL import Image as Pillow

from tests.support.drawings import drawn
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Image, Smear
from wbcportal.smears.receipts import files_left_out

pytestmark = pytest.mark.slow

FILES = drawn(segmented_neutrophil=35, lymphocyte=20)[:2]
NAME, CELL = FILES[0]


def as_png(image):
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize("declared", [{}, {"expected_images": 1}])
def test_another_patients_image_stops_until_someone_gives_a_reason(staff, no_pause, declared):
    other, smear = staff.analysed(FILES, accession="S-77"), staff.register(**declared)
    for _ in range(2):
        response = staff.upload(smear, NAME, CELL, reason="")
        assert (response.status_code, response.json()["filed_under"]) == (409, other)
    assert response.json()["detail"] == f"{NAME}: this image is already filed under another patient, in smear S-77."
    assert not Image.objects.filter(smear=smear).exists()

    assert staff.upload(smear, NAME, CELL, reason="S-77 was mislabelled").status_code == 201
    drain()
    assert (staff.smear(smear)["status"], staff.smear(smear)["unfinished"]) == ("ready", "")
    assert (files_left_out(Smear.objects.get(pk=smear)), staff.get(f"smears/{smear}/review/")["notices"]) == (0, [])
    [event] = staff.get(f"smears/{smear}/history/?action=upload.overruled")
    assert (event["actor"], event["reason"], "S-77" in event["summary"]) == ("sam", "S-77 was mislabelled", True)


def test_the_same_pixels_stop_too_and_so_do_the_bytes_of_an_image_with_no_fingerprint(staff):
    staff.upload(staff.register(), NAME, CELL)
    copy = as_png(Pillow.open(BytesIO(CELL)))
    assert staff.upload(staff.register(), "a.png", copy, reason="").status_code == 409
    Image.objects.update(fingerprint="")
    assert staff.upload(staff.register(), NAME, CELL, reason="").status_code == 409


@pytest.mark.parametrize("why", ["same patient", "void", "retracted", "excluded", "synthetic", "blank"])
def test_an_image_that_stands_under_nobody_else_goes_through(pathologist, why):
    data = as_png(Pillow.new("RGB", (64, 64), "ivory")) if why == "blank" else CELL
    patient = pathologist.patient()
    other = pathologist.analysed([(NAME, data), FILES[1]], patient=patient)
    if why == "void":
        pathologist.send(f"smears/{other}/void/", reason="x")
    elif why == "retracted":
        pathologist.sign(other, comment="x")
        pathologist.attest(other, "retract", reason="x")
    elif why == "excluded":
        pathologist.send(f"smears/{other}/images/{Image.objects.earliest('pk').pk}/exclude/", reason="x")
    Smear.objects.update(synthetic=why == "synthetic")
    smear = pathologist.register(patient=patient if why == "same patient" else None)
    assert pathologist.upload(smear, NAME, data, reason="").status_code == 201
