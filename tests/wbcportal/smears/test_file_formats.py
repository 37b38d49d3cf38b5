"""One real field, saved as laboratories save it. The list beside the files gives each one's right result."""

import csv

import numpy as np
import pytest

from analysis.pipeline import analyse
from tests.support.real_images import DATA
from wbcportal.jobs.worker import drain

pytestmark = pytest.mark.slow

INTAKE = DATA.parent / "intake"


def seen(cell, image):
    """Its place is in thousandths of the image's width."""
    return cell["label"], cell["counted"], np.multiply(cell["box"], 1000 / image["width"])


def by_command(path):
    images = analyse([path]).as_json()["images"]
    return [(i["status"], [seen(c, i) for c in i["cells"]]) for i in images]


def by_api(staff, path):
    smear = staff.register(expected_images=1)
    if (response := staff.upload(smear, path.name, path.read_bytes())).status_code == 400:
        assert response.json()["detail"].startswith(f"{path.name}: The ")
        return [("refused", [])]
    drain()
    cells = staff.cells(smear)
    return [
        (i["status"], [seen(c, i) for c in cells if c["image"] == i["id"]])
        for i in staff.get(f"smears/{smear}/images/")
    ]


@pytest.mark.skipif(not INTAKE.exists(), reason="the laboratories' files are not in ../shared/intake")
def test_every_file_gives_its_result_by_the_command_and_by_the_api(staff):
    [(_, [(label, _, box)])] = by_command(INTAKE / "images/clean.png")
    with (INTAKE / "images.csv").open(encoding="utf-8") as listing:
        cases = list(csv.DictReader(listing))
    for case in cases:
        path, expected = INTAKE / "images" / case["file"], case["expect"]
        for images in (by_command(path), by_api(staff, path)):
            shape = {"same": [("ok", 1)], "two cells": [("ok", 1)] * 2}.get(expected, [(expected, 0)])
            assert [(status, len(cells)) for status, cells in images] == shape, case
            for found, counted, place in images[0][1]:
                assert (found, counted, np.abs(place - box).max() < 12.5) == (label, True, True), case
