from wbcportal.api.intake.records import SmearFilter
from wbcportal.lab.models import Site
from wbcportal.smears.worklist import open_views

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


def ids(rows):
    return [row["id"] for row in rows]


def test_smears_are_filtered_and_come_in_pages(staff):
    Site(pk=1, time_zone="Asia/Tokyo").save()
    flagged = staff.counted(NORMAL | {"blast": 50})
    stat = staff.register(priority="stat", collected_at="2024-03-01T20:00:00Z")  # 2 March in Tokyo
    plain = staff.counted(NORMAL)
    for query, expected in {
        "status=&referred=": [plain, stat, flagged],
        "status=ready": [plain, flagged],
        "aml=aml_suspected&apl=false": [flagged],
        "referred=false": [plain, stat],
        "priority=stat": [stat],
        "since=2024-03-02": [stat],
        "until=2024-03-01": [plain, flagged],
        "view=open": [flagged, stat, plain],
        "view=review": [plain],
        "page_size=2&page=2": [flagged],
    }.items():
        assert ids(staff.get(f"smears/?{query}")["results"]) == expected, query
    assert set(SmearFilter().fields["view"].choices) == set(open_views(staff.user))
    for query in ("status=done", "since=1/3/2024", "page_size=0", "page_size=1001", "view=mine"):
        assert query.partition("=")[0] in staff.api.get(f"/api/v1/smears/?{query}").json()
    assert staff.get("smears/?page=last&page_size=2")["previous"]
    assert [staff.get(f"calls/?topic={topic}")["count"] for topic in ("blasts", "apl")] == [1, 0]


def test_a_filter_that_would_be_passed_over_is_refused_and_lists_nobody_elses_smears(staff, admin):
    smear = staff.register()
    for person, path in [
        (staff, "smears/?accession=A1"),
        (staff, "smears/?patient=1&patient=2"),
        (staff, "calls/?smear=1"),
        (staff, f"smears/{smear}/cells/?lable=blast"),
        (admin, "audit/export.csv?mrn=M1"),
    ]:
        response = person.api.get(f"/api/v1/{path}")
        assert response.status_code == 400 and path.partition("?")[2].partition("=")[0] in response.json(), path
    assert ids(staff.get("smears/?format=json&page=1&page_size=5&status=empty")["results"]) == [smear]


def test_one_smears_rows_come_whole_or_in_parts(staff):
    smear = staff.smear_of({"lymphocyte": 3, "monocyte": 2, "possible": 1})
    cells = ids(staff.get(f"smears/{smear}/cells/"))
    assert len(cells) == 6
    assert ids(staff.get(f"smears/{smear}/cells/?after={cells[1]}&limit=2")) == cells[2:4]
    assert ids(staff.get(f"smears/{smear}/cells/?label=monocyte")) == cells[3:5]
    assert ids(staff.get(f"smears/{smear}/cells/?possible_blast=true")) == cells[5:]
    [event] = staff.get(f"smears/{smear}/history/?action=image.stored")
    assert staff.get(f"smears/{smear}/history/?after={event['id'] - 1}&limit=1") == [event]
    [image] = staff.get(f"smears/{smear}/images/")
    assert staff.get(f"smears/{smear}/images/?after={image['id']}") == []


def test_patients_and_smears_are_found_as_on_the_pages(staff):
    patient = staff.patient(family_name="Dvořák", given_name="Łucja")
    first, second, _ = (
        staff.register(patient=patient, accession="S-77"),
        staff.register(patient=patient),
        staff.register(),
    )
    assert ids(staff.send("patients/search/", q="lucja DVORAK").json()) == [patient]
    assert ids(staff.send("smears/search/", q="dvorak").json()) == [second, first]
    assert ids(staff.send("smears/search/", q="dvorak", limit=1).json()) == [second]
    assert ids(staff.send("smears/search/", q="s-77").json()) == [first]


def test_an_admin_reads_the_dashboards_figures(staff, admin):
    staff.sign(staff.counted(NORMAL))
    assert [admin.get(f"cohorts/statistics/?since={day}")["smears"] for day in ("2024-01-01", "2025-01-01")] == [1, 0]
