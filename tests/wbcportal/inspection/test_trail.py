"""The trail as people read it."""

import csv
import io
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.exports import made
from wbcportal.audit import trail
from wbcportal.audit.models import Event


def export(admin, query=""):
    text = b"".join(admin.api.get(f"/api/v1/audit/export.csv{query}").streaming_content).decode()
    assert text.startswith("\ufeff")
    return text[1:]


def test_a_smears_history_has_neither_codes_nor_hashes(staff, pathologist):
    smear = staff.smear_of({"blast": 30, "segmented_neutrophil": 70}, wbc=12, layout="single-cells")
    cells = staff.cells(smear, "segmented_neutrophil")[:2]
    staff.relabel(smear, cells, "band_neutrophil")
    staff.send(f"smears/{smear}/", "patch", wbc=14.5, priority="stat", requester="blasts_seen")
    assert pathologist.sign(smear, flag_decision="confirm", comment="Agreed").status_code == 200
    said = [line for event in staff.get(f"smears/{smear}/history/") for line in [event["summary"], *event["details"]]]
    assert {
        f"Cells {cells[0]['id']}, {cells[1]['id']}: from Segmented neutrophil to Band neutrophil.",
        "WBC: from 12 ×10⁹/L to 14.5 ×10⁹/L.",
        "Priority: from Routine to STAT.",
        "Layout: Single-cell exports.",
        "AML suspected: from raised to confirmed.",
        "Conclusion: AML suspected.",
    } <= set(said)
    assert [line for line in said if re.search(r"_|[0-9a-f]{16}|\dT\d|None|True|False|[{\[]", line)] == [
        "Requester: blasts_seen."  # as it was typed
    ]


def test_an_admin_filters_the_trail(staff, pathologist, admin):
    patient = staff.patient(mrn="AB 12")
    ours, _ = staff.register(patient=patient, accession="S-9"), staff.register()
    pathologist.smear(ours)

    def actions(query):
        return [event["action"] for event in admin.get(f"audit/?{query}")["results"]]

    assert actions(f"patient={patient}") == ["smear.viewed", "smear.registered", "patient.registered"]
    assert actions("actor=PAT&kind=views") == actions(f"smear={ours}&kind=views") == ["smear.viewed"]
    assert actions(f"since={timezone.localdate() + timedelta(days=2)}") == actions("until=2000-01-01") == []
    assert len(actions("since=0001-01-01&until=9999-12-31")) == Event.objects.count()
    for typed, query in [({"mrn": "ab12"}, f"patient={patient}"), ({"accession": "s-9"}, f"smear={ours}")]:
        assert admin.browser.post("/audit/", typed).headers["Location"] == f"/audit/?{query}"
    assert "No patient has this" in admin.browser.post("/audit/", {"mrn": "?"}).text
    assert "Record number: AB 12." in admin.browser.get(f"/audit/?patient={patient}").text
    assert Event.objects.filter(action="audit.viewed", actor="ada").count() == 1
    staff.sign(staff.counted({"lymphocyte": 100}))
    made(admin, "csv")
    assert actions("actor=ada&kind=views")[:2] == ["cohort.downloaded", "cohort.exported"]


def test_the_export_is_whole_and_audited(admin):
    for number in range(1100):
        trail.record("sam", "cell.noted", f"Dvořák {number}", reason='a "b",\nc')
    rows = list(csv.DictReader(io.StringIO(export(admin))))
    assert [int(row["event"]) for row in rows] == list(Event.objects.order_by("pk").values_list("pk", flat=True))
    assert [rows[-3][name] for name in ("what", "reason")] == ["Dvořák 1099", 'a "b",\nc']
    assert (rows[-1]["who"], rows[-1]["action"]) == ("ada", "audit.exported")


@pytest.mark.parametrize("typed", ["=1+1", "+1", "-1", "@SUM(1)", " \t=1", "a;=1+1", "a\n=1", 'a;"=1', "＝1"])
def test_no_text_becomes_a_formula(admin, typed):
    trail.record(typed, "cell.noted", typed, after={"requester": typed}, reason=typed)
    text = export(admin)
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))] == []
