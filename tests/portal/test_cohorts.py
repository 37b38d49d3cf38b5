import codecs
import csv

from wbcportal.audit.models import Event

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


def export(admin, query=""):
    data = admin.api.get(f"/api/v1/cohorts/export.csv{query}", headers={"Accept": "text/csv"}).getvalue()
    assert data.startswith(codecs.BOM_UTF8)
    text = data.decode("utf-8-sig")
    return text, list(csv.DictReader(text.splitlines()))


def test_the_export_holds_no_identifier_date_or_typed_text(staff, admin):
    patient = staff.patient(mrn="PLANT1", family_name="PLANT2", given_name="PLANT3", birth_date="1930-07-19")
    for number, day in enumerate(["2023-12-30", "2024-01-09"]):
        order = {"accession": f"PLANT4{number}", "requester": "=PLANT5", "collected_at": f"{day}T12:00:00Z"}
        staff.sign(staff.smear_of(NORMAL, patient=patient, **order), comment="PLANT6")
    text, rows = export(admin)
    for secret in ("PLANT", "1930", "12-30", "01-09", "sam", ".jpg"):
        assert secret not in text.replace(rows[0]["study_id"], "")
    assert [(row["year"], row["days_since_first_smear"], row["age"]) for row in rows] == [
        ("2023", "0", "90+"),
        ("2024", "10", "90+"),
    ]
    assert rows[0]["study_id"] == rows[1]["study_id"] != export(admin)[1][0]["study_id"]
    assert export(admin, "?since=2024-01-01")[1][0]["days_since_first_smear"] == "10"
    assert Event.objects.filter(action="cohort.exported", actor="ada").count() == 3


def test_what_was_not_measured_is_blank_and_not_zero(staff, admin):
    staff.sign(staff.smear_of({"lymphocyte": 12}, patient=staff.patient(birth_date=None)), comment="x")
    [row] = export(admin)[1]
    assert [row[name] for name in ("age", "wbc", "lymphocytes_percent", "lymphocytes_absolute")] == [""] * 4
    assert (row["lymphocytes_count"], row["conclusion"]) == ("12", "not_assessed")


def test_statistics_cover_signed_smears_only(pathologist, admin):
    patient = pathologist.patient()
    for _ in range(2):
        pathologist.sign(pathologist.smear_of(NORMAL, patient=patient))
    pathologist.sign(pathologist.smear_of({"blast": 100}), flag_decision="confirm", comment="x")
    pathologist.smear_of({"blast": 100})
    cohort = admin.browser.get("/cohorts/").context["cohort"]
    assert (cohort["smears"], cohort["patients"]) == (3, 2)
    assert {row["code"]: row["count"] for row in cohort["conclusions"]} == {"aml_suspected": 1, "no_blasts_seen": 2}
    assert cohort["flags"][0] == {"name": "AML suspected", "confirm": 1, "overrule": 0}
    assert (cohort["classes"][0]["name"], cohort["classes"][0]["median"]) == ("Neutrophils", 60)
    assert "No signed smears in this period" in admin.browser.get("/cohorts/?until=2020-01-01").text


def test_a_bad_filter_is_refused_and_not_ignored(admin):
    assert admin.api.get("/api/v1/cohorts/export.csv?since=01/02/2024").status_code == 400
    assert admin.api.get("/api/v1/cohorts/export.csv?from=2024-01-01").status_code == 400
