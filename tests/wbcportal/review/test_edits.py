"""Marks, added cells, cells alike and reference cells."""

from uuid import uuid4

import pytest

from analysis.results import Layout
from tests.support.drawings import drawn
from wbcportal.jobs.worker import drain
from wbcportal.smears.changes import changing
from wbcportal.smears.models import Cell

pytestmark = pytest.mark.slow

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}
FIELD = drawn(Layout.FIELDS, 11, lymphocyte=3, eosinophil=2)


def centre(cell):
    return (cell["box"][0] + cell["box"][2]) / 2, (cell["box"][1] + cell["box"][3]) / 2


def point(person, smear, image, x, y, edit=None):
    return person.send(f"smears/{smear}/images/{image}/cells/", edit=edit or str(uuid4()), x=x, y=y)


def bare_place(cells):
    """The place on a field that lies farthest from its cells."""
    places = [(x, y) for x in range(100, 500, 50) for y in range(100, 400, 50)]
    return max(places, key=lambda at: min(abs(at[0] - x) + abs(at[1] - y) for x, y in map(centre, cells)))


def test_auer_rods_raise_apl_and_unmarking_does_not_lower_it(staff):
    smear = staff.smear_of(NORMAL)
    assert staff.mark(smear, staff.cells(smear)[:1], "auer_rods").json()["flags"]["apl"]
    state = staff.mark(smear, staff.cells(smear)[:1], "auer_rods", on=False).json()
    assert (state["flags"]["apl"], state["flags"]["cells"]["apl"], state["referred"]) == (True, False, True)


def test_a_mark_meets_a_colleagues_label_as_a_conflict(staff, pathologist):
    smear = staff.smear_of(NORMAL)
    seen = staff.cells(smear)[:1]
    pathologist.relabel(smear, seen, "monocyte")
    response = staff.mark(smear, seen, "dysplasia")
    assert (response.status_code, response.json()["changed_by"]) == (409, ["pat"])
    assert staff.cells(smear)[0]["marks"] == []


def test_the_report_counts_attributes_and_takes_at_most_twelve_pictures(staff):
    smear = staff.smear_of(NORMAL)
    assert staff.mark(smear, staff.cells(smear)[:13], "printed").status_code == 400
    staff.mark(smear, staff.cells(smear)[:3], "toxic_granulation")
    staff.mark(smear, staff.cells(smear)[2:4], "printed")
    assert staff.sign(smear).status_code == 200
    content = staff.get(f"smears/{smear}/reports/")[0]["content"]
    assert content["morphology"]["attributes"] == [["Toxic granulation", 3]]
    assert [picture["attributes"] for picture in content["pictures"]] == [["Toxic granulation"], []]


def test_an_edit_sent_again_changes_nothing_even_after_signing(staff):
    smear, edit = staff.smear_of(NORMAL), str(uuid4())
    seen = staff.cells(smear)[:1]
    revision = staff.relabel(smear, seen, "monocyte", edit).json()["revision"]
    assert staff.relabel(smear, seen, "monocyte", edit).json()["revision"] == revision
    staff.sign(smear)
    assert staff.relabel(smear, seen, "monocyte", edit).status_code == 200


def test_the_history_calls_a_possible_blast_what_the_page_called_it(staff):
    smear = staff.smear_of(NORMAL | {"possible": 1})
    staff.relabel(smear, staff.cells(smear, "unclassified"), "lymphocyte")
    [event] = [event for event in staff.get(f"smears/{smear}/history/") if event["action"] == "cell.relabelled"]
    assert event["changes"][0]["before"].lower() == "possible blast"


def test_a_missed_cell_is_outlined_named_and_counted_once(staff):
    smear = staff.analysed(FIELD)
    missed = staff.cells(smear, "eosinophil")[0]
    with changing(smear):
        Cell.objects.filter(pk=missed["id"]).update(superseded=True, box=[0, 0, 1, 1])
    assert staff.smear(smear)["differential"]["counts"]["eosinophil"] == 1

    edit = str(uuid4())
    first, again = (point(staff, smear, missed["image"], *centre(missed), edit) for _ in range(2))
    assert (first.status_code, first.json()) == (201, again.json())
    [added] = [cell for cell in staff.cells(smear) if cell["added"]]
    assert (added["id"], added["label"]) == (first.json()["cell"], "eosinophil")
    assert added["box"] == pytest.approx(missed["box"], abs=4)
    assert point(staff, smear, missed["image"], *centre(missed)).status_code == 409

    staff.send(f"smears/{smear}/reanalyse/")
    drain()
    assert staff.smear(smear)["differential"]["counts"] == {"lymphocyte": 3, "eosinophil": 2}
    assert added["id"] in {cell["id"] for cell in staff.cells(smear)}


def test_pointing_at_a_removed_cell_brings_it_back(staff):
    smear = staff.analysed(FIELD)
    cell = staff.cells(smear, "eosinophil")[0]
    staff.relabel(smear, [cell], "artefact")
    assert point(staff, smear, cell["image"], *centre(cell)).json()["cell"] == cell["id"]
    assert staff.smear(smear)["differential"]["counts"] == {"lymphocyte": 3, "eosinophil": 2}


def test_an_added_cell_stays_in_the_count_when_a_new_analysis_calls_it_an_artefact(staff):
    smear = staff.smear_of(NORMAL | {"artefact": 1})
    with changing(smear):
        Cell.objects.filter(prediction__label="artefact").update(added=True)
    assert staff.smear(smear)["differential"]["counts"] == NORMAL | {"unclassified": 1}


def test_a_place_outside_the_image_is_refused(staff):
    smear = staff.analysed(FIELD)
    image = staff.cells(smear)[0]["image"]
    assert [point(staff, smear, image, x, 5).status_code for x in (-1, 1e9, "nan")] == [400] * 3


@pytest.mark.parametrize("again", [{"method": "classical"}, {"layout": "single-cells"}, None])
def test_another_analysis_keeps_all_that_people_did(staff, again):
    smear = staff.analysed(FIELD[:1])
    cells = staff.cells(smear)
    added = point(staff, smear, cells[0]["image"], *bare_place(cells)).json()["cell"]
    staff.relabel(smear, [cell for cell in staff.cells(smear) if cell["id"] == added], "basophil")
    staff.relabel(smear, cells[:1], "artefact")
    staff.mark(smear, cells[1:2], "dysplasia")
    staff.observe(smear, "spherocytes", "2+")

    path = f"smears/{smear}/"
    assert (staff.send(path, "patch", **again) if again else staff.send(path + "reanalyse/")).status_code == 200
    assert staff.smear(smear)["status"] == "analysing"
    drain()
    now = {cell["id"]: cell for cell in staff.cells(smear)}
    assert (now[added]["label"], now[added]["counted"]) == ("basophil", True)
    assert (now[cells[0]["id"]]["label"], now[cells[1]["id"]]["marks"]) == ("artefact", ["dysplasia"])
    assert staff.get(path + "observations/")[0]["value"] == "2+"


@pytest.mark.parametrize("method", ["neural", "classical"])
def test_the_cells_most_like_one_are_of_its_kind(staff, method):
    smear = staff.analysed(drawn(lymphocyte=4, eosinophil=4), method=method)
    first, *others = (cell["id"] for cell in staff.cells(smear, "eosinophil"))
    answer = staff.get(f"smears/{smear}/cells/{first}/alike/")
    assert len(answer["cells"]) == 7
    assert {cell for cell, _ in answer["cells"][:3]} == set(others)
    assert answer["cells"][0][1] >= answer["threshold"] > answer["cells"][3][1]


def test_a_reference_comes_from_a_signed_smear_and_goes_with_its_retraction(staff, pathologist):
    smear = staff.smear_of(NORMAL)
    path = f"references/{staff.cells(smear, 'lymphocyte')[0]['id']}/"
    assert pathologist.send(path, "put").status_code == 409
    staff.sign(smear)
    assert [pathologist.send(path, "put").status_code for _ in range(2)] == [204, 204]
    assert [(each["label"], each["by"]) for each in staff.get("references/")] == [("lymphocyte", "pat")]
    pathologist.send(path, "delete")
    assert staff.get("references/") == []
    pathologist.send(path, "put")
    assert staff.attest(smear, "retract", reason="Mislabelled").status_code == 200
    assert staff.get("references/") == []


def test_a_pages_edits_are_never_made_under_another_users_name(staff, pathologist):
    smear = staff.smear_of(NORMAL)
    body, path = {"edit": str(uuid4()), "name": "parasites", "value": "1+"}, f"/api/v1/smears/{smear}/observations/"
    sent = [
        pathologist.browser.post(path, body, content_type="application/json", headers={"X-User": str(person.user.pk)})
        for person in (staff, pathologist)
    ]
    assert [response.status_code for response in sent] == [401, 200]
