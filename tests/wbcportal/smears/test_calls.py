import json
import re
from datetime import timedelta
from importlib import import_module
from uuid import uuid4

import pytest
from django.apps import apps
from django.utils import timezone

from tests.support.drawings import drawn
from tests.support.people import LEUKAEMIC, NO_ANSWER, NORMAL, PHONED
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Site
from wbcportal.smears.models import Attempt, Call

pytestmark = pytest.mark.slow

CONFIRM = {"flag_decision": "confirm", "comment": "Agreed"}


def phone(person, smear, said=PHONED, **more):
    return person.send(f"smears/{smear}/calls/attempts/", **said | more)


def close(person, smear, reason="A reason"):
    call = Call.objects.open().filter(smear=smear).first()
    return person.send(f"smears/{smear}/calls/{call.pk}/close/", reason=reason)


@pytest.mark.parametrize(
    ("counts", "details", "about"),
    [
        (NORMAL, {"wbc": 7}, []),
        (NORMAL | {"possible": 2}, {}, []),
        (NORMAL | {"abnormal_lymphocyte": 2}, {}, []),
        (NORMAL | {"blast": 1}, {}, ["New blasts"]),
        (LEUKAEMIC, {}, ["New blasts in the acute leukaemia range"]),
        (LEUKAEMIC, {"apl_score": 0.9}, ["Exclude APL now", "New blasts in the acute leukaemia range"]),
        (NORMAL, {"wbc": 0.8}, ["Critical ANC: 0.48 ×10⁹/L"]),
        (NORMAL, {"wbc": 0.3}, ["Critical WBC: 0.30 ×10⁹/L", "Critical ANC: 0.18 ×10⁹/L"]),
        (NORMAL, {"wbc": 120, "wbc_confirmed": True}, ["Critical WBC: 120.00 ×10⁹/L"]),
    ],
)
def test_what_opens_a_call(staff, counts, details, about):
    assert staff.to_phone(staff.smear_of(counts, **details)) == about


def test_a_critical_wbc_does_not_wait_for_the_images(staff):
    assert staff.to_phone(staff.register(wbc=0.2, expected_images=5)) == ["Critical WBC: 0.20 ×10⁹/L"]


def test_blasts_in_half_an_upload_are_phoned_once_it_is_complete(staff, no_pause):
    smear, files = staff.register(expected_images=4), drawn(blast=4)
    for file in files:
        assert staff.to_phone(smear) == []
        staff.upload(smear, *file)
        drain()
    assert "New blasts in the acute leukaemia range" in staff.to_phone(smear)


def test_the_alert_is_on_every_page_of_the_bench_until_anyone_acknowledges_it(staff, pathologist, admin):
    smear = staff.smear_of(LEUKAEMIC, patient=staff.patient(family_name="<Urgent>"))
    pages = ["/", "/patients/", "/password/", f"/smears/{smear}/", "/calls/alert/"]
    alerted = lambda person: {"Phone now" in person.browser.get(page).text for page in pages}  # noqa: E731
    assert (alerted(staff), alerted(pathologist), alerted(admin)) == ({True}, {True}, {False})
    assert "&lt;Urgent&gt;" in staff.browser.get("/calls/alert/").text
    assert staff.send(f"smears/{smear}/calls/acknowledge/").json()[0]["acknowledged_by"] == "sam"
    assert alerted(pathologist) == {False}
    assert [call["smear"] for call in staff.get("calls/")["results"]] == [smear]

    staff.send(f"smears/{smear}/refer/", reason="Faggot cells", apl=True)
    assert alerted(pathologist) == {True}


def test_acknowledging_or_phoning_one_finding_leaves_one_that_came_meanwhile(staff):
    smear = staff.smear_of(NORMAL | {"blast": 1})
    seen = [call["id"] for call in staff.get(f"smears/{smear}/calls/")]
    staff.send(f"smears/{smear}/refer/", reason="Look", apl=True)
    staff.send(f"smears/{smear}/calls/acknowledge/", calls=seen)
    phone(staff, smear, calls=seen)
    assert staff.to_phone(smear) == ["Exclude APL now"]
    assert "Exclude APL now" in staff.browser.get("/calls/alert/").text


def test_the_refusal_to_sign_says_exactly_what_to_send(pathologist):
    smear = pathologist.smear_of(LEUKAEMIC)
    refusal = pathologist.attest(smear, "sign", **CONFIRM)
    assert (refusal.status_code, "call" in refusal.json()) == (400, True)
    advised = json.loads(re.search(r'"call": (\{.*?\})', refusal.json()["detail"])[1])
    assert pathologist.attest(smear, "sign", **CONFIRM, call=advised).json()["status"] == "signed"
    assert pathologist.to_phone(smear) == []


def test_a_failed_attempt_lets_the_smear_be_signed_but_the_call_stays_until_it_is_read_back(staff):
    smear = staff.smear_of(NORMAL, wbc=0.8)
    revision = staff.smear(smear)["revision"]
    assert staff.attest(smear, "sign").status_code == 400
    assert phone(staff, smear, NO_ANSWER, note="Engaged").status_code == 201
    assert staff.attest(smear, "sign", revision=revision).status_code == 200
    [printed] = staff.report(smear)["calls"]
    assert printed | {"at": ""} == NO_ANSWER | {"at": "", "caller": "sam", "read_back": False} | {
        "about": "Critical ANC: 0.48 ×10⁹/L"
    }
    phone(staff, smear, read_back=False)
    assert len(staff.to_phone(smear)) == 1
    phone(staff, smear)
    [call] = staff.get(f"smears/{smear}/calls/")
    assert (call["closure"], len(call["attempts"])) == ("read_back", 3)


def test_a_signature_that_is_refused_records_no_call(pathologist):
    smear = pathologist.smear_of(LEUKAEMIC)
    assert pathologist.sign(smear, **CONFIRM, password="wrong").status_code == 400
    assert pathologist.sign(smear, flag_decision="confirm").status_code == 400
    assert not Attempt.objects.exists()


def test_an_attempt_that_is_sent_again_counts_once(staff):
    smear, key = staff.smear_of(LEUKAEMIC), str(uuid4())
    assert phone(staff, smear, id=key).json() == phone(staff, smear, id=key).json()
    assert phone(staff, smear, NO_ANSWER, id=key).status_code == 409
    assert Attempt.objects.count() == 1


@pytest.mark.parametrize(
    "fault",
    [{"recipient": " "}, {"at": "2999-01-01T00:00"}, {"at": "2001-01-01T00:00"}, {"read_back": True}, {"calls": [999]}],
)
def test_an_impossible_attempt_is_refused(staff, fault):
    smear = staff.smear_of(LEUKAEMIC)
    assert set(phone(staff, smear, NO_ANSWER | fault).json()) == {"detail", *fault}
    assert not Attempt.objects.exists()


@pytest.mark.parametrize(
    ("hours_ago", "period", "said", "again"),
    [(23, 24, PHONED, False), (25, 24, PHONED, True), (0, 0, PHONED, True), (1, 24, NO_ANSWER, True)],
)
def test_a_value_phoned_within_the_sites_period_needs_no_second_call(staff, hours_ago, period, said, again):
    Site(pk=1, call_hours=period).save()
    patient = staff.patient()
    first = staff.smear_of(NORMAL, patient=patient, wbc=0.8)
    phone(staff, first, said, at=timezone.now() - timedelta(hours=hours_ago))
    second = staff.smear_of(NORMAL, patient=patient, wbc=0.7)
    assert bool(staff.to_phone(second)) == again
    assert staff.attest(second, "sign").status_code == (400 if again else 200)


def test_a_call_covers_no_other_patient_or_finding(staff):
    patient = staff.patient()
    phone(staff, staff.smear_of(NORMAL | {"blast": 1}, patient=patient, wbc=0.8))
    assert len(staff.to_phone(staff.smear_of(NORMAL, wbc=0.8))) == 1
    worse = staff.smear_of(LEUKAEMIC, patient=patient, wbc=0.3)
    assert staff.to_phone(worse) == ["Critical WBC: 0.30 ×10⁹/L", "New blasts in the acute leukaemia range"]


@pytest.mark.parametrize("way", ["move", "void"])
def test_a_call_about_a_smear_that_was_moved_or_voided_is_put_right_and_covers_nothing(
    staff, way, django_capture_on_commit_callbacks
):
    patient = staff.patient()
    first = staff.counted(NORMAL, patient=patient, wbc=0.8)
    phone(staff, first)
    second = staff.counted(NORMAL, patient=patient, wbc=0.8)
    assert staff.to_phone(second) == []
    with django_capture_on_commit_callbacks(execute=True):
        staff.send(f"smears/{first}/{way}/", reason="x", **{"patient": staff.patient()} if way == "move" else {})
    assert "does not hold (Critical ANC" in staff.to_phone(first)[0]
    assert staff.to_phone(second) == ["Critical ANC: 0.48 ×10⁹/L"]


def test_a_few_blasts_that_turn_out_to_be_many_are_phoned_again(staff):
    smear = staff.smear_of(NORMAL | {"blast": 1})
    phone(staff, smear)
    staff.relabel(smear, staff.cells(smear, "lymphocyte")[:2], "blast")
    assert staff.to_phone(smear) == []
    staff.relabel(smear, staff.cells(smear, "lymphocyte"), "blast")
    assert staff.to_phone(smear) == ["New blasts in the acute leukaemia range"]


def test_known_blasts_are_not_phoned_again_unless_that_report_is_retracted(
    pathologist, django_capture_on_commit_callbacks
):
    patient = pathologist.patient()
    first = pathologist.smear_of(LEUKAEMIC, patient=patient)
    pathologist.sign(first, **CONFIRM)
    second = pathologist.smear_of(LEUKAEMIC, patient=patient)
    assert pathologist.get(f"smears/{second}/calls/") == []
    with django_capture_on_commit_callbacks(execute=True):
        pathologist.attest(first, "retract", reason="Mislabelled slide")
    assert len(pathologist.to_phone(second)) == 1


@pytest.mark.parametrize("retracted", [True, False])
def test_a_signed_result_is_phoned_after_all_if_the_one_that_spared_its_call_is_retracted(
    pathologist, retracted, django_capture_on_commit_callbacks
):
    patient, smears = pathologist.patient(), []
    for day in ("01", "02"):
        smears.append(pathologist.counted(LEUKAEMIC, patient=patient, wbc=5, collected_at=f"2024-03-{day}T09:00Z"))
        pathologist.sign(smears[-1], **CONFIRM)
    first, second = smears
    assert pathologist.to_phone(second) == []
    with django_capture_on_commit_callbacks(execute=True):
        if retracted:
            pathologist.attest(first, "retract", reason="Mislabelled", patient=pathologist.patient())
        else:
            Site(pk=1, call_hours=0).save()
            pathologist.send(f"smears/{first}/amend/", reason="The comment")
            assert pathologist.sign(first, **CONFIRM).status_code == 200
    due = ["Critical ANC: 0.00 ×10⁹/L", "New blasts in the acute leukaemia range"]
    assert pathologist.to_phone(second) == (due if retracted else [])


def test_a_false_alarm_need_not_be_phoned_but_one_that_was_phoned_is_put_right(pathologist):
    quiet, phoned = (pathologist.smear_of(NORMAL | {"blast": 1}) for _ in range(2))
    phone(pathologist, phoned)
    for smear in (quiet, phoned):
        overrule = {"flag_decision": "overrule", "comment": "Reactive"}
        pathologist.relabel(smear, pathologist.cells(smear, "blast"), "reactive_lymphocyte")
        assert pathologist.attest(smear, "sign", **overrule).status_code == 200
    assert pathologist.to_phone(quiet) == []
    assert "does not hold (New blasts)" in pathologist.to_phone(phoned)[0]


def test_overruling_spares_no_call_while_the_report_still_counts_blasts(pathologist):
    smear = pathologist.smear_of(LEUKAEMIC)
    assert "call" in pathologist.attest(smear, "sign", flag_decision="overrule", comment="x").json()


def test_a_mistyped_wbc_loses_its_call_only_to_another_value_and_with_a_reason(staff):
    smear = staff.smear_of(NORMAL, wbc=0.8)
    staff.send(f"smears/{smear}/", "patch", wbc=None)
    assert close(staff, smear).status_code == 403
    assert "call" in staff.attest(smear, "sign", comment="x").json()
    staff.send(f"smears/{smear}/", "patch", wbc=8)
    assert "no longer holds (Critical ANC: 0.48" in staff.attest(smear, "sign").json()["detail"]
    assert close(staff, smear, " ").status_code == 400
    assert close(staff, smear).json()[0]["closure"] == "withdrawn"
    staff.send(f"smears/{smear}/", "patch", wbc=0.8)
    assert len(staff.to_phone(smear)) == 1


def test_only_a_pathologist_gives_up_a_call_and_only_after_an_attempt(staff, pathologist):
    smear = staff.smear_of(LEUKAEMIC)
    assert close(pathologist, smear).status_code == 409
    phone(staff, smear, NO_ANSWER)
    assert close(staff, smear).status_code == 403
    assert close(pathologist, smear).json()[0]["closure"] == "given_up"
    staff.send(f"smears/{smear}/", "patch", priority="stat")
    assert staff.to_phone(smear) == []


def test_a_smear_from_before_there_were_calls_gets_one_when_it_is_signed(pathologist):
    smear = pathologist.smear_of(LEUKAEMIC)
    Call.objects.all().delete()
    assert "call" in pathologist.attest(smear, "sign", **CONFIRM).json()
    assert len(pathologist.to_phone(smear)) == 1


def test_a_smear_from_before_there_were_calls_gets_one_with_the_upgrade(staff):
    flagged, normal = staff.counted(LEUKAEMIC), staff.counted(NORMAL)
    Call.objects.all().delete()
    import_module("wbcportal.smears.migrations.0004_reassess_open_smears").enqueue(apps, None)
    drain()
    assert (staff.to_phone(flagged), staff.to_phone(normal)) == (["New blasts in the acute leukaemia range"], [])


def test_closing_a_call_that_somebody_heard_opens_its_correction(staff):
    smear = staff.counted(NORMAL, wbc=0.8)
    phone(staff, smear, read_back=False)
    staff.send(f"smears/{smear}/", "patch", wbc=8)
    close(staff, smear, "It was 8.")
    assert staff.to_phone(smear) == ["What was phoned does not hold (Critical ANC: 0.48 ×10⁹/L). It was 8."]


def test_the_call_in_a_signature_closes_only_what_the_signer_was_asked_to_phone(pathologist):
    smear = pathologist.counted(NORMAL | {"blast": 1})
    pathologist.send(f"smears/{smear}/refer/", reason="Look", apl=True)
    phone(pathologist, smear, read_back=False)
    pathologist.send(f"smears/{smear}/", "patch", wbc=0.8)
    asked = pathologist.get(f"smears/{smear}/review/")["signing"]["untried"]
    assert [call["topic"] for call in asked] == ["low_anc"]
    assert pathologist.sign(smear, **CONFIRM, apl_decision="overrule").status_code == 200
    blasts, correction = pathologist.to_phone(smear)
    assert (blasts, "does not hold (Exclude APL now)" in correction) == ("New blasts", True)


def test_a_collection_time_that_is_a_little_ahead_holds_up_no_call(staff):
    smear = staff.counted(NORMAL, wbc=0.8, collected_at=timezone.now() + timedelta(minutes=40))
    assert staff.sign(smear).status_code == 200


def test_an_open_page_learns_of_a_colleagues_call(staff, pathologist):
    smear = staff.smear_of(LEUKAEMIC)
    stamp = staff.get(f"smears/{smear}/review/")["stamp"]
    phone(pathologist, smear, NO_ANSWER)
    fresh = staff.api.get(f"/api/v1/smears/{smear}/review/", {"stamp": stamp}).json()
    assert [attempt["caller"] for attempt in fresh["signing"]["attempts"]] == ["pat"]
