"""Images that were added to the wrong smear."""

import pytest

from tests.support.drawings import drawn
from tests.support.people import NORMAL
from wbcportal.audit import chain
from wbcportal.inspection.verifying import verify
from wbcportal.jobs.worker import drain

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause", "own_stores")]


def images(person, smear):
    return [image["id"] for image in person.get(f"smears/{smear}/images/") if image["status"] != "excluded"]


def move(person, smear, to, chosen=None):
    chosen = chosen or images(person, smear)
    return person.send(f"smears/{smear}/images/move/", images=chosen, to=to, reason="The other slide")


def test_images_go_with_their_labels_and_can_come_back(staff):
    files = drawn(lymphocyte=3)
    wrong, right = staff.analysed(files), staff.register()
    chosen = images(staff, wrong)[:2]
    staff.relabel(wrong, [cell for cell in staff.cells(wrong) if cell["image"] == chosen[0]], "monocyte")
    assert move(staff, wrong, right, chosen).status_code == 200
    drain()

    def labels(smear):
        return sorted(cell["label"] for cell in staff.cells(smear))

    assert (labels(wrong), labels(right)) == (["lymphocyte"], ["lymphocyte", "monocyte"])
    tile = staff.cells(right)[0]["tile"]["sheet"]
    assert staff.api.get(f"/api/v1/smears/{right}/sheets/{tile}/").status_code == 200
    for smear, action in [(wrong, "image.moved_out"), (right, "image.moved_in")]:
        assert [each["reason"] for each in staff.get(f"smears/{smear}/history/?action={action}")] == ["The other slide"]
    assert move(staff, wrong, right, chosen).status_code == 409
    assert staff.upload(right, *files[0]).json()["outcome"] == "duplicate"
    assert "moved to another smear" in staff.upload(wrong, *files[0]).json()["message"]
    again = staff.register(patient=staff.smear(right)["patient"])
    assert [staff.upload(again, *files[at], reason="").status_code for at in (0, 2)] == [201, 409]

    assert move(staff, right, wrong).status_code == 200
    drain()
    assert (labels(wrong), labels(right)) == (["lymphocyte", "lymphocyte", "monocyte"], [])
    assert staff.sign(wrong, comment="Short").status_code == 200
    chain.checkpoint()
    assert verify().faults == []


def test_a_pathologist_moves_a_blast_and_then_both_smears_are_flagged(staff, pathologist):
    wrong, right = staff.smear_of(NORMAL | {"blast": 1}), staff.register()
    assert move(pathologist, wrong, right).status_code == 200
    drain()  # which does not find the laid-down blast again
    assert [staff.smear(each)["flags"]["aml"] for each in (wrong, right)] == ["blasts_seen"] * 2
    assert staff.smear(right)["flags"]["undecided"] == 1
    assert staff.to_phone(right) == ["New blasts"]


def test_a_move_that_is_refused_changes_neither_smear(staff):
    undecided, plain = staff.smear_of(NORMAL | {"possible": 1}), staff.analysed(drawn(seed=1, lymphocyte=1))
    signed, empty = staff.counted(NORMAL), staff.register()
    staff.sign(signed)
    assert "possible blast" in move(staff, undecided, empty).json()["detail"]
    assert "signed" in move(staff, plain, signed).json()["detail"]
    assert move(staff, plain, plain).status_code == 400
    assert move(staff, plain, empty, images(staff, undecided)).status_code == 400
    assert [len(images(staff, each)) for each in (undecided, plain, signed, empty)] == [1, 1, 0, 0]
