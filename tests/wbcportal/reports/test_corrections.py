"""What the ward and the LIS are told as one version follows another."""

from uuid import uuid4

import pytest

from tests.support.lis import listening
from tests.support.people import PHONED
from tests.support.report_text import pages_of, text_of
from wbcportal.jobs.worker import drain

pytestmark = pytest.mark.slow

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


@pytest.fixture
def lis(admin):
    with listening() as lis:
        admin.send("lis/", "patch", **lis.settings)
        yield lis


def done(response):
    assert response.status_code == 200, response.content
    return response.json()


def test_a_preliminary_a_final_and_an_amended_report_follow_one_another(staff, pathologist, admin, lis):
    smear = staff.counted(NORMAL | {"blast": 100, "myelocyte": 4}, wbc=9, accession="S1")
    done(staff.attest(smear, "preliminary", call=PHONED))
    done(pathologist.sign(smear, flag_decision="confirm", comment="Agreed"))
    done(pathologist.send(f"smears/{smear}/amend/", reason="The myelocytes were blasts"))
    count = {"name": "tally", "value": NORMAL | {"blast": 104}, "version": 1}
    done(pathologist.send(f"smears/{smear}/observations/", edit=str(uuid4()), **count))
    done(pathologist.sign(smear, flag_decision="confirm", comment="Recounted"))
    drain()

    assert [(message["OBR-3"], message["OBR-25"]) for message in lis.accepted] == [("S1", s) for s in "PFC"]
    preliminary, final, amended = lis.accepted
    assert (set(preliminary.column(11).values()), set(final.column(11).values())) == ({"P"}, {"F"})
    assert "Not yet confirmed" in preliminary.column(5)["conclusion"]
    withdrawn = {code: obx[5] for code, obx in amended.results.items() if obx[11] != "C"}
    assert withdrawn == {"26498-6": '""', "30446-9": '""'}
    assert amended.results["26498-6"][11] == "D"
    assert amended.column(5)["26446-5"] == "51.0"
    assert [staff.hl7(smear, version).segments for version in (1, 2, 3)] == [each.segments for each in lis.accepted]

    first, second, third = (pages_of(staff.pdf(smear, version))[0] for version in (1, 2, 3))
    assert "PRELIMINARY This result may change" in first
    assert "called The ward's doctor" in second
    assert "AMENDED This version replaces every earlier one. Reason: The myelocytes were blasts" in third
    pages = [text_of(staff.browser.get(f"/smears/{smear}/report/{version}")) for version in ("1/", "2/", "3/", "")]
    assert ["Superseded Do not act on this version" in page for page in pages] == [True, True, False, False]
    assert ("49.0%" in pages[1], "51.0%" in pages[3]) == (True, True)

    newest, *replaced = admin.get("lis/outbox/")["results"]
    assert [admin.send(f"lis/outbox/{row['id']}/send/").status_code for row in [newest, *replaced]] == [200, 409, 409]


def test_a_result_on_the_wrong_patient_is_taken_back_before_the_right_one_gets_it(staff, admin, lis):
    wrong, right = staff.patient(mrn="WRONG"), staff.patient(mrn="RIGHT")
    smear = staff.counted(NORMAL, patient=wrong, wbc=0.3, accession="S1")
    done(staff.sign(smear))
    refiled = done(staff.attest(smear, "retract", reason="Mislabelled slide", patient=right))["refiled_as"]
    done(staff.sign(refiled, comment="Refiled"))
    drain()

    signed, retraction, _ = lis.accepted
    assert [message["PID-3"].partition("^")[0] for message in lis.accepted] == ["WRONG", "WRONG", "RIGHT"]
    assert retraction["OBR-3"] == signed["OBR-3"]
    assert retraction.column(11) == dict.fromkeys(signed.results, "W")
    assert [code for code, value in retraction.column(5).items() if value != '""'] == ["conclusion"]

    [page] = pages_of(staff.pdf(smear, 2))
    for text in (page, text_of(staff.browser.get(f"/smears/{smear}/report/")).partition("Blood smear report")[2]):
        assert "The specimen was not this patient's" in text
        assert "Mislabelled slide" in text
        assert not any(word in text for word in ("Neutrophils", "under 0.5", "RIGHT"))
    assert "Retracted Do not act on this version" in text_of(staff.browser.get(f"/smears/{smear}/report/1/"))
    stale = admin.get(f"lis/outbox/?smear={smear}")["results"][0]
    assert admin.send(f"lis/outbox/{stale['id']}/send/").status_code == 409


def test_nothing_about_a_retracted_smear_overwrites_the_result_that_took_its_accession(staff, admin, lis):
    patient = staff.patient()
    old = staff.counted(NORMAL, patient=patient, accession="S1")
    done(staff.sign(old))
    done(staff.attest(old, "retract", reason="Another's slide"))
    done(staff.sign(staff.counted(NORMAL, patient=patient, accession="S1")))
    drain()
    done(staff.attest(old, "retract", reason="Found whose", patient=staff.patient(), accession="S2"))
    again = [admin.send(f"lis/outbox/{row['id']}/send/") for row in admin.get(f"lis/outbox/?smear={old}")["results"]]
    assert [each.status_code for each in again] == [409] * 3
    done(admin.send("lis/", "patch", send_backlog=True))
    drain()
    assert [message["OBX-11"] for message in lis.accepted] == ["F", "W", "F"]


def test_a_retraction_can_be_sent_again_if_the_smear_was_refiled_under_another_accession(staff, admin, lis):
    smear = staff.counted(NORMAL)
    done(staff.sign(smear))
    refiled = done(staff.attest(smear, "retract", reason="x", patient=staff.patient(), accession="S2"))["refiled_as"]
    done(staff.sign(refiled, comment="Refiled"))
    drain()
    done(admin.send(f"lis/outbox/{admin.get(f'lis/outbox/?smear={smear}')['results'][0]['id']}/send/"))
    drain()
    assert [message["OBX-11"] for message in lis.accepted] == ["F", "W", "F", "W"]


def test_a_retraction_waits_for_a_receiver_if_its_report_went_out(staff, admin, lis):
    smear = staff.counted(NORMAL)
    done(staff.sign(smear))
    drain()
    admin.send("lis/", "patch", host="")
    done(staff.attest(smear, "retract", reason="Clotted"))
    drain()
    assert "no receiver is named" in admin.browser.get("/lis/").text
    admin.send("lis/", "patch", **lis.settings)
    drain()
    assert [message["OBX-11"] for message in lis.accepted] == ["F", "W"]


def test_an_amendment_under_a_corrected_record_number_names_the_old_one(pathologist):
    patient = pathologist.patient(mrn="OLD")
    smear = pathologist.counted(NORMAL, patient=patient)
    done(pathologist.sign(smear))
    done(pathologist.send(f"patients/{patient}/correct/", mrn="NEW", reason="Mistyped"))
    done(pathologist.send(f"smears/{smear}/amend/", reason="The record number"))
    done(pathologist.sign(smear, comment="x"))
    message = pathologist.hl7(smear, 2)
    assert message["PID-3"].startswith("NEW^")
    assert any("under the record number OLD" in segment[3] for segment in message.segments if segment[0] == "NTE")
