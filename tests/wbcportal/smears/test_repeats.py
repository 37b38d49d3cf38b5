from uuid import uuid4

import pytest

from analysis import pipeline
from tests.support.drawings import drawn, overlapping, saved_again
from wbcportal.jobs.worker import drain
from wbcportal.smears.models import Cell, Prediction

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause")]
[ONE] = drawn(lymphocyte=1)
AGAIN = ("again.jpg", saved_again(ONE[1], quality=60))


def counts(person, smear):
    return person.smear(smear)["differential"]["counts"]


def add(person, smear, file):
    assert person.upload(smear, *file).status_code == 201
    drain()


def test_overlapping_fields_count_as_in_the_command_line_and_in_any_order(staff, tmp_path):
    for name, data in overlapping():
        (tmp_path / name).write_bytes(data)
    images = pipeline.analyse([tmp_path]).images
    smear = staff.register()
    for file in reversed(overlapping()):
        add(staff, smear, file)
    names = {image["id"]: image["name"] for image in staff.get(f"smears/{smear}/images/")}
    dropped = staff.get(f"smears/{smear}/repeats/")
    assert counts(staff, smear) == {"blast": 3, "lymphocyte": 6}
    assert {(names[view["image"]], *view["box"]) for view in dropped} == {
        (image.path.name, *cell.box) for image in images for cell in image.repeats
    }
    assert {view["repeats"] for view in dropped} <= {cell["id"] for cell in staff.cells(smear)}


def test_a_persons_label_outlasts_another_view_and_the_report_counts_the_cell_once(staff):
    smear = staff.analysed([ONE])
    staff.relabel(smear, [cell := staff.cells(smear)[0]], "monocyte")
    add(staff, smear, AGAIN)
    assert [(each["id"], each["label"]) for each in staff.cells(smear)] == [(cell["id"], "monocyte")]
    assert staff.sign(smear, comment="Short").status_code == 200
    assert len(staff.report(smear)["cells"]) == 1


def test_a_new_view_of_a_blast_asks_again_but_a_dropped_one_does_not(pathologist):
    [(name, data)] = drawn(blast=1)
    smear = pathologist.analysed([(name, data), ("b.jpg", saved_again(data, quality=80))])
    pathologist.relabel(smear, pathologist.cells(smear), "lymphocyte")
    pathologist.mark(smear, pathologist.cells(smear), "dysplasia")
    add(pathologist, smear, ONE)
    assert counts(pathologist, smear) == {"lymphocyte": 2}
    add(pathologist, smear, ("c.jpg", saved_again(data, quality=85)))
    assert counts(pathologist, smear) == {"lymphocyte": 1, "blast": 1}
    assert pathologist.cells(smear, "blast")[0]["marks"] == ["dysplasia"]


def test_the_dropped_view_counts_once_the_other_is_excluded(staff):
    smear = staff.analysed([ONE, AGAIN])
    [kept] = staff.cells(smear)
    staff.send(f"smears/{smear}/images/{kept['image']}/exclude/", reason="Smeared lens")
    drain()
    assert (counts(staff, smear), staff.get(f"smears/{smear}/repeats/")) == ({"lymphocyte": 1}, [])


def test_pointing_at_a_repeat_adds_nothing_but_a_person_can_part_the_two_for_good(staff):
    smear = staff.analysed([ONE, AGAIN])
    [view] = staff.get(f"smears/{smear}/repeats/")
    point = {"edit": str(uuid4()), "x": 180, "y": 180}
    assert "already in the gallery, from" in staff.send(f"smears/{smear}/images/{view['image']}/cells/", **point).text
    staff.send(f"smears/{smear}/repeats/{view['id']}/count/")
    staff.send(f"smears/{smear}/reanalyse/")
    drain()
    assert counts(staff, smear) == {"lymphocyte": 2}


def test_a_missed_cell_that_another_image_counts_cannot_be_added(staff):
    smear = staff.analysed([ONE, AGAIN])
    [view] = staff.get(f"smears/{smear}/repeats/")
    Cell.objects.filter(pk=view["id"]).update(repeats=None, superseded=True, box=[0, 0, 9, 9])
    before = Prediction.objects.count()
    refused = staff.send(f"smears/{smear}/images/{view['image']}/cells/", edit=str(uuid4()), x=180, y=180)
    assert (refused.status_code, Prediction.objects.count()) == (409, before)


def test_selected_cells_raise_flags_but_give_no_percentages(staff, pathologist):
    smear = staff.analysed(drawn(seed=1, blast=3) + drawn(lymphocyte=2))
    picked = {"images": [cell["image"] for cell in staff.cells(smear, "blast")], "selected": True}
    assert staff.send(f"smears/{smear}/images/selected/", **picked).status_code == 403  # it is referred
    assert pathologist.send(f"smears/{smear}/images/selected/", **picked).status_code == 200
    drain()
    state = staff.smear(smear)
    assert (state["differential"]["counts"], state["flags"]["cells"]["aml"]) == ({"lymphocyte": 2}, "blasts_seen")
    assert pathologist.sign(smear, flag_decision="confirm", comment="Picked out").status_code == 200
    assert sum(cell["counted"] for cell in staff.report(smear)["cells"]) == 2
    assert "The selected cells of 3 images" in staff.browser.get(f"/smears/{smear}/report/").text
