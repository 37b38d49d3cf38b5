import codecs
import csv

import pytest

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


@pytest.mark.slow
def test_statistics_cover_signed_smears_only(pathologist, admin):
    patient = pathologist.patient()
    for _ in range(2):
        pathologist.sign(pathologist.smear_of(NORMAL, patient=patient))
    pathologist.sign(pathologist.smear_of({"blast": 100}), flag_decision="confirm", comment="x")
    pathologist.smear_of({"blast": 100})
    cohort = admin.browser.get("/cohorts/").context["cohort"]
    assert (cohort["smears"], cohort["patients"]) == (3, 2)
    assert {row["code"]: row["count"] for row in cohort["conclusions"]} == {"aml_suspected": 1, "no_blasts_seen": 2}
    assert cohort["flags"][0] == {"name": "AML suspected", "confirm": 1, "overrule": 0, "missed": 0}
    assert (cohort["classes"][0]["name"], cohort["classes"][0]["median"]) == ("Neutrophils", 60)
    assert "No signed smears fit" in admin.browser.get("/cohorts/?until=2020-01-01").text


def test_a_bad_filter_is_refused_and_not_ignored(admin):
    assert admin.api.get("/api/v1/cohorts/export.csv?since=01/02/2024").status_code == 400
    for query in (
        "from=2024-01-01",
        "list=0",
        "cohort=0",
        "cohort=",
        "reviewer=+",
        "since=2024-01-01&since=2020-01-01",
    ):
        for path in ("cohorts/export.csv", "validation/"):
            assert admin.api.get(f"/api/v1/{path}?{query}").status_code == 400, query
    assert admin.api.get("/api/v1/cohorts/export.csv?since=&until=").status_code == 200
    assert admin.send("cohorts/", name="Nobody", filters={"list": 0}).status_code == 400
    assert admin.api.post("/api/v1/cohorts/", {"name": "Men", "filters": '{"sex": "M"}'}).status_code == 415


@pytest.fixture
def signed(staff, pathologist):
    """A girl's normal smear, a man's leukaemia that the machine missed, and an overruled blast."""
    girl, man = staff.patient(mrn="00 42", birth_date="2020-01-01"), staff.patient(mrn="B7", sex="M", birth_date=None)
    staff.sign(staff.counted(NORMAL, patient=girl, priority="stat", collected_at="2024-01-31T23:59:00Z"))
    missed = staff.smear_of(NORMAL, patient=man)
    staff.relabel(missed, staff.cells(missed, "lymphocyte"), "blast")
    pathologist.sign(missed, flag_decision="confirm", comment="x")
    false = staff.smear_of(NORMAL | {"blast": 5}, apl_score=0.9)
    staff.relabel(false, staff.cells(false, "blast"), "lymphocyte")
    pathologist.sign(false, flag_decision="overrule", comment="x")
    staff.sign(staff.counted(NORMAL, quality_control=True))


@pytest.mark.slow
def test_each_filter_selects_its_smears_and_quality_control_stays_out(signed, admin):
    expected = {"": 3, "until=2024-01-31": 1, "since=2024-02-01": 2, "age=1-17": 1, "age=unknown": 1, "sex=F": 2}
    expected |= {"flag=blasts_seen": 1, "flag=apl": 1, "conclusion=no_blasts_seen": 2, "method=manual": 1}
    expected |= {"reviewer=PAT": 2, "reviewer=pat&sex=M": 1, "age=90%2B": 0}
    assert {query: admin.get(f"cohorts/statistics/?{query}")["smears"] for query in expected} == expected
    assert len(export(admin)[1]) == 3


@pytest.mark.slow
def test_the_dashboard_tells_flags_that_the_machine_missed_from_its_false_alarms(signed, admin, pathologist):
    pathologist.register(wbc=0.3)
    pathologist.sign(pathologist.counted({"blast": 100}), flag_decision="confirm", comment="By hand")
    figures = admin.get("cohorts/statistics/")
    assert [(row["confirm"], row["overrule"], row["missed"]) for row in figures["flags"]] == [
        (2, 0, 1),
        (0, 1, 0),
        (0, 1, 0),
    ]
    assert [row["smears"] for row in figures["turnaround"]] == [3, 1]
    assert figures["workload"] == [{"day": "2024-01-31", "smears": 1}, {"day": "2024-03-01", "smears": 3}]
    assert figures["open_calls"]["calls"] == 1


@pytest.mark.slow
def test_a_pasted_list_gives_its_patients_and_keeps_them_out_of_the_address(signed, admin):
    for pasted in ("0042\nb7", "MRN\r\n00 42\r\n\r\nB7\r\n", '"0042", "B7";', "0042 B7", "0042\tB7\tB7"):
        address = admin.browser.post("/cohorts/", {"paste": "", "record_numbers": pasted}).headers["Location"]
        page = admin.browser.get(address)
        assert (address.rpartition("=")[0], page.context["cohort"]["patients"]) == ("/cohorts/?list", 2), pasted
        assert ("nobody&#x27;s record number (1): MRN" in page.text) == ("MRN" in pasted)


def test_no_part_of_an_entry_or_other_column_is_taken_for_a_record_number(staff, admin):
    for mrn in ("12", "34", "A1"):
        staff.patient(mrn=mrn)

    def paste(text):
        return admin.browser.post("/cohorts/", {"paste": "", "record_numbers": text}, follow=True).text

    assert admin.send("cohorts/lists/", record_numbers=["A1", "12,34"]).json()["unknown"] == ["12,34"]
    assert "record number (1): 12 34" in paste("A1\n12 34")
    assert "several columns" in paste("A1\t34\nA2\t12\n")


@pytest.mark.slow
def test_a_list_that_names_nobody_is_refused_and_never_means_everyone(signed, admin):
    assert admin.send("cohorts/lists/", record_numbers=["42", "B7 1"]).status_code == 400
    for filters in ("list=999", "cohort=999"):
        assert admin.api.get(f"/api/v1/cohorts/export.csv?{filters}").status_code == 400
        assert "cohort" not in admin.browser.get(f"/cohorts/?{filters}").context


@pytest.mark.slow
def test_a_saved_cohort_keeps_its_study_ids_and_can_be_compared_narrowed_and_deleted(signed, admin):
    women, everyone = (
        admin.send("cohorts/", name=name, filters=filters).json()["id"]
        for name, filters in {"Women": {"sex": "F", "since": "2024-01-01"}, "All": {}}.items()
    )
    assert admin.send("cohorts/", name="All").status_code == 400

    def ids(query):
        return {row["study_id"] for row in export(admin, query)[1]}

    assert ids(f"?cohort={women}") == ids(f"?cohort={women}") > ids(f"?cohort={women}&age=1-17")
    assert ids(f"?cohort={women}").isdisjoint(ids(f"?cohort={everyone}"))
    compared = admin.browser.get(f"/cohorts/?cohort={women}&against={everyone}").context["cohorts"]
    assert [each["smears"] for each in compared] == [2, 3]
    girls = admin.browser.post(f"/cohorts/?cohort={women}&age=1-17", {"save": "", "name": "Girls"}).headers["Location"]
    assert admin.send(f"cohorts/{women}/", "delete").status_code == 204
    assert admin.browser.get(girls).context["cohort"]["words"] == "since 2024-01-01; sex Female; age 1–17"
