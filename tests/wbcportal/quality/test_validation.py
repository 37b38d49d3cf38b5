"""The machine's answers against the signed ones, and against manual counts."""

from datetime import date

import numpy as np
import pypdfium2
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from tests.support.drawings import drawn
from wbcportal.audit.models import Event
from wbcportal.jobs.worker import drain
from wbcportal.quality import drift
from wbcportal.reports.cases import case_of
from wbcportal.reports.models import Case
from wbcportal.smears.changes import changing
from wbcportal.smears.models import Cell, Report, Smear

NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}


@pytest.fixture
def signed(pathologist):
    """A right smear, a missed blast, a false one, a true one, and a manual count."""
    for number, (found, wrong, right) in enumerate(
        [({}, "", ""), ({}, "lymphocyte", "blast"), ({"blast": 1}, "blast", "monocyte"), ({"blast": 25}, "", "")]
    ):
        smear = pathologist.smear_of(NORMAL | found, accession=f"0{number}")
        if wrong:
            pathologist.relabel(smear, pathologist.cells(smear, wrong)[:1], right)
        decision = "overrule" if wrong == "blast" else "confirm"
        assert pathologist.sign(smear, flag_decision=decision, comment="x").status_code == 200
    pathologist.sign(pathologist.counted(NORMAL))


def fraction(share):
    return share["count"], share["n"]


def send(admin, text, encoding="utf-8"):
    file = SimpleUploadedFile("counts.csv", text.encode(encoding))
    return admin.api.post("/api/v1/validation/manual-counts/", {"file": file})


@pytest.mark.slow
def test_the_machines_own_answer_is_scored_against_the_signed_one(signed, admin):
    found = admin.get("validation/")
    assert found["cells"]["confusion"] == {
        "blast": {"blast": 25, "lymphocyte": 1},
        "neutrophil": {"neutrophil": 240},
        "lymphocyte": {"lymphocyte": 159},
        "monocyte": {"blast": 1},
    }
    blast = found["cells"]["classes"]["blast"]
    assert (fraction(blast["sensitivity"]), fraction(blast["precision"])) == ((25, 26), (25, 26))
    assert blast["sensitivity"]["low"] < 0.5  # all but one are one patient's, so 26 cells prove little
    assert (fraction(found["flag"]["sensitivity"]), fraction(found["flag"]["specificity"])) == ((1, 2), (1, 2))
    blasts = next(each for each in found["percentages"] if each["name"].startswith("Blasts"))
    assert (blasts["reference"], blasts["machine"]) == ([20, 0, 1, 0], pytest.approx([20, 100 / 101, 0, 0]))
    assert admin.get("validation/?method=classical")["compared"] == 0


def sign(pathologist, smear, decision="confirm"):
    response = pathologist.sign(smear, flag_decision=decision, comment="x")
    assert response.status_code == 200, response.content


def test_agreement_gets_no_points_for_dirt_or_for_cells_that_the_machine_did_not_name_or_count(pathologist, admin):
    smear = pathologist.smear_of(NORMAL | {"artefact": 50, "unclassified": 2})
    lymphocytes, neutrophils = (pathologist.cells(smear, name) for name in ("lymphocyte", "segmented_neutrophil"))
    for cell, label in zip(lymphocytes, ("unclassified", "plasma_cell", "artefact"), strict=False):
        pathologist.relabel(smear, [cell], label)
    with changing(smear):  # one that was added and taken back, and ten at the edge that a person had counted
        Cell.objects.filter(pk=lymphocytes[2]["id"]).update(added=True, superseded=True)
        Cell.objects.filter(pk__in=[cell["id"] for cell in neutrophils[:10]]).update(added=True)
    sign(pathologist, smear)
    found = admin.get("validation/")
    assert found["cells"]["confusion"] == {
        "neutrophil": {"neutrophil": 50, "missed": 10},
        "lymphocyte": {"lymphocyte": 37},
        "plasma_cell": {"lymphocyte": 1},
        "artefact": {"artefact": 50},
        "unclassified": {"lymphocyte": 1, "unclassified": 2},
    }
    assert (fraction(found["cells"]["agreement"]), found["months"][0]["agreement"]) == ((87, 101), 87 / 101)
    assert found["percentages"][0]["machine"] == pytest.approx([100 * 50 / 91])


def test_false_blasts_show_though_no_blast_was_signed_and_the_count_is_short(pathologist, admin):
    smear = pathologist.smear_of({"lymphocyte": 20, "blast": 2})
    pathologist.relabel(smear, pathologist.cells(smear, "blast"), "lymphocyte")
    sign(pathologist, smear, "overrule")
    Smear.objects.update(synthetic=True)
    page = admin.browser.get("/validation/")
    flag, classes, *_, months = page.context["sections"]
    assert (flag.rows[1][1], classes.rows[0][:4]) == ("0 of 1", ["Blast", "–", "–", "0 of 2"])
    assert months.rows[0][-1] == "Too few to tell"
    assert "1 synthetic" in page.text


@pytest.mark.slow
def test_the_machine_gets_no_credit_for_a_flag_that_rests_on_a_persons_labels(pathologist, admin, no_pause):
    smear = pathologist.analysed(drawn(lymphocyte=4))
    pathologist.relabel(smear, pathologist.cells(smear)[:3], "blast")
    for name, data in drawn(seed=1, segmented_neutrophil=14):
        pathologist.upload(smear, name, data)
    drain()
    sign(pathologist, smear)
    assert [flag["by"] == "pat" for flag in pathologist.report(smear)["flags"]["raised"]] == [True, False]
    assert fraction(admin.get("validation/")["flag"]["sensitivity"]) == (0, 1)


@pytest.mark.slow
def test_a_miss_still_counts_when_the_reviewer_counted_by_hand_instead(pathologist, admin):
    smear = pathologist.smear_of(NORMAL)
    pathologist.observe(smear, "tally", {"blast": 50, "lymphocyte": 50})
    sign(pathologist, smear)
    found = admin.get("validation/?method=neural")
    assert (fraction(found["flag"]["sensitivity"]), found["percentages"][-1]["machine"]) == ((0, 1), [0])
    assert admin.get("cohorts/statistics/")["flags"][0]["missed"] == 1
    assert admin.get("validation/?method=classical")["compared"] == 0
    assert admin.api.get("/api/v1/validation/report.pdf").status_code == 200


@pytest.mark.slow
def test_one_miss_in_thousands_does_not_print_as_a_perfect_score(signed, admin):
    Case.objects.filter(conclusion="aml_suspected").update(pairs=[["blast", "blast", 5000]])
    blasts = admin.browser.get("/validation/").context["sections"][1].rows[0]
    assert (blasts[1], blasts[2].partition(" ")[0]) == ("5,000 of 5,001", "99.9%")


def test_smudges_that_were_counted_as_lymphocytes_are_so_on_both_sides(pathologist, admin):
    smear = pathologist.smear_of(NORMAL | {"smudge": 100})
    pathologist.observe(smear, "smudges", "lymphocytes")
    sign(pathologist, smear)
    lymphocytes = admin.get("validation/")["percentages"][1]
    assert lymphocytes["reference"] == lymphocytes["machine"] == [70]


@pytest.mark.slow
def test_one_patients_many_smears_do_not_narrow_the_flags_interval(signed, staff, admin):
    caught = Case.objects.get(conclusion="aml_suspected")
    for caught.smear_id in [staff.register() for _ in range(18)]:
        caught.save()
    sensitivity = admin.get("validation/")["flag"]["sensitivity"]
    assert (fraction(sensitivity), sensitivity["low"]) == ((19, 20), 0)


def test_a_format_1_report_does_not_pass_a_second_opinions_blast_for_the_machines_own(pathologist):
    sign(pathologist, pathologist.smear_of(NORMAL))
    migrating = MigrationLoader(connection).project_state(("reports", "0004_file_cases")).apps
    report, content = migrating.get_model("smears", "Report").objects.get(), Report.objects.get().content
    cells = [{name: cell[name] for name in ("id", "label", "predicted", "counted")} for cell in content["cells"]]
    cells.append({"id": 10**9, "label": "blast", "predicted": "blast", "counted": True})
    case = case_of(report, content | {"format": 1, "cells": cells, "second_opinion": {"status": "done"}})
    assert (case["machine_flag"], case["pairs"][0]) == ("no_blasts_seen", ["blast", "missed", 1])
    assert case["agreement"] == 100 / 101


@pytest.mark.slow
def test_the_page_and_the_pdf_say_the_same_and_that_reviewers_saw_the_labels(signed, admin):
    pdf = pypdfium2.PdfDocument(admin.api.get("/api/v1/validation/report.pdf").content)
    printed = " ".join(" ".join(page.get_textpage().get_text_range() for page in pdf).split())
    for text in (printed, admin.browser.get("/validation/").text):
        for said in ("Reviewers saw the machine", "25 of 26", "50.0% (1.3–98.7)", "Passing-Bablok", "March 2024"):
            assert said in text
        assert "1 Mar 2024" in text
        assert "2024-03-01" not in text
    assert "not a cleared medical device" in printed
    assert Event.objects.filter(action="validation.exported").count() == 1
    assert admin.api.get("/api/v1/validation/report.pdf?reference=manual").status_code == 404


def test_an_amendment_replaces_its_case_and_a_retraction_removes_it(pathologist, admin):
    smear = pathologist.smear_of(NORMAL, quality_control=True)
    pathologist.sign(smear)
    pathologist.send(f"smears/{smear}/amend/", reason="Mislabelled")
    pathologist.relabel(smear, pathologist.cells(smear, "lymphocyte")[:10], "monocyte")
    assert fraction(admin.get("validation/")["cells"]["agreement"]) == (100, 100)
    pathologist.sign(smear)
    assert fraction(admin.get("validation/")["cells"]["agreement"]) == (90, 100)
    pathologist.attest(smear, "retract", reason="Clotted")
    assert admin.get("validation/")["compared"] == 0


SAVED_COUNTS = {
    "utf-8": "accession,neutrophils,lymphocytes,blasts\n00,1.21E+02,７９,0\n03,100,50,50\n",
    "utf-16": "Manual counts\r\n\r\nAccession;Neut %;Lymphs %;Blasts %;Total\r\n"
    "00;60,5;39,5;;100\r\n03;50;25;25;100\r\n",
    "utf-8-sig": "ACCESSION\tSegs\tBands\tLymphocyte\tMyeloblast\tNRBC\n"
    "00\t55\t5\t40\t-\t9\n00\t61\t0\t39\t0\t1\n03\t50%\t\t25%\t25%\t\n",
}


@pytest.mark.slow
def test_manual_counts_as_people_save_them_stand_in_for_the_signed_result(signed, admin, subtests):
    for encoding, text in SAVED_COUNTS.items():
        with subtests.test(encoding), transaction.atomic():
            assert send(admin, text, encoding).json() == {"smears": 2}
            found = admin.get("validation/?reference=manual")
            assert [found["percentages"][at]["reference"] for at in (0, -1)] == [[50, 60.5], [25, 0]]
            assert (found["cells"], fraction(found["flag"]["specificity"])) == (None, (1, 1))
            assert "supplied as independent" in admin.browser.get("/validation/?reference=manual").text
            transaction.set_rollback(True)


@pytest.mark.slow
def test_a_bad_list_names_its_fault_and_stores_nothing(staff, admin):
    sign(staff, staff.smear_of(NORMAL, accession="00"))
    staff.register(accession="03")
    faults = {
        "accession,neutrophils\n00,100\n3,100\n": "line 3: no smear has this accession",
        "accession,neutrophils,lymfo\n00,60,40\n": "“lymfo” is no class",
        "accession,neutrophils\n00,-60\n": "“-60”",
        "accession,neutrophils,lymphocytes\n00,0.6,0.4\n": "add up to 1;",
        "sample,neutrophils\n00,100\n": "names accession",
        "accession,neutrophils\n": "no counts",
        "accession,neut %,neut #,lymph %\n00,60,4.2,40\n": "count the same cells",
        "accession,neutrophils,segs,bands\n00,60,50,10\n": "count the same cells",
        "accession,neutrophils,IG,metas\n00,90,10,5\n": "count the same cells",
        "accession,neutrophils,,blasts\n00,60,40,0\n": "a column with no name",
        'accession,neutrophils,blasts,comment\n00,100,0,"pale\n03,50,50,\n': "a quote that is not closed",
    }
    for text, fault in faults.items():
        assert fault in send(admin, text).json()["detail"]
    assert admin.get("validation/?reference=manual")["compared"] == 0


@pytest.mark.slow
def test_a_fall_in_agreement_alerts_until_it_is_mended_and_noise_does_not(staff, admin):
    smears = [staff.counted(NORMAL), *(staff.register() for _ in range(12 * 4 - 1))]
    staff.sign(smears[0])
    case, rng = Case.objects.get(), np.random.default_rng(0)
    case.method, alerts = "neural", []
    for month, mean in enumerate([0.95, 0.85, 0.85, 0.94]):
        for case.smear_id in smears[12 * month : 12 * month + 12]:
            case.day, case.agreement = date(2024, month + 1, 9), mean + rng.normal(0, 0.02)
            case.save()
        alerts.append("agreement with reviewers fell" in admin.browser.get("/cohorts/?until=2000-01-01").text)
    assert alerts == [False, True, True, False]
    assert [month.drifted for month in drift.months(Case.objects.all())] == alerts
