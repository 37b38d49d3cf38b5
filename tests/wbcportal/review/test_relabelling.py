from uuid import uuid4

import pytest

from wbcportal.jobs.worker import drain

pytestmark = pytest.mark.slow

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}
LEUKAEMIC = {"blast": 30, "lymphocyte": 70}


def test_a_relabel_changes_the_differential_and_can_be_taken_back(staff):
    smear = staff.smear_of(NORMAL)
    changed = staff.relabel(smear, staff.cells(smear, "lymphocyte")[:3], "monocyte").json()
    assert changed["differential"]["counts"] == {"segmented_neutrophil": 60, "lymphocyte": 37, "monocyte": 3}
    assert staff.relabel(smear, staff.cells(smear, "monocyte"), None).json()["differential"]["counts"] == NORMAL


def test_a_colleagues_label_is_never_silently_overwritten(staff, pathologist):
    smear = staff.smear_of(NORMAL)
    seen = staff.cells(smear)[:2]
    pathologist.relabel(smear, seen[:1], "monocyte")
    response = staff.relabel(smear, seen, "basophil")
    assert (response.status_code, "pat" in response.json()["detail"]) == (409, True)
    assert not staff.cells(smear, "basophil")


def test_an_edit_that_is_sent_twice_is_applied_once(staff):
    smear, edit = staff.smear_of(NORMAL), str(uuid4())
    seen = staff.cells(smear)[:1]
    assert [staff.relabel(smear, seen, "monocyte", edit).status_code for _ in range(2)] == [200, 200]
    assert staff.cells(smear, "monocyte")[0]["version"] == 2
    assert staff.relabel(smear, seen, "blast", edit).status_code == 409


def test_another_smears_cell_cannot_be_relabelled(staff):
    first, second = staff.smear_of(NORMAL), staff.smear_of(NORMAL)
    assert staff.relabel(first, staff.cells(second)[:1], "blast").status_code == 409


@pytest.mark.parametrize("label", ["blast", "promonocyte", "abnormal_promyelocyte", "abnormal_lymphocyte"])
def test_a_persons_label_refers_the_smear_for_good(staff, label):
    smear = staff.smear_of(NORMAL)
    staff.relabel(smear, staff.cells(smear)[:1], label)
    assert staff.relabel(smear, staff.cells(smear, label), None).json()["referred"]
    assert staff.sign(smear, comment="x", flag_decision="overrule").status_code == 403


def test_staff_cannot_shed_the_machines_flag(staff):
    smear = staff.smear_of(LEUKAEMIC)
    image = staff.get(f"smears/{smear}/images/")[0]["id"]
    assert staff.send(f"smears/{smear}/images/{image}/exclude/", reason="x").status_code == 403
    assert staff.send(f"smears/{smear}/void/", reason="x").status_code == 403
    flags = staff.relabel(smear, staff.cells(smear, "blast"), "monocyte").json()["flags"]
    assert (flags["aml"], flags["cells"]["aml"]) == ("aml_suspected", "no_blasts_seen")
    staff.send(f"smears/{smear}/", "patch", layout="fields")
    drain()
    assert staff.smear(smear)["flags"]["aml"] == "aml_suspected"
    assert staff.sign(smear, comment="x", flag_decision="overrule").status_code == 403


def test_a_possible_blast_cannot_be_got_rid_of_without_a_decision(staff):
    smear = staff.smear_of(NORMAL | {"possible": 1})
    image = staff.get(f"smears/{smear}/images/")[0]["id"]
    assert staff.sign(smear, comment="x").status_code == 409
    assert staff.send(f"smears/{smear}/images/{image}/exclude/", reason="x").status_code == 409
    assert staff.send(f"smears/{smear}/void/", reason="x").status_code == 409
    staff.send(f"smears/{smear}/", "patch", layout="fields")
    drain()  # which finds none of the laid-down cells
    assert staff.smear(smear)["flags"]["undecided"] == 1
    staff.relabel(smear, [cell for cell in staff.cells(smear) if cell["possible_blast"]], "lymphocyte")
    assert staff.sign(smear, comment="x").json()["status"] == "signed"


def test_deciding_a_possible_blast_clears_the_flag(staff):
    smear = staff.smear_of(NORMAL | {"possible": 1})
    staff.relabel(smear, staff.cells(smear, "unclassified"), "lymphocyte")
    assert staff.sign(smear).json()["flags"]["aml"] == "no_blasts_seen"


def test_a_possible_blast_that_a_person_cannot_classify_goes_to_a_pathologist_and_onto_the_report(staff, pathologist):
    smear = staff.smear_of(NORMAL | {"possible": 1})
    assert staff.relabel(smear, staff.cells(smear, "unclassified"), "unclassified").json()["referred"]
    assert pathologist.sign(smear, comment="Repeat").json()["flags"]["conclusion"] == "possible_blasts"
    assert "Referred for: A possible blast could not" in staff.browser.get(f"/smears/{smear}/report/").text


def test_staff_can_refer_and_raise_apl(staff):
    smear = staff.smear_of(NORMAL)
    assert staff.send(f"smears/{smear}/refer/", reason=" ").status_code == 400
    flags = staff.send(f"smears/{smear}/refer/", reason="Auer rods?", apl=True).json()["flags"]
    assert (flags["apl"], flags["raised"][0]["note"]) == (True, "Auer rods?")


def test_an_adults_first_lymphocytosis_is_referred_but_not_the_next_nor_a_childs(staff, pathologist):
    patient, counts = staff.patient(), {"lymphocyte": 80, "segmented_neutrophil": 20}
    first = staff.smear_of(counts, patient=patient, wbc=9)
    assert staff.sign(first).status_code == 403
    assert pathologist.sign(first, comment="Known").status_code == 200
    assert not staff.smear(staff.smear_of(counts, patient=patient, wbc=9))["referred"]
    assert not staff.smear(staff.smear_of(counts, patient=staff.patient(birth_date="2020-01-01"), wbc=9))["referred"]


def test_every_suspected_blast_outlasts_an_analysis_that_misses_it_even_if_a_label_is_withdrawn(pathologist):
    smear = pathologist.smear_of(NORMAL | {"blast": 2, "possible": 1})
    pathologist.relabel(smear, pathologist.cells(smear, "unclassified"), "basophil")
    pathologist.send(f"smears/{smear}/", "patch", method="classical")
    drain()
    assert pathologist.smear(smear)["flags"]["undecided"] == 2
    assert pathologist.relabel(smear, pathologist.cells(smear, "basophil"), None).json()["flags"]["undecided"] == 3
