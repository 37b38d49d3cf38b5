"""The worklist, and what the smear's page polls."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.drawings import drawn

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}
LEUKAEMIC = {"blast": 30, "lymphocyte": 70}


def listed(person, view):
    return [smear.pk for smear, *_ in person.browser.get("/", {"view": view}).context["rows"]]


@pytest.mark.slow
def test_the_worklist_puts_the_gravest_first(staff):
    smears = {
        "routine": staff.smear_of(NORMAL, accession="routine"),
        "possible": staff.smear_of(NORMAL | {"possible": 1}, accession="possible"),
        "blast": staff.smear_of(NORMAL | {"blast": 1}, accession="blast"),
        "stat": staff.smear_of(NORMAL, accession="stat", priority="stat"),
        "aml": staff.smear_of(LEUKAEMIC, accession="aml"),
        "apl": staff.smear_of(LEUKAEMIC, apl_score=0.9, accession="apl"),
    }
    assert [smear.accession for smear, *_ in staff.browser.get("/").context["rows"]] == list(reversed(smears))


def test_each_view_holds_its_own_and_to_review_is_what_one_can_sign(staff, pathologist):
    empty, analysing, routine, referred = staff.register(), staff.register(), *map(staff.counted, [NORMAL, LEUKAEMIC])
    staff.upload(analysing, *drawn(lymphocyte=1)[0])
    signed = staff.counted(NORMAL, wbc=0.4)
    assert staff.sign(signed, call={"recipient": "The ward", "reached": False}).status_code == 200
    views = {"upload": [empty], "analysing": [analysing], "failed": [], "review": [routine], "referred": [referred]}
    views |= {"calls": [referred, signed], "signed": [signed]}
    assert {view: listed(staff, view) for view in views} == views
    assert "To phone: Critical WBC: 0.40" in staff.browser.get("/?view=calls").text
    assert listed(pathologist, "review") == [referred, routine]
    assert {name: count for name, _, count in staff.browser.get("/").context["views"]}["calls"] == 2


def test_a_scanned_accession_opens_its_smear_unless_it_could_mean_another_patient(staff):
    voided = staff.register(accession="27H-001")
    staff.send(f"smears/{voided}/void/", reason="Wrong patient")
    smear = staff.register(accession="27H-001")
    assert staff.browser.post("/", {"q": " 27h-001\r"}).headers["Location"] == f"/smears/{smear}/"
    assert staff.browser.post("/", {"q": "27H-00"}).status_code == 200
    staff.patient(mrn="27H-001")
    assert staff.browser.post("/", {"q": "27H-001"}).status_code == 200


def test_the_next_smear_is_the_most_urgent_that_one_can_sign_and_nobody_has_open(staff, pathologist):
    routine, stat, referred = staff.counted(NORMAL), staff.counted(NORMAL, priority="stat"), staff.counted(LEUKAEMIC)

    def next_for(person):
        return person.browser.get("/smears/next/").headers["Location"]

    assert [next_for(staff), next_for(pathologist)] == [f"/smears/{stat}/", f"/smears/{referred}/"]
    pathologist.get(f"smears/{stat}/review/")
    assert (next_for(staff), "Open: pat" in staff.browser.get("/").text) == (f"/smears/{routine}/", True)
    pathologist.send(f"smears/{stat}/review/", "delete")
    assert next_for(staff) == f"/smears/{stat}/"


def test_a_poll_brings_only_edited_cells_unless_more_has_happened(staff, pathologist):
    smear = staff.smear_of(NORMAL)

    def poll(since):
        return staff.api.get(f"/api/v1/smears/{smear}/review/", {"stamp": since}).json()

    first = poll("")
    assert "cells" not in poll(first["stamp"])
    pathologist.relabel(smear, first["cells"][:2], "monocyte")
    pathologist.observe(smear, "parasites", "none")
    assert [cell["label"] for cell in poll(first["stamp"])["cells"]] == ["monocyte"] * 2
    pathologist.send(f"smears/{smear}/", "patch", wbc=5)
    for stamp in (first["stamp"], "99999||", "²||", "9" * 5000):
        assert len(poll(stamp)["cells"]) == 100


@pytest.mark.slow
def test_no_page_makes_more_queries_for_more_rows(pathologist):
    addresses = ["/", "/?view=signed", "/?view=calls", "/smears/{}/", "/api/v1/smears/", "/api/v1/references/"]
    addresses += [f"/api/v1/smears/{{}}/{part}/" for part in ("review", "cells", "outlines", "history")]

    def queries_for(address):
        pathologist.browser.get(address)  # the first visit is recorded
        with CaptureQueriesContext(connection) as queries:
            assert pathologist.browser.get(address).status_code == 200
        return len(queries)

    patient, counts = pathologist.patient(), []
    for rows in (1, 3):
        for _ in range(rows):
            signed = pathologist.smear_of({"lymphocyte": 1}, patient=patient, wbc=0.4)
            pathologist.sign(signed, comment="Short", call={"recipient": "The ward", "reached": False})
            assert pathologist.send(f"references/{pathologist.cells(signed)[0]['id']}/", "put").status_code == 204
        smear = pathologist.analysed(drawn(lymphocyte=rows), patient=patient)
        counts.append({address: queries_for(address.format(smear)) for address in addresses})
    assert counts[0] == counts[1]
    assert max(counts[1].values()) <= 40, counts[1]
