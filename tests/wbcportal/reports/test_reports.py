import csv
import hashlib
import io
import json
import re
from datetime import timedelta
from pathlib import Path
from unittest import mock
from uuid import uuid4

import numpy as np
import pypdfium2
import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.drawings import WORKED_CASE, drawn
from tests.support.report_text import pages_of, text_of
from wbcportal.lab.models import Site
from wbcportal.reports.models import Printout
from wbcportal.reports.pdf import render
from wbcportal.reports.pictures import pictures
from wbcportal.reports.wording import Wording
from wbcportal.smears.models import Patient, Report

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


@pytest.mark.slow
def test_the_worked_case_is_the_same_in_every_output(pathologist, admin):
    smear = pathologist.smear_of(WORKED_CASE, wbc=12.0)
    signed = pathologist.sign(smear, flag_decision="confirm", comment="x").json()
    result = signed["differential"]
    assert [result[name] for name in ("leukocytes", "nrbc_per_100", "corrected_wbc", "anc")] == [200, 20, 10, 4.5]
    lines = {line["key"]: (line["percent"], line["absolute"]) for line in result["lines"]}
    assert (lines["blasts"], lines["immature_granulocytes"]) == ((20, 2), (2, 0.2))
    assert signed["flags"]["aml"] == "aml_suspected"

    for text in (text_of(pathologist.browser.get(f"/smears/{smear}/report/")), *pages_of(pathologist.pdf(smear))):
        for printed in (
            "Leukocytes counted 200",
            "Nucleated red cell count 20.0 per 100 leukocytes",
            "WBC 12.00 ×10⁹/L",
            "WBC corrected for nRBC 10.00 ×10⁹/L",
            "ANC 4.50 ×10⁹/L",
            "Neutrophils 90 45.0% 38.0–52.2 4.50 2–7",
            "Immature granulocytes 4 2.0%",
            "Blasts and equivalents 40 20.0% 14.7–26.2 2.00",
            "AML suspected",
        ):
            assert printed in text

    [row] = csv.DictReader(admin.api.get("/api/v1/cohorts/export.csv").getvalue().decode("utf-8-sig").splitlines())
    expected = {"leukocytes": 200, "nrbc_per_100": 20, "corrected_wbc": 10, "neutrophils_absolute": 4.5}
    expected |= {"immature_granulocytes_percent": 2, "blasts_percent": 20, "blasts_absolute": 2}
    assert {name: float(row[name]) for name in expected} == expected
    assert "aml_suspected" in row.values()

    values = pathologist.hl7(smear).column(5)
    expected = {"11282-1": 200, "19048-8": 20, "26464-8": 12, "12227-5": 10, "26499-4": 4.5}
    expected |= {"38518-7": 2, "26446-5": 20, "30376-8": 2}
    assert {code: float(values[code]) for code in expected} == expected
    assert values["blast-flag"].startswith("aml_suspected^")


def test_a_pdf_stays_the_same_byte_for_byte(staff, monkeypatch):
    smear = staff.counted(NORMAL, wbc=5)
    staff.sign(smear)
    stated = staff.get(f"smears/{smear}/reports/")[0]["pdf_sha256"]
    Patient.objects.update(family_name="Renamed")
    Site(pk=1, name="Moved", time_zone="Asia/Tokyo").save()
    monkeypatch.setattr(Wording, "title", "A later release's layout")
    assert hashlib.sha256(staff.pdf(smear)).hexdigest() == stated
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        Printout.objects.update(pdf=b"")
    exports = [event for event in staff.get(f"smears/{smear}/history/") if event["action"] == "report.exported"]
    assert [event["summary"] for event in exports] == ["Downloaded version 1 as PDF"]


def test_a_report_of_the_first_format_gets_its_pdf_once(staff, monkeypatch):
    smear = staff.register()
    row = {"patient": Patient.objects.get(), "signed_at": "2024-03-01T10:00Z", "collected_at": "2024-03-01T09:00Z"}
    row |= {"turnaround": timedelta(0), "apl": False, "counts": {}, "unknown": [], "wbc_corrected": False}
    snapshot = Path(__file__).with_name("snapshot-1.json").read_text(encoding="utf-8")
    Report.objects.create(smear_id=smear, version=1, snapshot=snapshot, sha256="0" * 64, **row)
    assert staff.get(f"smears/{smear}/reports/")[0]["pdf_sha256"] is None
    first = staff.pdf(smear)
    for text in (text_of(staff.browser.get(f"/smears/{smear}/report/1/")), *pages_of(first)):
        assert "Blasts and equivalents 40 20.0%" in text
        assert "Not assessed: red cells and platelets" in text
    monkeypatch.setattr(Wording, "title", "A later release's layout")
    assert staff.pdf(smear) == first
    assert staff.hl7(smear).column(5)["26499-4"] == "4.50"


def test_a_signature_without_its_pdf_is_no_signature(staff):
    smear = staff.counted(NORMAL)
    with mock.patch("wbcportal.reports.pdf.render", side_effect=MemoryError), pytest.raises(MemoryError):
        staff.sign(smear)
    assert not Report.objects.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("Dvořák-Łęcka Şahin Ștefan Þórð Ħabib Nguyễn", None),
        ("Παπαδοπούλου Щербакова Їжак Ђорђевић Әбілқасым", None),
        ("ბერიძე Հովհաննիսյան", None),
        ("Dvor\u030ca\u0301k", "Dvořák"),
        ("ᲑᲔᲠᲘᲫᲔ", "ბერიძე"),
        ("王 כץ", "[U+738B] [U+05DB][U+05E5]"),
        ('<img src="x"/> &amp; <b>O\'Neil', None),
    ],
)
def test_a_name_prints_whole_in_any_script(staff, name, printed):
    smear = staff.counted(NORMAL, patient=staff.patient(family_name=name))
    staff.sign(smear)
    [page] = pages_of(staff.pdf(smear))
    assert f"{printed or name} · Record number" in page


def test_every_page_of_a_long_report_is_numbered_and_names_its_patient(staff):
    Site(pk=1, name="Laboratory " * 18, address="Street " * 42).save()
    patient = staff.patient(mrn="9" * 64, family_name="W" * 100, given_name="Anna " * 20)
    smear = staff.counted(NORMAL, patient=patient, accession="S1", requester="R" * 200, clinical_details="Pale " * 200)
    words = [f"word{number}" for number in range(1500)]
    for at in range(0, 1500, 300):
        text = "\n".join(words[at : at + 100]) + " " + " ".join(words[at + 100 : at + 300])
        staff.send(f"smears/{smear}/observations/", edit=str(uuid4()), name=f"comment.{at}", value=text)
    staff.sign(smear, comment="M" * 4000)
    pages = pages_of(staff.pdf(smear))
    assert len(pages) > 5
    for number, page in enumerate(pages, 1):
        for part in (f"Page {number} of {len(pages)}", "W" * 100, "9" * 64, "Accession S1", "FINAL, VERSION 1"):
            assert part.replace(" ", "") in page.replace(" ", "")
    assert re.findall(r"word\d+", " ".join(pages)) == words


@pytest.mark.slow
@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@example(text="王")
@example(text="W\n")
@example(text="W")
@given(text=st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("<>&\n W"), min_size=1, max_size=20))
def test_no_text_at_its_longest_keeps_a_report_from_printing(text):
    def filled(length):
        return (text * length)[:length]

    content = json.loads(Path(__file__).with_name("snapshot-1.json").read_text(encoding="utf-8"))
    content |= {"status": "amended", "reason": filled(4000), "comment": filled(400)}
    content["laboratory"] |= {"name": filled(200), "address": filled(300)}
    content["patient"] |= {"family_name": filled(100), "given_name": filled(100), "mrn": filled(64)}
    content["order"] |= {"accession": filled(64), "requester": filled(200), "clinical_details": filled(1000)}
    assert "Blasts and equivalents 40 20.0%" in " ".join(pages_of(render(Wording(content), "0" * 64)))


def test_chosen_cells_print_with_a_true_scale_bar_and_a_lost_one_says_so(staff):
    smear = staff.analysed(drawn(lymphocyte=1, eosinophil=1))
    assert staff.relabel(smear, staff.cells(smear), "eosinophil").status_code == 200
    cell = staff.cells(smear)[-1]
    seen = [{"id": cell["id"], "version": cell["version"]}]
    staff.send(f"smears/{smear}/marks/", edit=str(uuid4()), cells=seen, mark="printed")
    staff.sign(smear, comment="Few cells")
    assert "Eosinophil Each bar is 10 µm" in pages_of(staff.pdf(smear))[0]
    assert len(list(pypdfium2.PdfDocument(staff.pdf(smear))[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 1

    content = Report.objects.get().content
    [picture] = pictures(content)
    assert picture.uri in staff.browser.get(f"/smears/{smear}/report/").text
    grey = np.asarray(Image.open(io.BytesIO(picture.jpeg)).convert("L"))
    assert (grey[-13] < 40).sum() / grey.shape[1] == pytest.approx(10 / 26, abs=0.005)

    default_storage.delete(content["pictures"][0]["file"])
    assert "Eosinophil (picture missing)" in pages_of(render(Wording(content), "0" * 64))[0]


def outputs(person, smear):
    """The conclusion's surroundings on the page, in the PDF and in HL7."""
    page = text_of(person.browser.get(f"/smears/{smear}/report/")).partition("Blood smear report")[2]
    return page, " ".join(pages_of(person.pdf(smear))), person.hl7(smear).column(5)["conclusion"]


def test_an_overruled_flag_leaves_no_alarm_behind_on_the_report(pathologist):
    patient = pathologist.patient()
    pathologist.sign(pathologist.counted(NORMAL, patient=patient))
    smear = pathologist.counted(NORMAL | {"abnormal_promyelocyte": 1}, patient=patient)
    pathologist.observe(smear, "tally", NORMAL, version=1)
    assert pathologist.smear(smear)["flags"]["changes"] == ["New blasts"]
    flags = pathologist.sign(smear, flag_decision="overrule", comment="Reactive").json()["flags"]
    assert (flags["new_blasts"], flags["changes"]) == (False, [])
    for text in outputs(pathologist, smear):
        assert "No blasts seen in 100 cells" in text
        assert ("New blasts" in text, "Exclude APL now" in text) == (False, False)


def test_an_infants_report_gives_its_age_and_never_says_aml(pathologist):
    smear = pathologist.counted(NORMAL | {"blast": 100}, patient=pathologist.patient(birth_date="2023-11-20"))
    pathologist.sign(smear, flag_decision="confirm", comment="x")
    page, pdf, message = outputs(pathologist, smear)
    assert all("Acute leukaemia suspected" in text and "AML" not in text for text in (page, pdf, message))
    assert all("Female, under 1 year" in text for text in (page, pdf))


def test_smudges_that_are_counted_apart_hide_no_low_anc(staff):
    harmless, critical = (staff.counted(NORMAL | {"smudge": 100}, wbc=wbc) for wbc in (5, 1))
    assert staff.sign(harmless).status_code == 200
    assert all("would make the ANC 1.50" in text for text in outputs(staff, harmless))
    for action in ("preliminary", "sign"):
        assert "Choose first how the smudge cells count" in staff.attest(critical, action).json()["detail"]
    staff.observe(critical, "smudges", "lymphocytes")
    assert staff.sign(critical).status_code == 200
    assert all("Critical: ANC under 0.5" in text and "would make" not in text for text in outputs(staff, critical))


def test_a_preliminary_report_is_no_pathologists_review(pathologist):
    smear = pathologist.counted(NORMAL)
    pathologist.attest(smear, "preliminary")
    pathologist.sign(smear)
    assert ["14869-2" in pathologist.hl7(smear, version).results for version in (1, 2)] == [False, True]


def test_a_manual_count_says_so(staff):
    smear = staff.counted(NORMAL)
    staff.sign(smear)
    assert "FINAL, VERSION 1 · MANUAL COUNT" in pages_of(staff.pdf(smear))[0]
    assert "Differential: manual count" in text_of(staff.browser.get(f"/smears/{smear}/report/"))
    assert staff.hl7(smear).column(17)["26511-6"].startswith("manual^")


def test_a_version_that_does_not_exist_is_not_found(staff):
    smear = staff.counted(NORMAL)
    assert staff.browser.get(f"/smears/{smear}/report/").status_code == 404
    staff.sign(smear)
    for version in (0, 2, 10**17):
        assert staff.browser.get(f"/smears/{smear}/report/{version}/").status_code == 404
        assert staff.api.get(f"/api/v1/smears/{smear}/reports/{version}/pdf/").status_code == 404
