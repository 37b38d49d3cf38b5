"""Preliminary reports, amendments, retractions, the second signer, and putting a patient right."""

import csv
from uuid import uuid4

import pytest

from tests.support.drawings import drawn
from tests.support.people import LEUKAEMIC, NO_ANSWER, NORMAL, PHONED, Person
from wbcportal.inspection.verifying import verify
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Site
from wbcportal.smears.models import Cell, Embedding, Flag, Report, Smear
from wbcportal.smears.observations import Observed
from wbcportal.smears.worklist import next_to_review

pytestmark = pytest.mark.slow

CONFIRM = {"flag_decision": "confirm", "comment": "Agreed"}


def cohort(admin):
    text = admin.api.get("/api/v1/cohorts/export.csv").getvalue().decode("utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


def trend(person, smear):
    return person.get(f"smears/{smear}/review/")["earlier"]


def signed(person, counts=NORMAL, **details):
    smear = person.smear_of(counts, **details)
    assert person.sign(smear, **CONFIRM).json()["status"] == "signed"
    return smear


def amend(person, smear, reason="Looked again"):
    return person.send(f"smears/{smear}/amend/", reason=reason)


def observe(person, *observation, **version):
    assert person.observe(*observation, **version).status_code == 200


def observed(smear):
    return Observed.of(Smear.objects.get(pk=smear)).values


def faults():
    """What `verify` finds in the smears. The trail's checkpoints wait for a commit, which a test never makes."""
    return [fault for fault in verify().faults if fault.startswith("Smear")]


def mark(person, smear, cell, name):
    assert person.mark(smear, [cell], name).status_code == 200


def stages(person, smear):
    return [report["content"]["status"] for report in person.get(f"smears/{smear}/reports/")]


class TestPreliminary:
    def test_staff_release_one_on_a_referred_smear_and_it_decides_nothing(self, staff, pathologist):
        smear = staff.smear_of(LEUKAEMIC | {"possible": 2}, apl_score=0.9)
        assert "call" in staff.attest(smear, "preliminary").json()
        state = staff.attest(smear, "preliminary", call=NO_ANSWER).json()
        assert (state["status"], state["preliminary"], state["referred"]) == ("ready", True, True)
        assert "conclusion" not in state["flags"]
        flags = staff.report(smear)["flags"]
        assert (flags["aml"], flags["apl"], flags["verdict"]) == ("aml_suspected", True, None)
        page = staff.browser.get(f"/smears/{smear}/report/").text
        for text in ("Preliminary", "Not yet confirmed by a pathologist", "Exclude APL now", "2 further possible"):
            assert text in page
        assert "is suspected. Not yet confirmed" in page
        assert "Confirmed by" not in page
        assert staff.sign(smear, **CONFIRM).status_code == 403

        pathologist.relabel(smear, pathologist.cells(smear, "unclassified"), "blast")
        assert pathologist.attest(smear, "sign", **CONFIRM).json()["preliminary"] is False
        assert stages(staff, smear) == ["preliminary", "final"]
        assert staff.attest(smear, "preliminary").status_code == 409

    def test_it_is_in_no_cohort_or_trend(self, staff, admin):
        patient = staff.patient()
        staff.attest(staff.smear_of(NORMAL, patient=patient), "preliminary")
        assert (cohort(admin), trend(staff, staff.smear_of(NORMAL, patient=patient))) == ([], [])

    def test_it_needs_the_password_a_finished_analysis_and_is_not_released_twice_by_a_retry(self, staff):
        assert staff.attest(staff.register(expected_images=2), "preliminary").status_code == 409
        smear = staff.smear_of(NORMAL)
        seen = staff.smear(smear)["revision"]
        assert staff.attest(smear, "preliminary", password="wrong").status_code == 400
        assert [staff.attest(smear, "preliminary", revision=seen).status_code for _ in range(2)] == [200, 409]

    def test_it_has_to_be_retracted_before_the_smear_is_voided(self, staff):
        smear = staff.smear_of(NORMAL)
        staff.attest(smear, "preliminary")
        assert staff.send(f"smears/{smear}/void/", reason="x").status_code == 409
        state = staff.attest(smear, "retract", reason="Clotted").json()
        assert (state["status"], state["preliminary"]) == ("ready", False)
        assert staff.send(f"smears/{smear}/void/", reason="x").json()["status"] == "void"
        assert len(staff.to_phone(smear)) == 1


class TestAmendment:
    def test_it_is_a_new_version_and_the_old_one_stays_readable(self, staff, pathologist, admin):
        smear = signed(staff, wbc=5)
        first = staff.get(f"smears/{smear}/reports/")
        assert amend(staff, smear).status_code == 403
        assert amend(pathologist, smear, " ").status_code == 400
        assert [amend(pathologist, smear).json()["status"] for _ in range(2)] == ["amending"] * 2
        pathologist.relabel(smear, pathologist.cells(smear, "lymphocyte")[:3], "blast")
        pathologist.send(f"smears/{smear}/", "patch", wbc=6)
        assert "call" in pathologist.attest(smear, "sign", **CONFIRM).json()
        assert pathologist.sign(smear, **CONFIRM).json()["flags"]["conclusion"] == "blasts_seen"

        old, new = staff.get(f"smears/{smear}/reports/")
        assert [old] == first
        assert [new["content"][name] for name in ("version", "status", "reason")] == [2, "amended", "Looked again"]
        assert new["content"]["signature"]["user"] == "pat"
        assert "No blasts seen" in staff.browser.get(f"/smears/{smear}/report/1/").text
        assert [(row["conclusion"], row["wbc"]) for row in cohort(admin)] == [("blasts_seen", "6.0")]
        assert len(set(Report.objects.values_list("turnaround"))) == 1
        assert faults() == []

    def test_the_signed_version_stands_meanwhile(self, pathologist, admin):
        patient = pathologist.patient()
        smear = signed(pathologist, patient=patient)
        amend(pathologist, smear)
        pathologist.relabel(smear, pathologist.cells(smear, "lymphocyte"), "blast")
        later = pathologist.smear_of(LEUKAEMIC, patient=patient)
        [earlier] = trend(pathologist, later)
        assert (earlier["flags"]["conclusion"], earlier["differential"]["counts"]) == ("no_blasts_seen", NORMAL)
        assert pathologist.smear(later)["flags"]["new_blasts"]
        assert [row["conclusion"] for row in cohort(admin)] == ["no_blasts_seen"]

    def test_it_is_closed_to_staff_and_to_new_images_and_analyses(self, staff, pathologist):
        smear = signed(staff)
        amend(pathologist, smear)
        at, image = f"smears/{smear}/", staff.get(f"smears/{smear}/images/")[0]["id"]
        by_staff = [staff.relabel(smear, staff.cells(smear)[:1], "monocyte"), staff.send(at, "patch", wbc=3)]
        assert {each.status_code for each in [*by_staff, staff.sign(smear)]} == {403}
        refused = [
            pathologist.upload(smear, *drawn(basophil=1)[0]),
            pathologist.send(f"{at}uploads/", expected_images=1),
            pathologist.send(at, "patch", method="classical"),
            pathologist.send(f"{at}reanalyse/"),
            pathologist.send(f"{at}images/{image}/exclude/", reason="x"),
            pathologist.send(f"{at}void/", reason="x"),
            pathologist.send(f"{at}move/", reason="x", patient=staff.patient()),
            pathologist.attest(smear, "preliminary"),
            amend(pathologist, smear, "Another"),
        ]
        assert [each.status_code for each in refused] == [409] * len(refused)

    def test_abandoning_it_puts_everything_back(self, staff, pathologist):
        smear = staff.smear_of(NORMAL, wbc=5, ward="4", received_at="2024-03-01T09:30:00.123456Z")
        staff.relabel(smear, staff.cells(smear)[:1], "monocyte")
        observe(staff, smear, "schistocytes", "1+")
        staff.sign(smear)

        def everything():
            row = Smear.objects.values().get(pk=smear) | {"revision": 0}
            cells = list(
                Cell.objects.order_by("pk").values("pk", "label", "labelled_by", "marks", "added", "held", "superseded")
            )
            return row, cells, observed(smear), Flag.objects.count()

        before = everything()
        amend(pathologist, smear)
        cells = pathologist.cells(smear)
        pathologist.relabel(smear, cells[:40], "blast")
        mark(pathologist, smear, cells[50], "auer_rods")
        observe(pathologist, smear, "schistocytes", "3+", version=1)
        observe(pathologist, smear, "tally", {"blast": 100})
        pathologist.send(f"smears/{smear}/", "patch", wbc=0.2, ward="5", priority="stat", received_at=None)
        pathologist.send(f"smears/{smear}/refer/", reason="Odd")
        assert len(pathologist.to_phone(smear)) == 4
        assert staff.send(f"smears/{smear}/amend/abandon/", reason="x").status_code == 403
        assert pathologist.send(f"smears/{smear}/amend/abandon/", reason="Wrong smear").status_code == 200

        assert everything() == before
        assert (pathologist.to_phone(smear), stages(staff, smear)) == ([], ["final"])
        assert "flag.raised" in [event["action"] for event in staff.get(f"smears/{smear}/history/")]
        again = amend(pathologist, smear).json()
        assert (again["referred"], again["flags"]["aml"], again["flags"]["apl"]) == (False, "no_blasts_seen", False)

    def test_a_cell_that_was_added_goes_too(self, pathologist):
        smear = signed(pathologist)
        amend(pathologist, smear)
        [image] = pathologist.get(f"smears/{smear}/images/")
        centre = {"x": image["width"] / 2, "y": image["height"] / 2}
        pathologist.send(f"smears/{smear}/images/{image['id']}/cells/", edit=str(uuid4()), **centre)
        assert len(pathologist.cells(smear)) == 101
        pathologist.send(f"smears/{smear}/amend/abandon/", reason="x")
        assert (len(pathologist.cells(smear)), amend(pathologist, smear).json()["differential"]["counts"]) == (
            100,
            NORMAL,
        )

    def test_what_was_phoned_during_an_abandoned_one_is_put_right(self, pathologist):
        smear = signed(pathologist)
        amend(pathologist, smear)
        pathologist.relabel(smear, pathologist.cells(smear)[:1], "blast")
        pathologist.send(f"smears/{smear}/calls/attempts/", **PHONED)
        pathologist.send(f"smears/{smear}/amend/abandon/", reason="Not a blast")
        assert "does not hold (New blasts)" in pathologist.to_phone(smear)[0]

    def test_the_flags_are_decided_again_but_not_phoned_again(self, pathologist):
        smear = signed(pathologist, LEUKAEMIC)
        amend(pathologist, smear)
        assert "flag_decision" in pathologist.attest(smear, "sign", comment="x").json()
        assert pathologist.attest(smear, "sign", **CONFIRM).json()["flags"]["aml"] == "aml_suspected"

    def test_an_overruled_flag_raises_no_alarm_again_and_is_phoned_only_if_it_is_now_confirmed(self, pathologist):
        smear = pathologist.smear_of(LEUKAEMIC, apl_score=0.9)
        pathologist.sign(smear, **CONFIRM, apl_decision="overrule")
        amend(pathologist, smear)
        assert pathologist.to_phone(smear) == []
        [untried] = pathologist.get(f"smears/{smear}/review/")["signing"]["untried"]
        assert (untried["topic"], untried["goes_if_overruled"]) == ("apl", True)
        assert "Exclude APL now" in pathologist.attest(smear, "sign", **CONFIRM).json()["detail"]
        assert pathologist.attest(smear, "sign", **CONFIRM, call=NO_ANSWER).json()["flags"]["apl"]
        assert pathologist.to_phone(smear) == ["Exclude APL now"]


class TestRetraction:
    def test_it_leaves_cohorts_and_trends_opens_a_call_and_frees_the_accession(self, staff, admin):
        patient = staff.patient()
        smear = signed(staff, patient=patient, accession="R-1")
        assert staff.attest(smear, "retract", reason=" ").status_code == 400
        assert staff.attest(smear, "retract", reason="Clotted", password="wrong").status_code == 400
        assert staff.attest(smear, "retract", reason="Clotted").json()["status"] == "retracted"
        assert staff.attest(smear, "retract", reason="Clotted").status_code == 409
        assert [staff.report(smear)[name] for name in ("status", "reason", "wrong_patient")] == [
            "retracted",
            "Clotted",
            False,
        ]
        assert staff.to_phone(smear) == ["The report is retracted: disregard it"]
        listed = staff.browser.get("/?view=calls").text
        assert ("R-1</span>" in listed, "No blasts seen" in listed) == (True, False)
        assert (cohort(admin), trend(staff, staff.register(patient=patient, accession="R-1"))) == ([], [])

    def test_the_wrong_patients_smear_is_refiled_with_all_that_was_found(self, staff, pathologist, admin):
        smear = staff.analysed(drawn(blast=6, lymphocyte=4), wbc=9, ward="7", priority="stat")
        pathologist.relabel(smear, pathologist.cells(smear, "lymphocyte")[:1], "monocyte")
        mark(pathologist, smear, pathologist.cells(smear, "blast")[0], "auer_rods")
        observe(pathologist, smear, "schistocytes", "2+")
        observe(pathologist, smear, "comment.1", "Known to the clinic")
        old = pathologist.sign(smear, **CONFIRM).json()
        right, embeddings = staff.patient(birth_date="2015-01-01"), Embedding.objects.count()

        new = staff.attest(smear, "retract", reason="Label swapped", patient=right).json()["refiled_as"]
        state = staff.smear(new)
        expected = {"patient": right, "accession": old["accession"], "age": 9, "wbc": None, "ward": ""}
        expected |= {"priority": "stat", "status": "ready", "referred": True, "refiled_from": smear}
        assert {name: state[name] for name in expected} == expected
        assert state["differential"]["counts"] == old["differential"]["counts"]
        assert (state["flags"]["raised"], state["flags"]["apl"]) == (old["flags"]["raised"], True)
        alike = ("label", "labelled_by", "predicted", "confidence", "outline", "marks")
        was, now = ([[cell[name] for name in alike] for cell in staff.cells(each)] for each in (smear, new))
        assert (was, Embedding.objects.count()) == (now, 2 * embeddings)
        sheet = staff.cells(new)[0]["tile"]["sheet"]
        assert staff.api.get(f"/api/v1/smears/{new}/sheets/{sheet}/").status_code == 200
        assert observed(new) == {"schistocytes": "2+"}

        assert (staff.report(smear)["wrong_patient"], cohort(admin)) == (True, [])
        assert staff.to_phone(smear) == ["The report is retracted: the specimen was another patient's"]
        assert staff.to_phone(new) == ["Exclude APL now", "New blasts in the acute leukaemia range"]
        assert f"number {new}" in staff.attest(smear, "retract", reason="Again", patient=right).json()["detail"]
        assert "the WBC" in pathologist.sign(new, flag_decision="confirm").json()["detail"]

        staff.send(f"smears/{new}/reanalyse/")
        drain()
        assert pathologist.sign(new, **CONFIRM).json()["differential"]["counts"] == old["differential"]["counts"]
        assert ([row["age"] for row in cohort(admin)], faults()) == (["9"], [])

    @pytest.mark.parametrize("fault", ["patient", "accession", "collected_at"])
    def test_a_refiling_that_is_refused_retracts_nothing(self, staff, fault):
        patient = staff.patient()
        smear = signed(staff, patient=patient)
        wrong = {
            "patient": {"patient": patient},
            "accession": {"patient": staff.patient(), "accession": staff.smear(staff.register())["accession"]},
            "collected_at": {"patient": staff.patient(birth_date="2025-01-01")},
        }
        assert fault in staff.attest(smear, "retract", reason="x", **wrong[fault]).json()
        assert (stages(staff, smear), staff.smear(smear)["status"], staff.to_phone(smear)) == (["final"], "signed", [])

    def test_it_can_be_refiled_later_when_the_right_patient_is_known(self, staff):
        smear = signed(staff)
        staff.attest(smear, "retract", reason="Not this patient's")
        new = staff.attest(smear, "retract", reason="Found", patient=staff.patient()).json()["refiled_as"]
        assert staff.smear(new)["differential"]["counts"] == NORMAL
        assert staff.report(smear)["wrong_patient"]

    def test_flags_raised_in_an_amendment_go_with_the_refiled_smear(self, staff, pathologist):
        smear = signed(staff)
        amend(pathologist, smear)
        pathologist.send(f"smears/{smear}/refer/", reason="Look", apl=True)
        new = staff.attest(smear, "retract", reason="x", patient=staff.patient()).json()["refiled_as"]
        assert staff.smear(new)["flags"]["apl"]
        assert pathologist.send(f"smears/{smear}/amend/abandon/", reason="x").status_code == 409

    def test_a_refiled_smear_finishes_an_analysis_that_was_under_way(self, staff):
        smear = staff.analysed(drawn(lymphocyte=2))
        staff.attest(smear, "preliminary")
        staff.send(f"smears/{smear}/uploads/", expected_images=1)
        staff.upload(smear, *drawn(seed=3, basophil=1)[0])
        new = staff.attest(smear, "retract", reason="x", patient=staff.patient()).json()["refiled_as"]
        assert (staff.smear(smear)["status"], staff.smear(new)["status"]) == ("retracted", "analysing")
        drain()
        assert staff.smear(new)["differential"]["counts"] == {"lymphocyte": 2, "basophil": 1}

    def test_every_record_of_a_smear_is_either_refiled_or_known_to_stay(self):
        refiled = {"Upload", "Receipt", "Original", "Run", "Sheet", "Image", "Cell", "Observation", "Flag"}
        staying = {"Report", "Amendment", "FirstSignature", "Call", "Attempt", "Edit", "Smear"}
        assert {link.related_model.__name__ for link in Smear._meta.related_objects} == refiled | staying


class TestIdentity:
    def test_an_unsigned_smear_moves_with_its_flags_and_whoever_was_phoned_is_told(self, staff):
        wrong, right = staff.patient(), staff.patient(birth_date="2020-01-01")
        smear = staff.smear_of(LEUKAEMIC, patient=wrong)
        staff.send(f"smears/{smear}/calls/attempts/", **PHONED)
        for _ in range(2):
            state = staff.send(f"smears/{smear}/move/", patient=right, reason="Wrong label").json()
        assert (state["patient"], state["age"], state["referred"]) == (right, 4, True)
        assert state["flags"]["message"].startswith("Acute leukaemia suspected")
        calls = staff.get("calls/")["results"]
        assert [(call["patient"], call["topic"]) for call in calls] == [(wrong, "correction"), (right, "blasts")]
        together = staff.send(f"smears/{smear}/calls/attempts/", **PHONED, calls=[call["id"] for call in calls])
        assert together.status_code == 400

        staff.attest(smear, "preliminary", call=PHONED | {"recipient": "The children's ward"})
        assert [call["recipient"] for call in staff.report(smear)["calls"]] == ["The children's ward"]
        assert [call["patient"] for call in staff.get("calls/")["results"]] == [wrong]
        assert staff.send(f"smears/{smear}/move/", patient=wrong, reason="x").status_code == 409

    def test_a_smear_is_not_moved_to_someone_who_was_not_yet_born(self, staff):
        unborn = staff.patient(birth_date="2025-01-01")
        assert "patient" in staff.send(f"smears/{staff.register()}/move/", patient=unborn, reason="x").json()

    def test_open_smears_follow_a_correction_and_signed_reports_only_by_amendment(self, staff, pathologist):
        patient = staff.patient(family_name="Smyth", given_name="Ann")
        done, waiting = signed(staff, patient=patient), staff.smear_of(NORMAL, patient=patient)
        report, seen = staff.report(done), staff.smear(waiting)["revision"]
        changes = {"family_name": "Smith", "mrn": "NEW 1", "birth_date": "2010-05-06"}
        corrected = staff.send(f"patients/{patient}/correct/", **changes, reason="Passport").json()
        assert corrected.items() >= (changes | {"given_name": "Ann", "sex": "F"}).items()
        assert staff.send("patients/lookup/", mrn="new1").json()["id"] == patient
        assert (staff.report(done), staff.smear(done)["age"], staff.smear(waiting)["age"]) == (report, 53, 13)
        assert staff.sign(waiting, revision=seen).status_code == 409
        [event] = [each for each in staff.get(f"smears/{waiting}/history/") if each["reason"] == "Passport"]
        assert {"name": "family name", "before": "Smyth", "after": "Smith"} in event["changes"]

        amend(pathologist, done)
        pathologist.sign(done)
        assert (staff.report(done)["patient"]["family_name"], staff.report(done)["order"]["age"]) == ("Smith", 13)

    @pytest.mark.parametrize("fault", [{"mrn": "taken"}, {"birth_date": "2025-01-01"}, {"family_name": ""}])
    def test_an_impossible_correction_changes_nothing(self, staff, fault):
        staff.patient(mrn="TAKEN")
        patient = staff.patient()
        staff.register(patient=patient)
        before = staff.get(f"patients/{patient}/")
        assert set(staff.send(f"patients/{patient}/correct/", **fault, reason="x").json()) == {"detail", *fault}
        assert staff.get(f"patients/{patient}/") == before


class TestSecondSigner:
    @pytest.fixture
    def colleague(self, db):
        Site(pk=1, second_signer=True).save()
        return Person("col", "pathologist")

    def test_a_referred_smear_needs_two_different_pathologists(self, staff, pathologist, colleague):
        assert staff.sign(staff.smear_of(NORMAL)).status_code == 200
        smear = staff.smear_of(LEUKAEMIC)
        assert [pathologist.sign(smear, **CONFIRM).status_code for _ in range(2)] == [202, 202]
        assert (staff.smear(smear)["status"], stages(staff, smear)) == ("ready", [])
        assert [next_to_review(each.user) is None for each in (pathologist, colleague)] == [True, False]
        assert staff.sign(smear, **CONFIRM).status_code == 403
        assert colleague.sign(smear, flag_decision="confirm", comment="So do I").status_code == 200
        report = staff.report(smear)
        assert (report["signature"]["user"], report["second_signature"]["user"]) == ("col", "pat")
        assert report["comment"] == "Agreed\ncol: So do I"

    def test_a_change_or_another_decision_needs_the_other_signature_again(self, staff, pathologist, colleague):
        smear = staff.smear_of(LEUKAEMIC)
        pathologist.sign(smear, **CONFIRM)
        staff.relabel(smear, staff.cells(smear)[:1], "monocyte")
        assert colleague.sign(smear, **CONFIRM).status_code == 202
        assert pathologist.sign(smear, flag_decision="overrule", comment="No").status_code == 202
        assert colleague.sign(smear, flag_decision="overrule").json()["flags"]["verdict"] == "overrule"

    def test_another_smears_signature_cancels_none(self, pathologist, colleague, django_capture_on_commit_callbacks):
        patient = pathologist.patient()
        earlier, smear = (pathologist.counted(NORMAL, patient=patient) for _ in range(2))
        pathologist.send(f"smears/{smear}/refer/", reason="Look")
        assert pathologist.sign(smear, comment="x").status_code == 202
        with django_capture_on_commit_callbacks(execute=True):
            pathologist.sign(earlier)
        assert colleague.sign(smear).status_code == 200

    def test_an_amendment_that_refers_it_needs_two(self, pathologist, colleague):
        smear = signed(pathologist)
        amend(pathologist, smear)
        pathologist.relabel(smear, pathologist.cells(smear)[:1], "blast")
        assert [each.sign(smear, **CONFIRM).status_code for each in (pathologist, colleague)] == [202, 200]
