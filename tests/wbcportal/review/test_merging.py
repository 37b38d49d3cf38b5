"""Two records of one person: the warning, the merge, and undoing one that was made in error."""

import csv
import io

import pytest

from tests.support.people import LEUKAEMIC, NO_ANSWER, NORMAL, PHONED
from wbcportal.audit import chain
from wbcportal.audit.models import Event
from wbcportal.cohorts import table
from wbcportal.inspection.verifying import verify
from wbcportal.reports.models import Case
from wbcportal.smears.models import Call, Patient, Smear

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_stores")]
LATER = "2024-04-01T09:00:00Z"
CONFIRMED = {"flag_decision": "confirm", "comment": "Agreed"}


@pytest.fixture
def kept(staff):
    return staff.patient(mrn="KEPT-1", family_name="Dvořák", given_name="Jiří")


@pytest.fixture
def double(staff):
    return staff.patient(mrn="OLD-2", family_name="Dvorzak", given_name="Jiri", birth_date="2010-05-06")


def done(response):
    assert response.status_code in (200, 201), response.content
    return response.json()


def merge(person, kept, duplicate):
    return person.send(f"patients/{kept}/merge/", duplicate=duplicate, reason="Registered twice")


def unmerge(person, duplicate):
    return person.send(f"patients/{duplicate}/unmerge/", reason="Twins")


def signed(person, patient, tally=NORMAL, **order):
    smear = person.counted(tally, patient=patient, **{"wbc": 9} | order)
    done(person.sign(smear, **CONFIRMED if "blast" in tally else {}))
    return smear


def faults():
    chain.checkpoint()
    return verify().faults


def waiting(smear):
    return sorted(Call.objects.open().filter(smear=smear).values_list("topic", "patient"))


def test_the_api_registers_a_likely_duplicate_and_says_so(staff, kept):
    again = {"mrn": "9", "family_name": "JIRI", "given_name": "Dvorak", "birth_date": "1970-05-06"}
    [warning] = done(staff.send("patients/duplicates/", **again))
    assert (warning["patient"]["id"], Patient.objects.count()) == (kept, 1)
    answer = staff.send("patients/", **again)
    assert (answer.status_code, answer.json()["likely_duplicates"]) == (201, [warning])


def test_the_page_registers_one_only_after_a_tick_for_those_that_it_named(staff, kept):
    typed = {"mrn": "kept001", "family_name": "Other", "sex": "U"}
    for ticked in ({}, {"despite": "999"}):
        assert "may be registered already" in staff.browser.post("/patients/", typed | ticked).text
    assert Patient.objects.count() == 1
    assert staff.browser.post("/patients/", typed | {"despite": kept}).status_code == 302


def test_the_two_become_one_and_signed_reports_stay_as_they_were(staff, admin, kept, double):
    first, own = signed(staff, double), signed(staff, kept, collected_at="2023-01-01T09:00:00Z")
    low = staff.counted(NORMAL, patient=double, wbc=0.4, collected_at=LATER)
    new = staff.counted(LEUKAEMIC, patient=kept, wbc=0.7, collected_at=LATER)
    done(staff.send(f"smears/{low}/calls/attempts/", **NO_ANSWER))
    before, revision = (staff.report(first), staff.pdf(first)), staff.smear(low)["revision"]
    for _ in range(2):
        assert done(merge(staff, kept, double))["id"] == kept

    assert (staff.report(first), staff.pdf(first)) == before
    assert [each["id"] for each in staff.get(f"smears/{new}/review/")["earlier"]] == [first, own]
    assert (staff.smear(low)["age"], staff.smear(first)["age"]) == (53, 13)
    assert staff.sign(low, revision=revision).status_code == 409
    assert waiting(low) == [("low_anc", kept), ("low_wbc", kept)]
    done(staff.sign(low, call=None))
    assert (staff.report(low)["patient"]["mrn"], len(staff.report(low)["calls"])) == ("KEPT-1", 1)
    assert admin.get("cohorts/statistics/")["patients"] == 1
    assert faults() == []
    merged = Event.objects.filter(action="patient.merged")
    assert set(merged.values_list("smear", "reason")) == {(each, "Registered twice") for each in (None, first, low)}
    told = staff.get(f"smears/{first}/history/?action=patient.merged")[0]["details"]
    assert told == ["Record number: from OLD-2 to KEPT-1.", "Name: from Dvorzak, Jiri to Dvořák, Jiří."]
    for patient in (kept, double):
        actions = [event["action"] for event in admin.get(f"audit/?patient={patient}")["results"]]
        assert (actions.count("patient.registered"), actions.count("patient.merged")) == (2, 3)


def test_the_old_number_and_id_lead_to_the_kept_record_and_never_to_a_second_patient(staff, kept, double):
    elsewhere, reported = staff.register(), signed(staff, staff.patient())
    done(merge(staff, kept, double))
    assert done(staff.send("patients/lookup/", mrn="old-2"))["id"] == kept
    assert [each["id"] for each in done(staff.send("patients/search/", q="dvorzak"))] == [kept]
    assert staff.get(f"patients/{double}/")["merged_into"] == kept
    smear = staff.register(patient=double)
    assert [each["id"] for each in done(staff.send("smears/search/", q="OLD-2"))] == [smear]
    assert [each["id"] for each in staff.get(f"smears/?patient={double}")["results"]] == [smear]
    assert done(staff.send(f"smears/{elsewhere}/move/", patient=double, reason="x"))["patient"] == kept
    refiled = done(staff.attest(reported, "retract", reason="x", patient=double))["refiled_as"]
    assert staff.smear(refiled)["patient"] == kept
    assert staff.send("patients/", mrn="OLD-2", family_name="X").status_code == 400
    assert staff.send(f"patients/{double}/correct/", mrn="free", reason="x").status_code == 409
    [warning] = done(staff.send("patients/duplicates/", mrn="old02", family_name="X"))
    assert warning["patient"]["id"] == kept


def test_a_merge_that_cannot_be_right_changes_nothing(staff, kept, double):
    staff.register(patient=kept, collected_at="2001-01-01T09:00:00Z")
    assert "before the patient was born" in merge(staff, double, kept).json()["detail"]
    assert (
        "before the patient was born"
        in staff.browser.post(f"/patients/{double}/merge/{kept}/", {"reason": "x", "checked": "on"}).text
    )
    assert merge(staff, kept, kept).status_code == 400
    assert staff.send(f"patients/{kept}/merge/", duplicate=double, reason=" ").status_code == 400
    assert unmerge(staff, double).status_code == 409
    assert not Patient.objects.exclude(merged_into=None).exists()


def test_a_saved_cohort_keeps_its_study_id_and_a_pasted_list_its_patient(staff, admin, kept, double):
    signed(staff, double)
    listed = admin.send("cohorts/lists/", record_numbers=["OLD-2"]).json()["id"]
    cohort = admin.send("cohorts/", name="All").json()["id"]

    def study_ids(query=f"cohort={cohort}"):
        text = b"".join(admin.api.get(f"/api/v1/cohorts/export.csv?{query}").streaming_content).decode("utf-8-sig")
        return [row["study_id"] for row in csv.DictReader(io.StringIO(text))]

    [code] = study_ids()
    done(merge(staff, kept, double))
    signed(staff, kept)
    assert study_ids() == [code, code]
    assert len(study_ids(f"list={listed}")) == 2
    done(unmerge(staff, double))
    assert study_ids().count(code) == 1


def test_a_merge_during_an_export_changes_nothing_in_it(staff, kept, monkeypatch):
    monkeypatch.setattr(table, "BATCH", 1)
    doubles = [staff.patient(), staff.patient()]
    for double in doubles:
        signed(staff, double)
    rows = table.rows({})
    first = next(rows)
    for double in doubles:
        done(merge(staff, kept, double))
    assert len({row[0] for row in [first, *rows]}) == 2


def test_the_lis_hears_of_a_report_under_the_number_that_it_had(staff, pathologist, kept, double):
    retracted, amended = signed(staff, double), signed(staff, double)
    done(merge(staff, kept, double))
    done(staff.attest(retracted, "retract", reason="Clotted"))
    done(pathologist.send(f"smears/{amended}/amend/", reason="Recounted"))
    done(pathologist.sign(amended))
    assert staff.hl7(retracted, 2)["PID-3"].startswith("OLD-2")
    assert b"record number OLD-2. Remove it" in staff.api.get(f"/api/v1/smears/{amended}/reports/2/hl7/").content
    assert faults() == []


def test_verify_believes_only_a_merge_that_is_on_the_trail(staff, kept, double):
    smear = signed(staff, double)
    Patient.objects.filter(pk=double).update(merged_into=kept)
    for model in (Smear, Case):
        model.objects.filter(pk=smear).update(patient=kept)
    assert len(faults()) == 2


def test_undoing_gives_back_what_was_brought_and_names_what_needs_a_person(staff, kept, double):
    before, unsigned = signed(staff, double), staff.register(patient=double)
    reported, moved = staff.counted(NORMAL, patient=double, wbc=9), staff.register()
    done(merge(staff, kept, double))
    done(staff.sign(reported))
    done(staff.send(f"smears/{moved}/move/", patient=double, reason="x"))
    since = staff.register(patient=double)
    assert done(unmerge(staff, double)) == {"to_check": [reported, moved, since]}
    assert [staff.smear(each)["patient"] for each in (before, unsigned, reported, since)] == [double] * 2 + [kept] * 2
    assert (staff.smear(unsigned)["age"], Case.objects.get(pk=before).patient_id) == (13, double)
    assert waiting(reported) == [("correction", kept)]
    assert done(staff.send("patients/lookup/", mrn="OLD-2"))["id"] == double
    done(staff.attest(reported, "retract", reason="x", patient=double))
    assert faults() == []


def test_undoing_opens_every_call_that_the_error_had_spared_or_misdirected(pathologist, kept, double):
    pat = pathologist
    signed(pat, double, LEUKAEMIC)
    misdirected = pat.counted(NORMAL, patient=double, wbc=150, wbc_confirmed=True, collected_at="2024-01-01T09:00Z")
    done(pat.sign(misdirected, call=NO_ANSWER))
    done(merge(pat, kept, double))
    done(pat.send(f"smears/{misdirected}/calls/attempts/", **PHONED))
    spared = signed(pat, kept, LEUKAEMIC, wbc=150, wbc_confirmed=True, collected_at=LATER)
    assert not Call.objects.filter(smear=spared, attempts__isnull=False).exists()
    done(unmerge(pat, double))
    assert waiting(misdirected) == [("correction", kept), ("high_wbc", double)]
    assert waiting(spared) == [("blasts", kept), ("high_wbc", kept), ("low_anc", kept)]


def test_a_chain_of_merges_is_undone_from_its_end(staff, kept, double):
    smear, third = signed(staff, double), staff.patient()
    done(merge(staff, kept, double))
    done(merge(staff, third, kept))
    assert done(staff.send("patients/lookup/", mrn="OLD-2"))["id"] == third
    assert (merge(staff, double, third).status_code, unmerge(staff, double).status_code) == (409, 409)
    for undone, holder in [(kept, kept), (double, double)]:
        done(unmerge(staff, undone))
        assert done(staff.send("patients/lookup/", mrn="OLD-2"))["id"] == staff.smear(smear)["patient"] == holder
        assert faults() == []


def test_the_patients_page_corrects_only_what_was_changed_on_it(staff, kept):
    shown = {"mrn": "KEPT-1", "family_name": "Dvořák", "given_name": "Jiří", "birth_date": "1970-05-06", "sex": "F"}
    assert all(f'name="initial-{name}"' in staff.browser.get(f"/patients/{kept}/").text for name in shown)
    done(staff.send(f"patients/{kept}/correct/", given_name="Jan", reason="A colleague"))
    form = shown | {f"initial-{name}": value for name, value in shown.items()} | {"sex": "M", "reason": "Mistyped"}
    assert staff.browser.post(f"/patients/{kept}/", form).status_code == 302
    assert Patient.objects.values_list("given_name", "sex").get() == ("Jan", "M")
